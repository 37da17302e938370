package resolve_test

//go:generate llvm-as testdata/names.ll
//go:generate llvm-as testdata/other.ll
//go:generate llvm-as testdata/uses.ll

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

// module returns PTX with a function for each line such as "weak f: g h", which
// is a weak f that calls g and h. The other kinds are kernel, strong and private.
func module(name string, functions ...string) input.Input {
	var declarations, bodies string
	declared := map[string]bool{}
	var callees []string
	for _, function := range functions {
		words := strings.Fields(strings.ReplaceAll(function, ":", ""))
		head := map[string]string{"kernel": ".visible .entry", "strong": ".visible .func", "weak": ".weak .func", "private": ".func"}[words[0]] + " " + words[1] + "()"
		declarations, declared[words[1]] = declarations+head+";\n", true
		bodies += head + " {\n"
		for _, callee := range words[2:] {
			bodies, callees = bodies+"call "+callee+", ();\n", append(callees, callee)
		}
		bodies += "ret;\n}\n"
	}
	for _, callee := range callees {
		if !declared[callee] {
			declarations, declared[callee] = declarations+".extern .func "+callee+"();\n", true
		}
	}
	return input.Input{Path: name, Memory: new([]byte(".version 8.0\n.target sm_80\n.address_size 64\n" + declarations + bodies))}
}

func fixture(t *testing.T, name string) input.Input {
	t.Helper()
	return input.Input{Path: name, Memory: new(testenv.ReadFile(t, "testdata", name))}
}

func archive(t *testing.T, name string, members ...input.Input) input.Input {
	t.Helper()
	var files []ar.File
	for _, member := range members {
		files = append(files, ar.File{Name: member.Path, Data: *member.Memory})
	}
	var out bytes.Buffer
	testenv.Check(t, ar.Write(&out, files))
	return input.Input{Path: name, Memory: new(out.Bytes())}
}

// resolved is the outcome of a resolution for sm_80, with no libraries to draw on.
type resolved struct {
	*resolve.Graph
	bodies   resolve.Bodies
	warnings []*diag.Error
	err      error
}

func try(t *testing.T, request resolve.Request, inputs ...input.Input) (r resolved) {
	t.Helper()
	log := new(diag.Log)
	set, err := input.Open(t.Context(), new(input.Files), input.Request{Inputs: inputs, Emit: target.ToPTX, MaxNesting: 1, Expect: func(*input.Module) {}}, log)
	testenv.Check(t, err)
	request.Target, request.Emit, request.Optimize = choose.Target{Arch: target.Arch{SM: 80}, Named: true}, target.ToPTX, target.O3
	request.Guard = func(read func() error) error { return read() }
	request.Passes = passes.Set{}.ForResolve(target.O3)
	request.Providers.Libdevice = func() (*input.Module, error) { return nil, nil }
	request.Providers.Wrappers = func(context.Context, choose.Target, []string) (*input.Module, error) { return nil, nil }
	r.Graph, r.bodies, r.err = resolve.Resolve(t.Context(), set, request, log)
	r.warnings = log.Warnings()
	return r
}

func run(t *testing.T, request resolve.Request, inputs ...input.Input) resolved {
	t.Helper()
	r := try(t, request, inputs...)
	testenv.Check(t, r.err)
	return r
}

// outputs lists definitions by their names in the output, with + before each root.
func outputs(defs []*resolve.Definition) string {
	var names []string
	for _, d := range defs {
		names = append(names, map[bool]string{true: "+"}[d.Root]+d.Output)
	}
	return strings.Join(names, " ")
}

func TestWinners(t *testing.T) {
	strong, weak := func(name string) input.Input { return module(name, "strong f") }, func(name string) input.Input { return module(name, "weak f") }
	for name, c := range map[string]struct {
		a, b           input.Input
		want, reversed string // the winner's file, if a comes first and if b does
	}{
		"strong beats weak":                     {weak("a"), strong("b"), "b", "b"},
		"the first weak one wins":               {weak("a"), weak("b"), "a", "b"},
		"a named file beats an archive":         {archive(t, "a", strong("m")), strong("b"), "b", "b"},
		"and does so among weak ones":           {archive(t, "a", weak("m")), weak("b"), "b", "b"},
		"strong in an archive beats named weak": {archive(t, "a", strong("m")), weak("b"), "a", "a"},
		"the first archive's weak one wins":     {archive(t, "a", weak("m")), archive(t, "b", weak("m")), "a", "b"},
		"a private one is no rival":             {module("a", "private f"), weak("b"), "b", "b"},
	} {
		t.Run(name, func(t *testing.T) {
			kernel := module("main", "kernel k: f")
			for i, inputs := range [][]input.Input{{kernel, c.a, c.b}, {c.b, c.a, kernel}} {
				r, want := run(t, resolve.Request{}, inputs...), []string{c.want, c.reversed}[i]
				if outputs(r.Live) != "+k f" || r.Live[1].Module.File != want || r.Definer("f").File != want {
					t.Errorf("order %d: got %q, with f from %s; want it from %s", i, outputs(r.Live), r.Definer("f"), want)
				}
			}
		})
	}
}

func TestAModuleCallsTheWinnerAndNotItsOwnWeakDefinition(t *testing.T) {
	r := run(t, resolve.Request{}, module("a", "kernel k: f", "weak f: lost"), module("b", "strong f"))
	if outputs(r.Live) != "+k f" || !slices.Equal(r.Live[0].Uses, r.Live[1:]) || r.Live[1].Module.File != "b" {
		t.Errorf("got %q, with f from %s", outputs(r.Live), r.Definer("f"))
	}
	if losers := r.Losers(r.Live[0].Module); !slices.Equal(losers, []string{"f"}) {
		t.Errorf("the losers are %q", losers)
	}
}

func TestOnlyWhatIsReachedIsLiveOrChecked(t *testing.T) {
	r := run(t, resolve.Request{},
		archive(t, "first", module("deep", "strong h: f"), module("unused", "strong unused: missing")),
		module("main", "kernel k: f h", "strong dead: missing"),
		archive(t, "second", module("near", "strong f: g", "private g: h")))
	if got := outputs(r.Live); got != "+k f h g" || len(r.Externs) > 0 || len(r.Modules) != 4 || len(r.Linked) != 3 {
		t.Fatalf("got %q and the externs %q, in %d of %d modules", got, outputs(r.Externs), len(r.Linked), len(r.Modules))
	}
	if parent := r.ByOutput("h").Parent; parent.Name != "k" {
		t.Errorf("the shortest chain to h is from k, and its parent is %s", parent)
	}
}

func TestRoots(t *testing.T) {
	kernels, functions := module("kernels", "kernel z", "kernel a"), module("functions", "strong f: p", "weak g", "private p", "private unused")
	library := archive(t, "library", module("m", "strong l"))
	whole := library
	whole.WholeArchive = true
	for name, c := range map[string]struct {
		request resolve.Request
		inputs  []input.Input
		want    string
	}{
		"kernels, by name":               {resolve.Request{}, []input.Input{kernels, functions, library}, "+a +z"},
		"kernels in archives too":        {resolve.Request{}, []input.Input{functions, archive(t, "library", kernels)}, "+a +z"},
		"exports beside kernels":         {resolve.Request{Exports: []string{"l", "f"}}, []input.Input{kernels, functions, library}, "+a +f +l +z p"},
		"exports alone":                  {resolve.Request{Exports: []string{"g"}}, []input.Input{functions, library}, "+g"},
		"with neither, all that is open": {resolve.Request{}, []input.Input{functions, library}, "+f +g +l p"},
		"Require takes nothing away":     {resolve.Request{Require: []string{"g"}}, []input.Input{functions}, "+f +g p"},
		"a whole archive":                {resolve.Request{}, []input.Input{kernels, functions, whole}, "+a +l +z"},
		"relocatable output":             {resolve.Request{Relocatable: true}, []input.Input{kernels, functions}, "+a +f +g +z p"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				if got := outputs(run(t, c.request, c.inputs...).Live); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
				slices.Reverse(c.inputs)
			}
		})
	}
}

// messages returns each error's message and notes, a line each.
func messages(t *testing.T, err error) (lines []string) {
	t.Helper()
	for _, err := range diag.Flatten(err) {
		e, ok := errors.AsType[*diag.Error](err)
		if !ok || e.Help == "" {
			t.Fatalf("this error has no help: %v", err)
		}
		lines = append(append(lines, e.Message), e.Notes...)
	}
	return lines
}

func TestErrors(t *testing.T) {
	for name, c := range map[string]struct {
		request resolve.Request
		inputs  []input.Input
		want    []string
	}{
		"every undefined symbol, with who wants it": {
			inputs: []input.Input{module("main", "kernel k: f _Z6mysqrtd"), archive(t, "lib.a", module("m", "strong f: _Z6mysqrtd g"))},
			want: []string{
				"undefined symbol: mysqrt(double)", "called by  k (main)", "called by  f (lib.a, member m)", "reached from kernel  k",
				"undefined symbol: g", "called by  f (lib.a, member m)", "reached from kernel  k",
			},
		},
		"a private definition": {
			inputs: []input.Input{module("main", "kernel k: f"), module("other", "private f")},
			want:   []string{"undefined symbol: f", "called by  k (main)", "reached from kernel  k", "other defines it, but privately"},
		},
		"a mangled definition": {
			inputs: []input.Input{module("main", "kernel k: f"), module("other", "strong _Z1fv")},
			want:   []string{"undefined symbol: f", "called by  k (main)", "reached from kernel  k", "other defines f()"},
		},
		"an export that nothing defines": {
			request: resolve.Request{Exports: []string{"f"}},
			inputs:  []input.Input{module("main", "kernel k")},
			want:    []string{"undefined symbol: f", "asked for by --export-symbol or -u"},
		},
		"two named files, used or not": {
			inputs: []input.Input{module("a", "kernel k", "strong f"), module("b", "strong f")},
			want:   []string{"duplicate symbol: f", "defined in  a", "defined in  b"},
		},
		"two archives, if it is used": {
			inputs: []input.Input{module("main", "kernel k: f"), archive(t, "a", module("m", "strong f", "strong g")), archive(t, "b", module("m", "strong f", "strong g"))},
			want:   []string{"duplicate symbol: f", "defined in  a, member m", "defined in  b, member m"},
		},
		"a member that is linked for something else": {
			inputs: []input.Input{module("main", "kernel k: g", "strong f"), archive(t, "a", module("m", "strong f", "strong g"))},
			want:   []string{"duplicate symbol: f", "defined in  main", "defined in  a, member m"},
		},
		"both kinds at once": {
			inputs: []input.Input{module("a", "kernel k: g", "strong f"), module("b", "strong f")},
			want:   []string{"duplicate symbol: f", "defined in  a", "defined in  b", "undefined symbol: g", "called by  k (a)", "reached from kernel  k"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := messages(t, try(t, c.request, c.inputs...).err); !slices.Equal(got, c.want) {
				t.Errorf("got %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestUndefinedSymbolsMayBeLeftForALaterLink(t *testing.T) {
	r := run(t, resolve.Request{AllowUndefined: true}, module("main", "kernel k: later malloc"))
	if externs, missing := outputs(r.Externs), outputs(r.Missing()); externs != "later malloc" || missing != "later" {
		t.Errorf("the externs are %q, of which %q are missing", externs, missing)
	}
}

// The optimiser may remove the last use, so only a dry run is judged at once.
func TestBitcodeIsJudgedAfterItIsCompiled(t *testing.T) {
	request := resolve.Request{Exports: []string{"dead"}}
	want := []string{"undefined symbol: missing", "called by  dead (uses.bc)", "reached from exported symbol  dead"}
	r := run(t, request, fixture(t, "uses.bc"))
	if got := messages(t, r.ReportUndefined(r.Missing())); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	request.DryRun = true
	if got := messages(t, try(t, request, fixture(t, "uses.bc")).err); !slices.Equal(got, want) {
		t.Errorf("in a dry run, got %q", got)
	}
}

func TestWhatBitcodeUses(t *testing.T) {
	r := run(t, resolve.Request{}, fixture(t, "uses.bc"))
	if got := outputs(r.Live); got != "+k +for_the_host dispatch table callback" || len(r.bodies) != len(r.Live) || len(r.Missing()) > 0 {
		t.Fatalf("got %q, with %d bodies, and %q missing", got, len(r.bodies), outputs(r.Missing()))
	}
	k, dispatch := r.ByOutput("k"), r.ByOutput("dispatch")
	if outputs(k.Calls) != "dispatch vprintf" || outputs(k.PassesConstantTo) != "dispatch" || k.CallsPointer || k.NoInline {
		t.Errorf("k calls %q, and has %+v", outputs(k.Calls), k.Traits)
	}
	if !dispatch.CallsPointer || !dispatch.NoInline || dispatch.Taken || !r.ByOutput("callback").Taken || !r.ByOutput("table").Constant {
		t.Errorf("dispatch has %+v, and callback is %+v", dispatch.Traits, r.ByOutput("callback"))
	}
}

func TestAWeakReferenceLinksNoMemberButSeesOne(t *testing.T) {
	library := archive(t, "library", module("m", "strong optional", "strong other"))
	for _, exports := range [][]string{nil, {"other"}} {
		r := run(t, resolve.Request{Exports: exports}, fixture(t, "uses.bc"), library)
		if linked := r.ByOutput("optional").Module != nil; linked != (exports != nil) || len(r.Missing()) > 0 {
			t.Errorf("with the exports %q, got %q, and %q missing", exports, outputs(r.Live), outputs(r.Missing()))
		}
	}
}

func TestOutputNamesAreLegalAndDistinct(t *testing.T) {
	r := run(t, resolve.Request{}, fixture(t, "names.bc"), fixture(t, "other.bc"))
	if got, want := outputs(r.Live), "+k_$_1 helper$1 a_$_b a_$_b$1 _$1$20$c3$a9 _$WARP_SZ other helper"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if len(r.warnings) != 1 || !strings.HasPrefix(r.warnings[0].Message, "k.1 is called k_$_1") {
		t.Errorf("only the kernel's new name matters to the host; got the warnings %v", r.warnings)
	}
}

func TestPrivateBitcodeYieldsItsNameToPTX(t *testing.T) {
	for _, public := range []string{"kernel helper", "strong helper"} {
		r := run(t, resolve.Request{Exports: []string{"other"}}, fixture(t, "other.bc"), module("ptx", public))
		private := r.ByOutput("other").Calls[0]
		if got := fmt.Sprint(private.Module, " ", private.Output); !strings.HasPrefix(got, "other.bc helper$") {
			t.Errorf("beside a %s, other calls %s", public, got)
		}
	}
}
