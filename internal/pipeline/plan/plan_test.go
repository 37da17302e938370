package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A program is a graph made by hand. The planner reads no bitcode, so it needs none.
type program struct {
	resolve.Graph
	// app and crate are as rustc optimises them, and raw is as no optimiser has seen it.
	app, crate, raw, core, builtins, libdevice *input.Module
}

func newProgram() *program {
	p := new(program)
	module := func(library input.Library) *input.Module {
		m := &input.Module{Library: library, Bitcode: new(llvmir.Module)}
		p.Linked = append(p.Linked, m)
		return m
	}
	p.app, p.crate, p.raw = module(input.UserCode), module(input.UserCode), module(input.UserCode)
	p.core, p.builtins, p.libdevice = module(input.RustLibrary), module(input.RustBuiltins), module(input.Libdevice)
	return p
}

func (p *program) function(m *input.Module, name string, size int, calls ...*resolve.Definition) *resolve.Definition {
	index := len(m.Symbols)
	m.Symbols = append(m.Symbols, input.Symbol{Name: name, Binding: input.Strong})
	m.Bitcode.Globals = append(m.Bitcode.Globals, llvmir.Global{Name: name})
	d := &resolve.Definition{
		Place: resolve.Place{Module: m, Index: index}, Source: index, Name: name, Output: name,
		Uses: slices.Clone(calls), Calls: calls, Traits: resolve.Traits{Size: size, Optimised: m == p.app || m == p.crate},
	}
	p.Live = append(p.Live, d)
	return d
}

func (p *program) kernel(m *input.Module, name string, calls ...*resolve.Definition) *resolve.Definition {
	d := p.function(m, name, 100, calls...)
	d.Kind, d.Root = input.Kernel, true
	return d
}

func (p *program) variable(name string, constant bool, users ...*resolve.Definition) *resolve.Definition {
	d := p.function(p.app, name, 0)
	d.Kind, d.Constant, d.Taken = input.Variable, constant, true
	for _, user := range users {
		user.Uses = append(user.Uses, d)
	}
	return d
}

// unitOf returns the unit that owns the definition called name.
func unitOf(t *testing.T, units []*plan.Unit, name string) *plan.Unit {
	t.Helper()
	for _, unit := range units {
		if slices.ContainsFunc(unit.Definitions, func(d *resolve.Definition) bool { return d.Output == name && unit.Roles[d] != plan.Copied }) {
			return unit
		}
	}
	t.Fatalf("no unit owns %s in\n%s", name, describe(units))
	return nil
}

// describe returns a line for each unit, with + before what it exports and ~ before its copies.
func describe(units []*plan.Unit) string {
	var lines []string
	for _, unit := range units {
		var names []string
		for _, d := range unit.Definitions {
			names = append(names, map[plan.Role]string{plan.Exported: "+", plan.Copied: "~"}[unit.Roles[d]]+d.Output)
		}
		lines = append(lines, strings.Join(names, " "))
	}
	return strings.Join(lines, "\n")
}

var smallest = plan.Request{Optimize: target.O3, SmallestUnits: true}

func TestLevels(t *testing.T) {
	for name, c := range map[string]struct {
		// build makes a kernel k, which calls f if there is one.
		build   func(p *program)
		want    plan.OptLevel
		inlines bool
	}{
		"optimised, with no calls": {func(p *program) { p.kernel(p.app, "k") }, plan.CompileOnly, false},
		"not optimised":            {func(p *program) { p.kernel(p.raw, "k") }, plan.Optimise, false},
		"not optimised, but a shim": {func(p *program) {
			p.kernel(p.raw, "k").Size = 2
		}, plan.CompileOnly, false},
		"an indexed local array": {func(p *program) {
			p.kernel(p.app, "k").IndexedLocals = true
		}, plan.ThreadAndOptimise, false},
		"a kernel that branches on a phi": {func(p *program) {
			p.kernel(p.app, "k").BranchesOnPhi = true
		}, plan.ThreadAndTidy, false},
		"a call that rustc chose to keep": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.app, "f", 10))
		}, plan.CompileOnly, false},
		"a call within a module that is not optimised": {func(p *program) {
			p.kernel(p.raw, "k", p.function(p.raw, "f", 10))
		}, plan.Optimise, true},
		"another crate's function": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.crate, "f", 100))
		}, plan.InlineAndTidy, true},
		"another crate's long loop over floats": {func(p *program) {
			f := p.function(p.crate, "f", 200)
			f.Loops, f.OnlyFloats = true, true
			p.kernel(p.app, "k", f)
		}, plan.CompileOnly, false},
		"another crate's large function": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.crate, "f", 5000))
		}, plan.CompileOnly, false},
		"a large function that may yet shrink": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.raw, "f", 5000))
		}, plan.Optimise, true},
		"a function marked noinline": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.crate, "f", 10)).Calls[0].NoInline = true
		}, plan.CompileOnly, false},
		"a function that stays weak": {func(p *program) {
			f := p.function(p.crate, "f", 10)
			f.Root, f.Symbol().Binding = true, input.Weak
			p.kernel(p.app, "k", f)
		}, plan.CompileOnly, false},
		"a small function of core": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.core, "f", 10))
		}, plan.InlineOnly, true},
		"a larger function of core": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.core, "f", 100))
		}, plan.CompileOnly, false},
		"a larger function of core, given a constant": {func(p *program) {
			k := p.kernel(p.app, "k", p.function(p.core, "f", 100))
			k.PassesConstantTo = k.Calls
		}, plan.InlineAndTidy, true},
		"core::fmt, given a constant": {func(p *program) {
			k := p.kernel(p.app, "k", p.function(p.core, "f", 100))
			k.PassesConstantTo, k.Calls[0].Name = k.Calls, "_RNvNtCs1_4core3fmt5write"
		}, plan.CompileOnly, false},
		"maths of compiler_builtins": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.builtins, "f", 100))
		}, plan.InlineAndTidy, true},
		"libdevice, however large": {func(p *program) {
			p.kernel(p.app, "k", p.function(p.libdevice, "f", 5000))
		}, plan.InlineAndTidy, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProgram()
			c.build(p)
			unit := unitOf(t, plan.Units(&p.Graph, smallest), "k")
			if inlines := len(unit.Definitions) > 1; unit.OptLevel != c.want || inlines != c.inlines {
				t.Errorf("the unit %q is %q; want %q, and f in it: %t", describe([]*plan.Unit{unit}), unit.OptLevel, c.want, c.inlines)
			}
			for _, unit := range plan.Units(&p.Graph, plan.Request{Optimize: target.O0, SmallestUnits: true}) {
				if unit.OptLevel != plan.CompileOnly || len(unit.Definitions) > 1 {
					t.Errorf("with -O0, the unit %q is %q", describe([]*plan.Unit{unit}), unit.OptLevel)
				}
			}
		})
	}
}

func TestALoopIsNotCopiedWhereThatGainsNothing(t *testing.T) {
	const small, large = 100, 1000
	for name, c := range map[string]struct {
		kernel               bool
		size, sites          int
		loops, allocates, ok bool
	}{
		"straight code, however often":     {size: large, sites: 20, allocates: true, ok: true},
		"a loop, often in a kernel":        {kernel: true, size: large, sites: 20, loops: true, ok: true},
		"a loop, often in a small caller":  {size: small, sites: 20, loops: true, ok: true},
		"a loop, twice in a large caller":  {size: large, sites: 2, loops: true, ok: true},
		"a loop, often in a large caller":  {size: large, sites: 20, loops: true},
		"the heap, once in a kernel":       {kernel: true, size: large, sites: 1, loops: true, allocates: true, ok: true},
		"the heap, twice in a kernel":      {kernel: true, size: small, sites: 2, loops: true, allocates: true},
		"the heap, once in a large caller": {size: large, sites: 1, loops: true, allocates: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProgram()
			callee := p.function(p.crate, "callee", small)
			if callee.Loops = c.loops; c.allocates {
				p.Externs = []*resolve.Definition{{Name: "malloc", Kind: input.Function}}
				callee.Calls = p.Externs
			}
			caller := p.function(p.app, "caller", c.size, callee)
			if caller.Root, caller.Sites = true, map[*resolve.Definition]int{callee: c.sites}; c.kernel {
				caller.Kind = input.Kernel
			}
			unit := unitOf(t, plan.Units(&p.Graph, smallest), "caller")
			if sees, kept := len(unit.Definitions) > 1, slices.Contains(unit.KeptCalls[caller], callee); sees != c.ok || kept == c.ok {
				t.Errorf("the caller's unit has the callee: %t, and must keep the call: %t", sees, kept)
			}
		})
	}
}

func TestALongChainIsBrokenInOneUnitToo(t *testing.T) {
	for length, want := range map[int]int{500: 0, 1500: 2} {
		p := newProgram()
		next := p.function(p.raw, "last", 10)
		for i := range length {
			next = p.function(p.raw, fmt.Sprint("f", i), 10, next)
		}
		p.kernel(p.raw, "k", next)
		unit := plan.Units(&p.Graph, plan.Request{Optimize: target.O3, OneUnit: true})[0]
		if pipeline := unit.Passes(target.O3, 22).Pipeline; len(unit.KeptCalls) != want || strings.HasPrefix(pipeline, "default") != (want == 0) {
			t.Errorf("a chain of %d keeps %d calls, and gets %s", length, len(unit.KeptCalls), pipeline)
		}
	}
}

func TestACallbackIsWorthOptimisingOnlyIfHotCodeCallsAPointer(t *testing.T) {
	for callsPointer, want := range map[bool]plan.OptLevel{false: plan.CompileOnly, true: plan.InlineAndTidy} {
		p := newProgram()
		callback := p.function(p.app, "callback", 50, p.function(p.crate, "f", 50))
		format := p.function(p.core, "format", 100)
		k := p.kernel(p.app, "k", format)
		k.Uses, callback.Taken = append(k.Uses, callback), true
		k.CallsPointer, format.CallsPointer = callsPointer, true
		if got := unitOf(t, plan.Units(&p.Graph, smallest), "callback").OptLevel; got != want {
			t.Errorf("with a call through a pointer %t: got %q, want %q", callsPointer, got, want)
		}
	}
}

func TestEachDefinitionHasOneOwnerAndOthersGetCopies(t *testing.T) {
	p := newProgram()
	both, large := p.function(p.crate, "both", 50), p.function(p.crate, "large", 5000)
	a, b := p.kernel(p.app, "a", both, p.function(p.crate, "own", 50), large), p.kernel(p.app, "b", both)
	p.variable("table", true, a, b)
	p.variable("counter", false, a, b)
	p.variable("scratch", false, b)
	// A copy of a variable that is written would be a second variable.
	want := "+a +both own +table +counter\n+b ~both ~table scratch\n+large"
	if got := describe(plan.Units(&p.Graph, smallest)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAUseThatLLVMDoesNotSeeKeepsABody(t *testing.T) {
	p := newProgram()
	f := p.function(p.crate, "f", 50)
	f.UsedByName = true
	p.kernel(p.app, "k", f)
	if got, want := describe(plan.Units(&p.Graph, smallest)), "+f\n+k ~f"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWhatMakesAProgramOneUnit(t *testing.T) {
	for name, change := range map[string]func(*program, *plan.Request){
		"asking for it":              func(_ *program, r *plan.Request) { r.OneUnit = true },
		"a declaration that differs": func(p *program, _ *plan.Request) { p.Indivisible = true },
	} {
		p, request := newProgram(), smallest
		f := p.function(p.app, "f", 50)
		p.kernel(p.app, "a", f)
		p.kernel(p.app, "b", f)
		change(p, &request)
		if units := plan.Units(&p.Graph, request); describe(units) != "f +a +b" || units[0].OptLevel != plan.Optimise {
			t.Errorf("%s: got %q, %q", name, describe(units), units[0].OptLevel)
		}
	}
}

func TestSmallKernelsShareUnits(t *testing.T) {
	p := newProgram()
	for i := range 100 {
		p.kernel(p.app, fmt.Sprint("k", i))
	}
	units := plan.Units(&p.Graph, plan.Request{Optimize: target.O3})
	var kernels []*resolve.Definition
	for _, unit := range units {
		kernels = append(kernels, unit.Definitions...)
	}
	byName := slices.SortedFunc(slices.Values(p.Live), func(a, b *resolve.Definition) int { return strings.Compare(a.Name, b.Name) })
	if len(units) < 4 || len(units) > 25 || !slices.Equal(kernels, byName) {
		t.Errorf("want several kernels in each of several units, in the order of their names; got\n%s", describe(units))
	}
}

// randomProgram returns kernels that reach a tangle of functions and variables.
func randomProgram(seed uint64) *program {
	p, random := newProgram(), rand.New(rand.NewPCG(seed, 0))
	for i := range 5 {
		p.kernel(p.Linked[random.IntN(3)], fmt.Sprint("k", i))
	}
	users := slices.Clone(p.Live)
	user := func() *resolve.Definition { return users[random.IntN(len(users))] }
	for i := range 60 {
		f := p.function(p.Linked[random.IntN(len(p.Linked))], fmt.Sprint("f", i), 1<<random.IntN(11))
		f.NoInline, f.CallsPointer, f.Taken = random.IntN(8) == 0, random.IntN(30) == 0, random.IntN(8) == 0
		first := user()
		users = append(users, f) // so that it may call itself
		for _, caller := range []*resolve.Definition{first, user()} {
			caller.Uses, caller.Calls = append(caller.Uses, f), append(caller.Calls, f)
		}
		if i%4 == 0 {
			p.variable(fmt.Sprint("v", i), random.IntN(2) == 0, user(), user())
		}
	}
	return p
}

func TestEveryPlanCanBeJoinedAndIsRepeatable(t *testing.T) {
	for seed := range uint64(100) {
		for _, request := range []plan.Request{smallest, {Optimize: target.O3}, {Optimize: target.O0}} {
			p := randomProgram(seed)
			units := plan.Units(&p.Graph, request)
			if again := plan.Units(&randomProgram(seed).Graph, request); describe(again) != describe(units) {
				t.Fatalf("seed %d, %+v: two plans differ:\n%s\n\n%s", seed, request, describe(units), describe(again))
			}
			for _, d := range p.Live {
				if fault := faultOf(d, units, request.Optimize == target.O0); fault != "" {
					t.Fatalf("seed %d, %+v: %s %s in\n%s", seed, request, d, fault, describe(units))
				}
			}
		}
	}
}

func faultOf(d *resolve.Definition, units []*plan.Unit, exportsAll bool) string {
	count, usedElsewhere := map[plan.Role]int{}, false
	for _, unit := range units {
		count[unit.Roles[d]]++
		uses := slices.ContainsFunc(unit.Definitions, func(user *resolve.Definition) bool { return slices.Contains(user.Uses, d) })
		usedElsewhere = usedElsewhere || unit.Roles[d] == plan.Copied || unit.Roles[d] == plan.Declared && uses
	}
	switch {
	case count[plan.Private]+count[plan.Exported] != 1:
		return "has not exactly one owner"
	case (usedElsewhere || d.Root || exportsAll) != (count[plan.Exported] == 1):
		return "is exported needlessly, or is needed and private"
	case d.Kind == input.Variable && !d.Constant && count[plan.Copied] > 0:
		return "can be written, and is copied"
	}
	return ""
}

func TestPasses(t *testing.T) {
	for _, c := range []struct {
		optLevel plan.OptLevel
		level    target.Level
		llvm     int
		want     string // the start of the pipeline
	}{
		{plan.InlineOnly, target.O3, 22, "cgscc(inline),"},
		{plan.InlineAndTidy, target.O3, 22, "nvvm-reflect,cgscc(inline),"},
		{plan.InlineAndTidy, target.O3, 19, "default<O3>"}, // its passes have other names
		{plan.InlineAndTidy, target.Os, 22, "default<Os>"},
		{plan.Optimise, target.O1, 22, "default<O1>"},
		{plan.Optimise, target.Oz, 23, "default<O2>"}, // it has no pipeline for size
		{plan.ThreadAndTidy, target.O3, 22, "nvvm-reflect,cgscc(inline),"},
		{plan.ThreadAndOptimise, target.O3, 22, "default<O3>"},
	} {
		got := plan.PassesFor(c.optLevel, c.level, c.llvm)
		if !strings.HasPrefix(got.Pipeline, c.want) || (got.Generic != "") != (c.optLevel == plan.ThreadAndOptimise || c.optLevel == plan.ThreadAndTidy) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	if got := plan.PassesFor(plan.CompileOnly, target.O3, 22); got != (plan.Passes{CodeGenLevel: 2}) {
		t.Errorf("code that is optimised already gets %+v", got)
	}
	if got := plan.PassesFor(plan.CompileOnly, target.O0, 22); got != (plan.Passes{}) {
		t.Errorf("-O0 gets %+v", got)
	}
}
