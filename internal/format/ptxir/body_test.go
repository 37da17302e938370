package ptxir_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

const header = ".version 8.8\n.target sm_90\n.address_size 64\n"

const registers = ".reg .pred %p<3>; .reg .b16 %rs<3>; .reg .b32 %r<4>; .reg .b64 %rd<4>;\n"

func kernel(t *testing.T, code string) (*ptxir.Module, *ptxir.Symbol) {
	m := ptxtest.Parse(t, []byte(header+".extern .func (.param .b32 r) f(.param .b64 x);\n.entry k(.param .b64 p)\n{\n"+registers+code+"\n}\n"))
	return m, m.Lookup("k")
}

// reprint prints every body from its statements.
func reprint(m *ptxir.Module) ([]byte, error) {
	for _, s := range m.Symbols {
		if s.HasBody() {
			s.Body().Touch()
		}
	}
	err := m.Commit(1)
	return m.Bytes(), err
}

func TestPrintedBodiesGiveTheSameMachineCode(t *testing.T) {
	source := testenv.ReadFile(t, "..", "..", "..", "ptx", "testdata", "syntax.ptx")
	printed, err := reprint(ptxtest.Parse(t, source))
	testenv.Check(t, err)
	if !slices.Equal(ptxtest.MachineCode(t, printed), ptxtest.MachineCode(t, source)) {
		t.Errorf("the machine code changed:\n%s", printed)
	}
}

func TestLayoutMakesNoDifferenceToStatements(t *testing.T) {
	const code = "@!%p1 ld.global.v2.u32 { %r1 , %r2 } , [ %rd1 + 8 ] ; { .reg\t.b32 %r1 ; neg.s32 %r1 , %r2 ; } done : ret ;"
	var all []string
	for _, gap := range []string{" ", "\n", "\r\n\t", " /* } ; */ ", " // }\n"} {
		m, _ := kernel(t, strings.ReplaceAll(code, " ", gap))
		printed, err := reprint(m)
		testenv.Check(t, err)
		all = append(all, string(printed))
	}
	if all = slices.Compact(all); len(all) != 1 {
		t.Errorf("they differ:\n%s", strings.Join(all, "\n"))
	}
}

func TestANameIsThatOfTheInnermostScope(t *testing.T) {
	_, k := kernel(t, "{ .reg .b32 %r1; mov.b32 %r1, %r2; } mov.b32 %r1, %r2;")
	moves := slices.DeleteFunc(slices.Clone(k.Body().Statements), func(in *ptxir.Statement) bool { return !in.Is("mov") })
	if inner, outer := moves[0].Operands, moves[1].Operands; inner[0].Reg() == outer[0].Reg() || inner[1].Reg() != outer[1].Reg() {
		t.Errorf("got %+v and %+v", inner, outer)
	}
}

func TestRewriteLeavesAssemblyAlone(t *testing.T) {
	m, k := kernel(t, "neg.s32 %r1, %r1;\n// begin inline asm\n{\nneg.s32 %r2, %r2;\n}\n// end inline asm\nneg.s32 %r3, %r3;")
	k.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) { w.Emit("not.b32", in.Operands...) })
	testenv.Check(t, m.Commit(1))
	if got := regexp.MustCompile(`n(eg|ot)\.|inline`).FindAllString(k.Text(), -1); !slices.Equal(got, []string{"not.", "inline", "neg.", "inline", "not."}) {
		t.Errorf("got %s", k.Text())
	}
}

func TestTheVerifierFindsEachFault(t *testing.T) {
	for code, want := range map[string]string{
		"add.s32 %r1, %r1, %rd1;":                 "operand 3 is a register of .b64",
		"add.s32 %r1, %r1;":                       "an operand is missing",
		"add.s32 5, %r1, %r1;":                    "cannot be set",
		"ld.global.b32 %r1, %rd1;":                "is no address",
		"ld.global.b32 %rs1, [%rd1];":             "where .b32 is wanted",
		"ld.global.v4.b32 {%r1, %r2}, [%rd1];":    "the wrong number of elements",
		"@%r1 ret;":                               "no predicate",
		"bra nowhere;":                            "nowhere is not declared",
		"{ .reg .b32 own; } mov.b32 %r1, own;":    "own is not declared",
		"{ .param .b32 a; call (a), f, (a); }":    "the call does not match",
		"{ .param .b8 a[0]; }":                    "has no size",
		"ld.global.b8 %r1, [%rd1]; novel %r1, 5;": "",
	} {
		m, k := kernel(t, code)
		k.FromLLVM = true
		if err := m.VerifyFunction(k); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", code, err, want)
		}
	}
}

func TestARegisterThatAPassMovesOutOfItsScopeIsFound(t *testing.T) {
	m, k := kernel(t, "{ .reg .b32 own; mov.b32 own, 1; }")
	code := k.Body().Statements
	code[len(code)-1], code[len(code)-2] = code[len(code)-2], code[len(code)-1]
	k.Body().Touch()
	if err := m.Commit(1); err == nil || !strings.Contains(err.Error(), "own is not in scope") {
		t.Errorf("got %v", err)
	}
}

func TestBlocks(t *testing.T) {
	for code, want := range map[string]string{
		"top: add.s32 %r1, %r1, 1; @%p1 bra top; ret;":                                "0>1 1>1,2 2>",
		"@%p1 bra a; bra.uni b; a: trap; b: ret;":                                     "0>1,2 1> 2>",
		"{ own: @%p1 bra own; } ret;":                                                 "0>",
		"\n// begin inline asm\n@%p1 bra out;\n// end inline asm\nexit; out: ret;":    "",
		"table: .branchtargets a, b; brx.idx %r1, table; a: ret; b: @%p1 bra a; ret;": "",
	} {
		_, k := kernel(t, code)
		var got []string
		for _, b := range k.Body().Blocks() {
			var next []string
			for _, s := range b.Successors() {
				next = append(next, strconv.Itoa(s.Index))
			}
			got = append(got, fmt.Sprint(b.Index, ">", strings.Join(next, ",")))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

// A body that parses prints as text that parses, and that prints the same again.
func FuzzBody(f *testing.F) {
	f.Add(samples)
	f.Add("top: { .param .b64 a; .param .b32 r; st.param.b64 [a], %rd1; call.uni (r), f, (a); } @%p1 bra top; .loc 1 2 3\nret;")
	f.Add("p: .callprototype (.param .b32 _) _ (.param .align 4 .b8 _[8]); mov.b64 {%r1, %r2}, %rd1; setp.lt.f32 %p1|%p2, 0f3F800000, -1.5;")
	f.Fuzz(func(t *testing.T, code string) {
		m, err := ptxir.Parse([]byte(header + ".entry k()\n{\n" + registers + code + "\n}\n"))
		if err != nil {
			return
		}
		if k := m.Lookup("k"); k.Body().Blocks() != nil {
			k.Body().SetBlocks(k.Body().Blocks())
		}
		once, _ := reprint(m)
		if twice, _ := reprint(ptxtest.Parse(t, once)); !bytes.Equal(once, twice) {
			t.Errorf("it printed as\n%s\nand then as\n%s", once, twice)
		}
	})
}

func TestOperandsHaveTheirKinds(t *testing.T) {
	for text, want := range map[string]ptxir.OperandKind{
		"-3": ptxir.Integer, "0x10U": ptxir.Integer, "0f3F800000": ptxir.Float, "-1.5": ptxir.Float, "%r1": ptxir.Register, "!%p1": ptxir.Register,
		"%tid.x": ptxir.Special, "p+4": ptxir.Named, "[%rd1+-8]": ptxir.Address, "{%r1, _}": ptxir.Vector, "%p1|%p2": ptxir.Pair, "1 << 2": ptxir.Expression,
	} {
		_, k := kernel(t, "novel "+text+";")
		if code := k.Body().Statements; code[len(code)-1].Operands[0].Kind != want {
			t.Errorf("%s is %+v", text, code[len(code)-1].Operands[0])
		}
	}
}
