package ptx_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/ptx"
)

const header = ".version 7.8\n.target sm_80\n.address_size 64\n"

func describe(m *ptx.Module) []string {
	var lines []string
	for _, s := range m.Symbols {
		lines = append(lines, fmt.Sprint(s.Linkage, " ", s.Signature(), " ", s.Refs))
	}
	return lines
}

func parse(tb testing.TB, text []byte) *ptx.Module {
	tb.Helper()
	m, err := ptx.Parse(text)
	if err != nil {
		tb.Fatalf("%v\n%.4000s", err, text)
	}
	return m
}

func TestMentionsAreWhereTheTextHasThem(t *testing.T) {
	s := parse(t, []byte(header+".global .b32 a, b;\n.func f() { .reg .b32 b; ld.global.b32 b, [a]; /* a */ call f; }")).Lookup("f")
	var rests []string
	for at, name := range s.Mentions() {
		rests = append(rests, name+" "+s.Text()[at:at+2])
	}
	if got := fmt.Sprint(rests); got != "[a a] f f;]" {
		t.Errorf("got %s", got)
	}
}

func TestParse(t *testing.T) {
	m := parse(t, testenv.ReadFile(t, "testdata/syntax.ptx"))
	if m.Version != (ptx.Version{Major: 8}) || m.Target != "sm_90" || m.AddressSize != 64 || m.Debug {
		t.Errorf("header: %v %v %v %v", m.Version, m.Target, m.AddressSize, m.Debug)
	}
	want := []string{
		"extern .func (.b32) vprintf(.b64, .b64) []",
		"private .shared dynamic (0 bytes) []",
		"private .global first (4 bytes) []",
		"private .global p (4 bytes) []",
		"private .global matrix (24 bytes) []",
		"private .const open (12 bytes) []",
		"visible .global pointers (16 bytes) [first matrix]",
		"private .global packed (3 bytes) [first]",
		"common .global pool (16 bytes) []",
		"private .global %pair (8 bytes) []",
		"private .func (.b32) double(.b32) [twice]",
		"private .global table (8 bytes) [twice]",
		"visible .entry corners(.u64, .align 4 .b8[12]) [p first %pair dynamic double table open]",
		"private .func (.b32) twice(.b32) []",
	}
	if got := describe(m); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if got := m.Lookup("corners").SpecialRegisters; !slices.Equal(got, []string{"%tid", "%envreg1"}) {
		t.Errorf("special registers: %v", got)
	}
}

func TestUnknownInstructionsPassThrough(t *testing.T) {
	const instruction = "@!%p future.op::v9.b1024 {%a, _}|%q, [%b, {1, 2}], -0d3FF0000000000000;"
	m := parse(t, []byte(header+".entry k() .future 3 { "+instruction+" }"))
	if !bytes.Contains(m.Bytes(), []byte(instruction)) {
		t.Errorf("got\n%s", m.Bytes())
	}
}

func TestParseSavedForms(t *testing.T) {
	clean := testenv.ReadFile(t, "testdata/syntax.ptx")
	var utf16 []byte
	for _, c := range clean {
		utf16 = append(utf16, c, 0)
	}
	want := parse(t, clean).Bytes()
	for name, saved := range map[string][]byte{
		"CRLF":       bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")),
		"BOM":        append([]byte("\ufeff"), clean...),
		"CR":         bytes.ReplaceAll(clean, []byte("\n"), []byte("\r")),
		"Ctrl-Z":     append(slices.Clone(clean), 0x1a),
		"UTF-16":     append([]byte("\xff\xfe"), utf16...),
		"no newline": bytes.TrimSpace(clean),
		"NUL":        append(slices.Clone(clean), 0),
	} {
		if !ptx.Sniff(saved) || !bytes.Equal(parse(t, saved).Bytes(), want) {
			t.Errorf("%s reads differently", name)
		}
	}
}

func TestSniff(t *testing.T) {
	for text, want := range map[string]bool{
		header:                                  true,
		strings.Repeat("// .c\n", 9e3) + header: true,
		"/*" + strings.Repeat(" ", 250) + "*/" + header: true,
		"":                      false,
		"// .version 7.8":       false,
		"define void @f() {}\n": false,
		"BC\xc0\xde":            false,
	} {
		if got := ptx.Sniff([]byte(text)); got != want {
			t.Errorf("Sniff(%.30q) = %v", text, got)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"hello":                                         `line 1, column 1: expected ".version", found "hello"`,
		".\x00v\x00e\x00":                               "line 1, column 1: the file looks like UTF-16 without a byte order mark; save it as UTF-8",
		".version 7.8\r\r.target debug":                 "line 3, column 1: .target names no architecture",
		".version seven":                                "line 1, column 10: expected a version",
		".version 7.8\n.target debug":                   "line 2, column 1: .target names no architecture",
		header + ".entry k() {\n\tret;":                 "line 5, column 6: expected an instruction or \"}\", but the file ends",
		header + ".entry k() {\n\tret\n}":               `line 6, column 1: expected an operand or ";"`,
		header + "/* é */ .file 1 \"a":                  "line 4, column 17: this string has no closing quote",
		header + ".section .debug_info { \xff }":        "line 4, column 24: found the byte 0xff",
		header + "/*":                                   "line 4, column 1: this comment has no closing */",
		header + "#include <a>":                         "line 4, column 1: found a preprocessor directive",
		header + header:                                 "line 4, column 1: a second .version",
		header + ".func f() {}\n.func f() {}":           "line 5, column 1: f is defined twice",
		header + ".func f();\n.global .b8 f;":           "line 5, column 1: f is a variable here, but was a function",
		header + ".global .b8 a[16777216][0x10000000];": "line 4, column 25: this array is larger",
		header + ".func f()" + strings.Repeat("{", 1e6): "braces are nested more than 256 deep",
	} {
		_, err := ptx.Parse([]byte(text))
		if _, ok := errors.AsType[*ptx.SyntaxError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

// FuzzModule checks that whatever parses also prints, renames, links and
// inlines to something that parses.
func FuzzModule(f *testing.F) {
	f.Add(testenv.ReadFile(f, "testdata/syntax.ptx"))
	f.Add([]byte(header + ".func f() { not_a_label %r1 : } .func g() { ret; }"))
	f.Add([]byte(header + slotProgram([]field{{0, ".b64"}, {9, ".u8"}}, []field{{2, ".s16"}, {8, ".u32"}})))
	f.Add([]byte(header + `.file 1 "a" .weak .func f() { .shared .b8 s; L: .loc 1 1 1, function_name N, inlined_at 1 2 2
		@p ret; ld.shared.b8 %r, [s]; } .entry k() { @!p call f, (); }
		.section .debug_info { .b64 L-f } .section .debug_str { N: .b8 0 }`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ptx.Parse(data)
		if err != nil {
			return
		}
		before, after := describe(m), describe(parse(t, m.Bytes()))
		if len(before) != len(after) {
			t.Fatalf("printing turned %q into %q", before, after)
		}

		var all []string
		for _, s := range m.Symbols {
			all = append(all, s.Name)
		}
		link := func() (*ptx.Module, error) {
			return ptx.Link([]ptx.Input{{Module: m}, {Module: m, Discard: all}}, ptx.LinkOptions{
				Roots:          all,
				AllowUndefined: func(string) bool { return true },
				Inline:         func(*ptx.Symbol) bool { return true },
			})
		}
		linked, err := link()
		if _, ok := errors.AsType[*ptx.MismatchError](err); ok {
			return
		}
		testenv.Check(t, err)
		parse(t, linked.Bytes())
		if again, _ := link(); !reflect.DeepEqual(again.Bytes(), linked.Bytes()) {
			t.Error("two links differ")
		}
	})
}

func TestPrintingKeepsTheOrderOfDeclarations(t *testing.T) {
	const text = ".func g();\n.func f();\n.global .u32 v;\n\n.func f() { ret; }\n\n.func g() { ret; }\n"
	if got := string(parse(t, []byte(header+text)).Bytes()); got != header+"\n"+text {
		t.Errorf("got\n%s", got)
	}
}
