package link

import (
	"slices"
	"strings"
)

// A treatment is how much the optimiser does to a function.
type treatment uint8

const (
	settled    treatment = iota // nothing: rustc has done all there is to do
	inlineOnly                  // it inlines small functions of Rust's run-time library
	fresh                       // its whole pipeline
	threaded                    // that, after jump threading
)

func (t treatment) String() string {
	return [...]string{"already optimised", "to inline into", "to optimise", "to thread and optimise"}[t]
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
		// Rust's library is optimised, even where the few functions in use do not show it.
		t.optimised[m] = t.optimised[m] || m.isStandardLibrary()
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

// smallLibraryFunction is the most instructions of a function in core or alloc
// that is worth inlining. Those that matter to speed are generic or #[inline],
// and are in their caller's module already.
const smallLibraryFunction = 24

// inlined returns the functions that the optimiser may inline into d.
func (t *triage) inlined(d *definition) []*definition {
	callees, ok := t.inlines[d]
	if ok || t.Optimize == O0 {
		return callees
	}
	for _, callee := range d.calls {
		switch m := callee.module; {
		case m == nil || !m.isIR() || callee == d || callee.symbol().kind != function:
		case m.helper != nil:
			callees = append(callees, callee)
		case t.optimised[d.module] && (m == d.module || !t.hot[d]): // rustc has decided against it, or it does not matter
		case m.isStandardLibrary() && !m.isBuiltins() && callee.size() > smallLibraryFunction:
		case callee.root && callee.symbol().binding == weak, m.bitcode.NoInline(callee.index):
		default:
			callees = append(callees, callee)
		}
	}
	t.inlines[d] = callees
	return callees
}

func (t *triage) treatment(d *definition) treatment {
	switch inlined := t.inlined(d); {
	case t.Optimize == O0 || d.code == nil || d.symbol().kind == variable:
		return settled
	case d.symbol().kind == kernel && d.code.IndexedLocals:
		return threaded
	case !t.optimised[d.module] || slices.ContainsFunc(inlined, func(callee *definition) bool { return !callee.isRuntime() }):
		return fresh
	case len(inlined) > 0:
		return inlineOnly
	}
	return settled
}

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
	visible := slices.Clone(t.inlined(d))
	for _, target := range d.uses {
		if m := target.module; how != inlineOnly && m != nil && m.bitcode != nil && (!target.root || target.symbol().binding != weak) &&
			(target.global().Constant || target.taken && t.hot[target] && target.symbol().kind == function && !m.isStandardLibrary()) {
			visible = append(visible, target)
		}
	}
	return visible
}
