package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// DeepCalls is needed since ptxas's time grows with the square of a chain of calls. The ABI would cure that, but each frame then goes to memory.
var DeepCalls = &pass.Pass{
	Name: "deep-calls", Kind: pass.Optimize,
	Summary: "inlines a small function with one caller, whatever it asks, if it is more than 32 calls deep",
	Example: pass.Example{Before: "call f33", After: "add.s64"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.Resolved, Graph: inlineDeepCalls}},
}

func inlineDeepCalls(g pass.Graph) error {
	const (
		deepest = 32
		small   = 64 // instructions
		// LLVM's time grows with the square of what it inlines, so one call in so many stays.
		stride = 64
	)
	if g.DebugInfo == llvmir.FullDebug {
		return nil
	}
	var deep []*resolve.Definition
	depth := make(map[*resolve.Definition]int, len(g.Live))
	for _, d := range g.Live {
		if depth[d] = depth[d.Parent] + 1; depth[d] > deepest+1 && d.Kind == input.Function && !d.Root && !d.Taken && !d.UsedByName {
			deep = append(deep, d)
		}
	}
	if deep == nil {
		return nil
	}
	sites := map[*resolve.Definition]int{}
	for _, d := range g.Live {
		if code := g.Code(d); code != nil {
			for _, ref := range code.Globals {
				sites[g.Bound(resolve.Place{Module: d.Module, Index: ref.Global})] += ref.Sites
			}
		}
	}
	for _, d := range deep {
		if code := g.Code(d); code != nil && sites[d] == 1 && depth[d]%stride != 0 && code.Size <= small && d.Module.Bitcode.Has(d.Source, llvmir.NoInline) {
			code.ForceInline()
		}
	}
	return nil
}
