package plan

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A policy decides where the optimiser's time pays.
type policy struct {
	Request
	*resolve.Graph
	optimised map[*input.Module]bool
	hot       map[*resolve.Definition]bool
	inlines   map[*resolve.Definition][]*resolve.Definition // see inlined
	allocates map[*resolve.Definition]bool
	kept      map[*resolve.Definition][]*resolve.Definition // see Unit.KeptCalls
}

func newPolicy(graph *resolve.Graph, defs []*resolve.Definition, request Request) *policy {
	t := &policy{
		Request: request, Graph: graph,
		optimised: map[*input.Module]bool{}, hot: graph.Hot(), inlines: map[*resolve.Definition][]*resolve.Definition{},
		allocates: findAllocators(graph), kept: map[*resolve.Definition][]*resolve.Definition{},
	}
	for _, d := range defs {
		t.optimised[d.Module] = t.optimised[d.Module] || d.Optimised
	}
	for _, m := range graph.Linked {
		// Rust's library and libdevice are optimised, even where the few functions in use do not show it.
		t.optimised[m] = t.optimised[m] || m.IsStandardLibrary() || m.IsLibdevice()
	}
	return t
}

// An OptLevel is how much the optimiser does to a function.
type OptLevel uint8

// The levels, from the cheapest to the dearest.
const (
	CompileOnly       OptLevel = iota // nothing: rustc has done all there is to do
	InlineOnly                        // it inlines small functions of Rust's run-time library
	InlineAndTidy                     // it inlines optimised code, and tidies the result
	ThreadAndTidy                     // that, after jump threading
	Optimise                          // its whole pipeline
	ThreadAndOptimise                 // that, after jump threading
)

func (t OptLevel) String() string {
	return [...]string{"already optimised", "to inline into", "to inline into and rework", "to thread and rework", "to optimise", "to thread and optimise"}[t]
}

// Sizes of functions, in instructions.
const (
	// trivial is a shim's, which has nothing to optimise.
	trivial = 8
	// smallLibraryFunction is the most that is worth inlining from core or alloc.
	smallLibraryFunction = 24
	// tooLargeToInline is about where LLVM stops inlining optimised code for NVPTX.
	tooLargeToInline = 600
)

// inlined returns the functions that the optimiser may inline into d.
func (t *policy) inlined(d *resolve.Definition) []*resolve.Definition {
	callees, ok := t.inlines[d]
	if !ok && t.Optimize != target.O0 {
		callees = slices.DeleteFunc(slices.Clone(d.Calls), func(callee *resolve.Definition) bool { return !t.mayInline(d, callee) })
		t.inlines[d] = callees
	}
	return callees
}

// mayInline reports whether to show the optimiser a function that d calls.
// Each one shown costs the time to optimise it again.
func (t *policy) mayInline(d, callee *resolve.Definition) bool {
	switch m := callee.Module; {
	case m == nil || !m.IsIR() || callee == d || callee.Kind != input.Function:
		return false // LLVM has no body for it, or inlining would never end
	case m.Helper != nil || callee.MustInline || m.IsLibdevice() && !callee.NoInline:
		return true // it stands for one operation, and folds once its arguments are known
	case t.isWasteful(d, callee):
		t.kept[d] = append(t.kept[d], callee)
		return false
	case t.optimised[d.Module] && m == d.Module:
		return false // rustc saw both, and decided against it
	case t.optimised[d.Module] && !t.hot[d]:
		return false // only a panic or core::fmt gets here, so its speed does not matter
	case m.IsStandardLibrary() && !m.IsBuiltins() && callee.Size > smallLibraryFunction && !mayFold(d, callee):
		return false // what matters to speed there is generic or #[inline], and so is in its caller's module already
	case t.optimised[m] && callee.Size > tooLargeToInline:
		return false // it will not shrink, so LLVM would refuse
	case isReplaceable(callee):
		return false // a later link may give it another body
	}
	return !callee.NoInline // unless its author has said no
}

// isReplaceable reports whether d stays weak in the output.
func isReplaceable(d *resolve.Definition) bool { return d.Root && d.Symbol().Binding == input.Weak }

// mayFold reports whether d passes a library function constant data, such as a
// string to search for, that inlining could fold. core::fmt gets constants from
// every caller, and only interprets them.
func mayFold(d, callee *resolve.Definition) bool {
	return !strings.Contains(callee.Name, "3fmt") && slices.Contains(d.PassesConstantTo, callee)
}

func (t *policy) levelOf(d *resolve.Definition) OptLevel {
	switch inlined := t.inlined(d); {
	case t.Optimize == target.O0 && d.AsksArch:
		return Optimise // which at this level only drops the code for other architectures; see Unit.Passes
	case t.Optimize == target.O0 || d.Module.Bitcode == nil || d.Kind == input.Variable:
		return CompileOnly // no optimisation is wanted, or there is no code of a compiler's to optimise
	case d.Kind == input.Kernel && d.IndexedLocals:
		return ThreadAndOptimise // the array leaves local memory only if its loops unroll; see PassesFor
	case t.isUnoptimised(d):
		return Optimise // its front end left that to the link
	case d.Kind == input.Kernel && d.BranchesOnPhi:
		return ThreadAndTidy // a loop over a..=b, among others, has no trip count as rustc leaves it
	case slices.ContainsFunc(inlined, func(callee *resolve.Definition) bool { return !isRuntime(callee) || mayFold(d, callee) }):
		return InlineAndTidy // a callee's code can fold with its arguments, and open up the loops around it
	case d.Expanded:
		return InlineAndTidy // so can what a pass has put in place of a call
	case len(inlined) > 0:
		return InlineOnly // plumbing saves a call, and no more
	}
	return CompileOnly // rustc has done all there is to do
}

// isUnoptimised reports whether d is a function that no optimiser is known to have seen.
func (t *policy) isUnoptimised(d *resolve.Definition) bool {
	return !t.optimised[d.Module] && d.Size > trivial
}

// isRuntime reports whether d is plumbing, which tells its caller nothing new
// once inlined: core, alloc, the allocator's shims, or memcmp.
func isRuntime(d *resolve.Definition) bool {
	if d.Module.IsBuiltins() {
		return d.Name == "memcmp" || d.Name == "bcmp"
	}
	return d.Module.IsStandardLibrary() || strings.Contains(d.Name, "__rust_")
}

// visibleFrom returns the definitions that the optimiser should see along with
// d: what it may inline, constants that it may fold, and the functions behind
// pointers that inlining may make plain calls of.
func (t *policy) visibleFrom(d *resolve.Definition, how OptLevel) []*resolve.Definition {
	visible, folds := slices.Clone(t.inlined(d)), how >= InlineAndTidy || d.Reflects // the question is a string, and LLVM crashes if it cannot see it
	for _, used := range d.Uses {
		switch m := used.Module; {
		case !t.compiles(used) || m.Bitcode == nil || isReplaceable(used):
			// LLVM has no body for it, or a later link may give it another.
		case used.Constant && folds && !used.IsLocation:
			visible = append(visible, used) // loads from it become its values
		case how >= InlineAndTidy && used.Taken && t.hot[used] && used.Kind == input.Function && !m.IsStandardLibrary():
			visible = append(visible, used) // a call through the pointer may become a plain one
		}
	}
	return visible
}
