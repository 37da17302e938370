package assemble

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/stack"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// settlesStacks reports whether the cubin is one that the driver will load. PTX has its stack in its kernels' frames.
func (a *assembler) settlesStacks() bool {
	return a.Emit.IsMachineCodeFor(a.Arch) && !a.Relocatable && !a.Runner.DryRun
}

// needsFrames reports whether a whole program has a kernel whose stack ptxas cannot work out.
func (a *assembler) needsFrames(symbols []*ptxir.Symbol) bool {
	return a.settlesStacks() && slices.ContainsFunc(symbols, func(s *ptxir.Symbol) bool {
		_, open := a.code.Stacks()[s.Name]
		return open
	})
}

// frameFlags has ptxas print the frames of such a program's functions, which its cubin does not hold.
func (a *assembler) frameFlags(symbols []*ptxir.Symbol) []string {
	if !a.Report && a.needsFrames(symbols) {
		return []string{"-v"}
	}
	return nil
}

// settleStacks has each kernel of a cubin ask for the stack that it needs, and returns the sizes that it has set.
//
// Where a kernel may recurse or calls through a pointer, ptxas counts only the frames that it is sure of. nvlink
// counts none, not even the kernel's own, and the driver then gives it the default however large that frame is.
func (a *assembler) settleStacks(data []byte, usage map[string]cuda.Usage) (map[string]int64, error) {
	if !a.settlesStacks() || !a.linked && (a.code.Module == nil || len(a.code.Stacks()) == 0) {
		return nil, nil
	}
	cubin, err := stack.ParseCubin(data)
	if err != nil {
		return nil, err
	}
	var graph *stack.Graph
	printedFrame := func(s *ptxir.Symbol) int64 { return int64(usage[s.Name].Frame) }
	if !a.linked {
		graph = stack.FromPTX(a.code.Calls(), printedFrame)
	} else if graph = cubin.Graph(a.code.Module); len(a.openUnits) > 0 {
		graph.AddCopies(a.code.Calls(), a.openUnits, printedFrame)
	}
	needs := graph.Needs(a.StackLimits(a.Stack))
	if err := a.CheckStacks(needs); err != nil {
		return nil, err
	}
	return cubin.Give(needs), nil
}

// doubtsStack reports whether a tool's warning is of a stack that ptxlink has seen to.
func doubtsStack(line string) bool {
	return strings.Contains(line, "Stack size for entry function") && strings.Contains(line, "cannot be statically determined")
}
