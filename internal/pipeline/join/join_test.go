package join_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/codegen"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/graphtest"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

const (
	idle       = ".visible .entry idle() { ret; }\n"
	callsF     = ".visible .entry k() { call.uni f, (); ret; }\n"
	declaresF  = ".extern .func f();\n"
	recursiveF = ".func f() { .reg .pred p; .reg .b32 r; mov.u32 r, %clock; setp.eq.u32 p, r, 0; @p call f, (); ret; }\n"
)

type joined struct {
	join.Code
	warnings []*diag.Error
	err      error
}

// try joins some inputs with a unit that LLVM could have made, unless that is empty.
func try(t *testing.T, request resolve.Request, compiled string, inputs ...string) (j joined) {
	var units []codegen.Unit
	if compiled != "" {
		isWrapper := func(string) bool { return false }
		m, err := passes.Restore(passes.Unit{Text: []byte(graphtest.Header + compiled), Module: pass.Module{IsWrapper: isWrapper, WholeProgram: request.WholeProgram}})
		testenv.Check(t, err)
		units = append(units, codegen.Unit{Module: m})
	}
	log := new(diag.Log)
	j.Code, j.err = join.Join(graphtest.Resolve(t, request, inputs...), units, join.Request{Target: graphtest.Target, Emit: target.ToPTX, AllowUndefined: request.AllowUndefined}, log)
	j.warnings = log.Warnings()
	return j
}

// symbols lists those of the printed text, with a + for each that other modules can see.
func (j joined) symbols(t *testing.T) string {
	testenv.Check(t, j.err)
	var names []string
	for _, s := range ptxtest.Parse(t, j.Text).Symbols {
		names = append(names, map[bool]string{true: "+"}[s.Linkage != ptxir.Private]+s.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestWhatIsLeftInTheModule(t *testing.T) {
	weakF, f := ".weak .func lost() { ret; }\n.weak .func f() { call lost, (); ret; }\n", ".visible .func f() { ret; }\n"
	whole := resolve.Request{WholeProgram: true}
	for name, c := range map[string]struct {
		request resolve.Request
		inputs  []string
		want    string
	}{
		"functions become private":        {resolve.Request{}, []string{declaresF + callsF, f + ".visible .func unused() { ret; }"}, "+k f"},
		"an export does not":              {resolve.Request{Exports: []string{"f"}}, []string{declaresF + callsF, f}, "+f +k"},
		"a loser keeps nothing alive":     {resolve.Request{}, []string{weakF + callsF, f}, "+k f"},
		"a whole program inlines":         {whole, []string{declaresF + callsF, f}, "+k"},
		"but not within a file":           {whole, []string{f + callsF}, "+k f"},
		"nor what may be replaced":        {resolve.Request{WholeProgram: true, AllowUndefined: true}, []string{declaresF + callsF, weakF}, "+k f lost"},
		"a final link needs no twin":      {resolve.Request{}, []string{recursiveF + callsF}, "+k f"},
		"one that is linked again has it": {resolve.Request{AllowUndefined: true}, []string{recursiveF + callsF}, "+k f f$again"},
	} {
		if got := try(t, c.request, "", c.inputs...).symbols(t); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWorkaroundsComeAfterInlining(t *testing.T) {
	calls := ".func kept() { ret; }\n.visible .func f() { call kept, (); ret; }\n"
	j := try(t, resolve.Request{WholeProgram: true}, "", declaresF+callsF, calls)
	testenv.Check(t, j.err)
	if k, kept := j.Module.Lookup("k"), j.Module.Lookup("kept"); k.Effects&ptxir.Yields != 0 || kept.Effects&ptxir.Yields == 0 {
		t.Errorf("only the function that is still called should yield:\n%s", j.Text)
	}
}

func TestTheVersionIsWhatTheCodeNeeds(t *testing.T) {
	for compiled, want := range map[string]string{
		".entry k() { ret; }": "7.8",
		".entry k() { .reg .b32 r; .reg .b64 a; ld.mmio.relaxed.sys.global.u32 r, [a]; ret; }": "8.2",
		".entry k(.param .align 8 .b8 large[5000]) { ret; }":                                   "8.1",
	} {
		j := try(t, resolve.Request{}, compiled, idle)
		if testenv.Check(t, j.err); !strings.Contains(string(j.Text), ".version "+want+"\n") {
			t.Errorf("want PTX %s, got:\n%s", want, j.Text)
		}
	}
}

func TestWhatCannotLoadIsRefused(t *testing.T) {
	for compiled, want := range map[string]string{
		".entry k() { barrier.cluster.arrive; ret; }":                          "cannot link k: it uses barrier.cluster.arrive, which needs sm_90",
		".entry k(.param .align 8 .b8 large[40000]) { ret; }":                  "its parameters take 40000 bytes",
		".const .b8 c[70000];\n.entry k() { .reg .b64 a; mov.u64 a, c; ret; }": "70000 bytes of constant memory",
		".entry k() { .shared .b8 s[50000]; ret; }":                            "50000 bytes of static shared memory",
		declaresF + callsF: "undefined symbol: f",
		".extern .func g(.param .b64 x);\n.entry k() { .reg .b64 a; mov.u64 a, g; }": ".func g(.b64)",
	} {
		if j := try(t, resolve.Request{Exports: []string{"g"}}, compiled, ".visible .func g(.param .b32 x) { ret; }"); j.err == nil || !strings.Contains(j.err.Error(), want) {
			t.Errorf("got %v, want %s", j.err, want)
		}
	}
}

func TestInvalidCodeIsNeverPrinted(t *testing.T) {
	j := try(t, resolve.Request{WholeProgram: true}, ".func f() { .reg .b64 a; add.s32 a, a, 1; ret; }\n"+callsF, idle)
	if j.err == nil || !strings.Contains(j.err.Error(), "invalid PTX: in f, operand 1") || j.Text != nil {
		t.Errorf("got %v:\n%s", j.err, j.Text)
	}
}

func TestAKernelHoldsTheStackThatTheDriverWouldNotGive(t *testing.T) {
	const (
		throughPointer = ".entry k() { .reg .b64 a; mov.u64 a, f; p: .callprototype _ (); call a, (), p; ret; }"
		alsoByName     = ".func g() { .local .b8 frame[700]; ret; }\n.entry k() { .reg .b64 a; call g, (); mov.u64 a, f; p: .callprototype _ (); call a, (), p; ret; }"
	)
	for compiled, want := range map[string]bool{
		recursiveF + callsF: true,
		".func f() { .local .b8 frame[2000]; ret; }\n" + throughPointer:                    true,
		".func f() { .local .b8 frame[200]; ret; }\n" + throughPointer:                     false,
		".func f() { .local .b8 frame[700]; ret; }\n" + alsoByName:                         true,  // g's frame becomes part of k's
		".func f() { .local .b8 frame[2000]; ret; }\n" + callsF:                            false, // ptxas can tell
		".func f() { .reg .b64 a; mov.u64 a, %clock64; alloca.u64 a, a; ret; }\n" + callsF: true,
	} {
		j := try(t, resolve.Request{}, compiled, idle)
		if testenv.Check(t, j.err); strings.Contains(string(j.Text), "stackrestore") != want || len(j.warnings) > 0 {
			t.Errorf("want a reserve: %v, got %v and:\n%s", want, j.warnings, j.Text)
		}
	}
}
