package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/stack"
)

// WeakKernel is needed since ptxas may find late that all calls of a function are dead. From sm_90 it then crashes, if the function
// follows the ABI: it recurses or has its address taken, or one that does calls it. If the kernel has no parameters, ptxas makes
// a cubin that cannot be launched instead. It does neither for a weak kernel, whose machine code is otherwise the same.
var WeakKernel = &pass.Pass{
	Name: "weak-kernel", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "makes a kernel weak if it can reach recursion or a function pointer",
	Example: pass.Example{Before: ".visible .entry k", After: ".weak .entry k"},
	When:    ptxasOptimises,
	Steps:   []pass.Step{{Stage: pass.Complete, Module: weakenKernels}},
}

func weakenKernels(m *pass.Module) {
	if !stack.MayBeOpen(m.Module) {
		return
	}
	reaches := reachABI(m.Calls())
	isWanted := func(s *ptxir.Symbol) bool {
		return reaches[s] && s.Kind == ptxir.Kernel && s.Linkage == ptxir.Visible && !m.Overridden()[s.Name]
	}
	_ = m.Each(m.Threads, isWanted, func(kernel *ptxir.Symbol) error {
		kernel.Weaken(m.Target.Ptxas == 0) // only PTX in the output can be linked again
		return nil
	})
}

// reachABI returns the functions that follow the ABI or call through a pointer, and all that lead to those.
func reachABI(g *ptxir.CallGraph) map[*ptxir.Symbol]bool {
	recursive := g.Recursive()
	return g.LeadTo(func(s *ptxir.Symbol) bool { return recursive[s] || s.CallsIndirectly() || len(g.Takers[s]) > 0 })
}
