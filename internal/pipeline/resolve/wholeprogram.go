package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// A WholeProgram holds all that is decided about making separately compiled files one: which sources are linked from
// their PTX, how ptxas is to assemble that, and which calls may be inlined. Later steps ask it, and never see the flag.
// A link without --whole-program has one too, if Rust or other bitcode calls PTX or is called by it.
type WholeProgram struct {
	// PtxasOptions are those that the merged PTX was compiled with, and HasLines is set if any has -lineinfo.
	PtxasOptions []string
	HasLines     bool
	// IsAsked is set by the flag. Without it, only the calls between the languages are inlined.
	IsAsked bool

	graph   *Graph
	isFinal bool // no later link can replace a weak definition
	// These hold the names of the sources that came from each compiler. PTX in a fatbin has lost the comment that would say.
	fromRust, fromNVCC map[string]bool
	// unmerged says why each module of machine code is linked as it is.
	unmerged map[*input.Module]hindrance
	// registers returns those of each function in the machine code that a module's source has, merged or not.
	registers map[*input.Module]func() map[string]int
}

// Why a call stays, for reasons that several rules have.
const (
	markedNoInline = "it is marked not to be inlined"
	leftByCompiler = "its compiler chose not to inline it"
)

// Refusals returns a function that says why the linked PTX is to keep one function's calls of another, or returns "".
func (w *WholeProgram) Refusals() func(caller, callee *ptxir.Symbol) string {
	if w == nil {
		return nil
	}
	definitions, calledAtHome := map[string]*Definition{}, map[*ptxir.Symbol]bool{}
	for _, d := range w.graph.Live {
		if d.Kind == input.Function && (d.Module.IsIR() || d.Module.PTX != nil && d.Symbol().Binding != input.Local) {
			definitions[d.Output] = d
		}
	}
	for _, m := range w.graph.Linked {
		if m.PTX == nil {
			continue
		}
		for _, s := range m.PTX.Symbols {
			for name, called := range s.Uses() {
				if called {
					calledAtHome[m.PTX.Lookup(name)] = true
				}
			}
		}
	}
	isRust := func(s *ptxir.Symbol) bool { return s.FromLLVM || w.fromRust[s.Origin] }
	return func(caller, callee *ptxir.Symbol) string {
		// A thunk between the languages has an Original.
		switch d := definitions[cmp.Or(callee.Original, callee.Name)]; {
		case !w.IsAsked && !isRust(caller) && !isRust(callee):
			return "calls within C++ are inlined only with --whole-program"
		case d == nil && caller.Original != "":
			return ""
		case d != nil && d.NoInline:
			return markedNoInline
		case d == nil, caller.FromLLVM && callee.FromLLVM && caller.Original == "" && callee.Original == "":
			return leftByCompiler
		case !w.isFinal && d.Symbol().Binding == input.Weak:
			return "it is weak, and a later link may replace it"
		case d.Module.PTX != nil && d.Module.PTX.Debug, d.Module.IsIR() && w.graph.DebugInfo == llvmir.FullDebug:
			return "it is compiled for a debugger"
		case d.Module.PTX != nil && calledAtHome[d.Module.PTX.Symbols[d.Index]]:
			return w.meaningOfCallAtHome(d.Module.PTX, caller, callee)
		}
		return ""
	}
}

// meaningOfCallAtHome judges a function that its own file calls. PTX does not record __noinline__, but such a call shows it.
func (w *WholeProgram) meaningOfCallAtHome(home *ptxir.Module, caller, callee *ptxir.Symbol) string {
	// LLVM leaves a function of this many instructions for its size, not knowing that it may have only one caller.
	const large = 400
	switch {
	case w.fromNVCC[callee.Origin] || strings.Contains(home.Producer, "NVVM"): // nvcc inlines all else, however large
		return markedNoInline
	case caller.Origin == callee.Origin && callee.Instructions < large:
		return leftByCompiler
	}
	return ""
}

// HasAllTargets reports whether --whole-program has the code of every function that a pointer may lead to. cudadevrt hands out none.
func (w *WholeProgram) HasAllTargets() bool {
	return w != nil && w.IsAsked && w.isFinal && !slices.ContainsFunc(w.graph.MachineModules(), func(m *input.Module) bool { return m != w.graph.Runtime })
}

// GainsNothing reports whether a kernel of a C++ object has no call, and had none. Its object's machine code is then as good as any.
func (w *WholeProgram) GainsNothing(kernel *ptxir.Symbol) bool {
	return w != nil && !kernel.FromLLVM && !w.fromRust[kernel.Origin] && !kernel.Inlined && kernel.Effects&ptxir.Calls == 0 && w.RegistersApart(kernel.Name) > 0
}

// RegistersApart returns at least how many a kernel would have if its objects were linked as they are, or 0 if its own has no machine code.
func (w *WholeProgram) RegistersApart(kernel string) (most int) {
	of := func(d *Definition) int {
		if counts := w.registers[d.Module]; counts != nil {
			return counts()[d.Name]
		}
		return 0
	}
	work := []*Definition{w.graph.ByOutput(kernel)}
	if of(work[0]) == 0 {
		return 0
	}
	for seen := map[*Definition]bool{}; len(work) > 0; work = work[1:] {
		if d := work[0]; !seen[d] && (d.Kind == input.Function || len(seen) == 0) {
			seen[d], most, work = true, max(most, of(d)), append(work, d.Uses...)
		}
	}
	return most
}

// IsNVIDIAs reports whether a module is of one of the toolkit's libraries, which are always linked as they are.
func (w *WholeProgram) IsNVIDIAs(m *input.Module) bool {
	return m == w.graph.Runtime || w.unmerged[m] == ofNVIDIA
}

// WhyMachineCode says why a module of machine code was not linked from PTX, as in "has no PTX for compute_90".
func (w *WholeProgram) WhyMachineCode(m *input.Module) string {
	if w.IsNVIDIAs(m) {
		return ofNVIDIA.why
	}
	return cmp.Or(w.unmerged[m].why, "is machine code")
}
