package plan

import (
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// LLVM optimises a function again each time that it inlines it, so its time grows with the square of a chain's
// length. Each kernel that enters a chain has a copy of the rest, too. These limits are beyond what layers of abstraction come to.
const (
	longestChain = 64
	// mostShared counts only the functions that have other callers.
	mostShared = 16
	// longestInOneUnit is for a program that LLVM sees whole, and so judges for itself.
	longestInOneUnit = 512
)

// breakChains hides a callee from its caller's unit wherever a chain of inlined functions reaches a limit.
func (t *policy) breakChains(defs []*resolve.Definition) {
	t.limitChains(defs, longestChain, mostShared, func(_, _ *resolve.Definition) {})
}

// keepChainsShort is for a program in one unit, where no callee can be hidden.
// It reports whether any was too long.
func (t *policy) keepChainsShort(defs []*resolve.Definition) (broke bool) {
	t.limitChains(defs, longestInOneUnit, math.MaxInt, func(d, callee *resolve.Definition) { t.kept[d], broke = append(t.kept[d], callee), true })
	return broke
}

// limitChains counts from the far end of each chain, and reports each call that it leaves.
func (t *policy) limitChains(defs []*resolve.Definition, longest, shared int, leave func(d, callee *resolve.Definition)) {
	type height struct{ all, shared int }
	callers, heights := map[*resolve.Definition]int{}, map[*resolve.Definition]height{}
	for _, d := range defs {
		for _, callee := range t.inlined(d) {
			callers[callee]++
		}
	}
	var heightOf func(d *resolve.Definition) height
	heightOf = func(d *resolve.Definition) height {
		h, known := heights[d]
		if known || len(t.inlined(d)) == 0 {
			return h
		}
		heights[d] = h // in case it recurses
		t.inlines[d] = slices.DeleteFunc(t.inlined(d), func(callee *resolve.Definition) bool {
			below := heightOf(callee)
			if below.all++; callers[callee] > 1 {
				below.shared++
			}
			if below.all > longest || below.shared > shared {
				leave(d, callee)
				return true
			}
			h = height{max(h.all, below.all), max(h.shared, below.shared)}
			return false
		})
		heights[d] = h
		return h
	}
	for _, d := range defs {
		heightOf(d)
	}
}
