package plan

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// LLVM optimises a function again each time that it inlines it, so its time grows with the square of a chain's
// length. Each kernel that enters a chain has a copy of the rest, too. These limits are beyond what layers of abstraction come to.
const (
	longestChain = 64
	// mostShared counts only the functions that have other callers.
	mostShared = 16
)

// breakChains leaves a call wherever a chain of inlined functions reaches a limit, counting from its far end.
func (t *policy) breakChains(defs []*resolve.Definition) {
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
			if below.all > longestChain || below.shared > mostShared {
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
