package link

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
)

// A treatment is how much the optimiser does to a function.
type treatment uint8

const (
	settled    treatment = iota // nothing: rustc has done all there is to do
	inlineOnly                  // it inlines small functions of Rust's run-time library
	rework                      // it inlines optimised code, and tidies the result
	fresh                       // its whole pipeline
	threaded                    // that, after jump threading
)

func (t treatment) String() string {
	return [...]string{"already optimised", "to inline into", "to inline into and rework", "to optimise", "to thread and optimise"}[t]
}

// A triage decides where the optimiser's time pays.
type triage struct {
	*program
	optimised map[*module]bool
	hot       map[*definition]bool
	inlines   map[*definition][]*definition // see inlined
}

func (p *program) newTriage(defs []*definition) *triage {
	t := &triage{program: p, optimised: map[*module]bool{}, hot: map[*definition]bool{}, inlines: map[*definition][]*definition{}}
	for _, d := range defs {
		if d.code != nil && d.code.TailCalls && d.module.bitcode.FromRust() {
			t.optimised[d.module] = true
		}
	}
	for _, m := range p.linked {
		// Rust's library and libdevice are optimised, even where the few functions in use do not show it.
		t.optimised[m] = t.optimised[m] || m.isStandardLibrary() || m.isLibdevice()
	}
	t.markHot(defs)
	return t
}

// markHot finds the code whose speed matters: what the roots call, short of a
// panic. A function whose address is taken counts only if such code calls
// through a pointer. Otherwise it is a callback of core::fmt's, or the host's.
func (t *triage) markHot(defs []*definition) {
	var hot []*definition
	mark := func(d *definition) {
		if !t.hot[d] {
			t.hot[d], hot = true, append(hot, d)
		}
	}
	for _, d := range defs {
		if d.root || d.foreign {
			mark(d)
		}
	}
	callsPointer := false
	for i := 0; i < len(hot); i++ { //nolint:intrange // hot grows
		d := hot[i]
		for _, callee := range d.calls {
			mark(callee)
		}
		if callsPointer || d.code == nil || !d.code.CallsPointer || d.module.isStandardLibrary() {
			continue
		}
		callsPointer = true
		for _, d := range defs {
			if d.taken {
				mark(d)
			}
		}
	}
}

// Sizes of functions, in instructions.
const (
	// trivial is a shim's, which has nothing to optimise.
	trivial = 8
	// smallLibraryFunction is the most that is worth inlining from core or alloc.
	// What matters to speed there is generic or #[inline], and so is in its caller's module already.
	smallLibraryFunction = 24
	// tooLargeToInline is about where LLVM stops inlining optimised code for NVPTX.
	tooLargeToInline = 600
)

// inlined returns the functions that the optimiser may inline into d.
func (t *triage) inlined(d *definition) []*definition {
	callees, ok := t.inlines[d]
	if ok || t.Optimize == O0 {
		return callees
	}
	for _, callee := range d.calls {
		switch m := callee.module; {
		case m == nil || !m.isIR() || callee == d || callee.kind != function:
		case m.helper != nil || m.isLibdevice() && !m.bitcode.Has(callee.source, ir.NoInline):
			callees = append(callees, callee)
		case t.optimised[d.module] && (m == d.module || !t.hot[d]): // rustc has decided against it, or it does not matter
		case m.isStandardLibrary() && !m.isBuiltins() && callee.size() > smallLibraryFunction && !t.mayFold(d, callee):
		case t.optimised[m] && callee.size() > tooLargeToInline:
		case callee.root && callee.symbol().binding == weak, m.bitcode.Has(callee.source, ir.NoInline):
		default:
			callees = append(callees, callee)
		}
	}
	t.inlines[d] = callees
	return callees
}

// mayFold reports whether d passes a library function constant data, such as a
// string to search for, that inlining could fold. core::fmt gets constants from
// every caller, and only interprets them.
func (t *triage) mayFold(d, callee *definition) bool {
	return d.code != nil && !strings.Contains(callee.name, "3fmt") && slices.ContainsFunc(d.code.Globals, func(ref ir.Reference) bool {
		return ref.WithConstant && t.targets[place{d.module, ref.Global}] == callee
	})
}

func (t *triage) treatment(d *definition) treatment {
	switch inlined := t.inlined(d); {
	case t.Optimize == O0 || d.code == nil || d.kind == variable:
		return settled
	case d.kind == kernel && d.code.IndexedLocals:
		return threaded
	case t.isRaw(d):
		return fresh
	case slices.ContainsFunc(inlined, func(callee *definition) bool { return !callee.isRuntime() || t.mayFold(d, callee) }):
		return rework
	case len(inlined) > 0:
		return inlineOnly
	}
	return settled
}

// isRaw reports whether d is a function that no optimiser is known to have seen.
func (t *triage) isRaw(d *definition) bool { return !t.optimised[d.module] && d.size() > trivial }

// isRuntime reports whether d is plumbing, which tells its caller nothing new
// once inlined: core, alloc, the allocator's shims, or memcmp.
func (d *definition) isRuntime() bool {
	if d.module.isBuiltins() {
		return d.name == "memcmp" || d.name == "bcmp"
	}
	return d.module.isStandardLibrary() || strings.Contains(d.name, "__rust_")
}

// visibleFrom returns the definitions that the optimiser should see along with
// d: what it may inline, constants that it may fold, and the functions behind
// pointers that inlining may make plain calls of.
func (t *triage) visibleFrom(d *definition, how treatment) []*definition {
	visible, folds := slices.Clone(t.inlined(d)), how >= rework || d.reflects()
	for _, target := range d.uses {
		switch m := target.module; {
		case m == nil || m.bitcode == nil || target.root && target.symbol().binding == weak:
		case target.global().Constant && folds,
			how >= rework && target.taken && t.hot[target] && target.kind == function && !m.isStandardLibrary():
			visible = append(visible, target)
		}
	}
	return visible
}

// reflects reports whether d asks LLVM about the target. The question is a
// string, and LLVM crashes if it cannot see it, optimising or not.
func (d *definition) reflects() bool {
	return d.code != nil && slices.ContainsFunc(d.code.Globals, func(ref ir.Reference) bool {
		return repair.Reflects(d.module.symbols[ref.Global].name)
	})
}
