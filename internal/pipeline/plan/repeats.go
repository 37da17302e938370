package plan

import (
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/support/graph"
)

// Sizes, in instructions.
const (
	// mostRepeated is what a function that is no kernel may gain from further copies of one callee.
	mostRepeated = 400
	// longMaths is many times what a call costs.
	longMaths = 150
)

// isWasteful reports whether inlining a callee would only make more code. For a GPU, LLVM inlines
// eleven times as much as for a CPU, and ptxas's time grows faster than a function does.
func (t *policy) isWasteful(d, callee *resolve.Definition) bool {
	// In a kernel, or in what may be inlined into one, inlining also tells which memory a pointer leads to.
	sites, staysApart := d.Sites[callee], d.Kind != input.Kernel && d.Size > tooLargeToInline
	switch {
	case !t.optimised[d.Module] || !t.optimised[callee.Module]:
		return false // their sizes say little
	case !callee.Loops && !callee.Cold:
		return false // the call may be much of its cost
	case callee.OnlyFloats && callee.Size > longMaths:
		return true // it has no pointer to place and no count to learn, and its loops would be unrolled past what the instruction cache holds
	case t.allocates[callee]:
		return sites > 1 || staysApart // the driver's heap costs far more than a call
	}
	return (staysApart || d.Kind != input.Kernel && t.allocates[d]) && (sites-1)*callee.Size > mostRepeated
}

// findAllocators returns the functions that call the driver's malloc or free, directly or not.
func findAllocators(g *resolve.Graph) map[*resolve.Definition]bool {
	var work []*resolve.Definition
	for _, d := range g.Externs {
		if d.Name == "malloc" || d.Name == "free" {
			work = append(work, d)
		}
	}
	if work == nil {
		return nil
	}
	return graph.LeadTo(work, g.Live, func(d *resolve.Definition) []*resolve.Definition { return d.Calls })
}
