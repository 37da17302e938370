package assemble

import (
	"context"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// Inlining can raise a kernel's registers, and a block's threads share 65,536. A kernel that has no launch
// bounds may be launched with any size that the objects' own machine code allowed, and must not start to fail.

// The registers that a thread can have in a block of 1,024, and of 512.
var blockLimits = [...]int{64, 128}

// keepBlockSizes assembles again if a kernel has just outgrown such a block, with a limit for it. If that fails, the first cubin stands.
func (a *assembler) keepBlockSizes(ctx context.Context, cubin []byte) ([]byte, error) {
	m := a.code.Module
	if a.Whole == nil || m == nil || m.Debug || !a.settlesStacks() || a.limitsRegisters(a.Whole.PtxasOptions) {
		return cubin, nil
	}
	counts, limited := object.CubinRegisters(cubin), false
	for _, kernel := range a.code.Calls().Kernels {
		now := counts[kernel.Name]
		if now <= blockLimits[0] || slices.ContainsFunc(kernel.Directives, setsBounds) {
			continue
		}
		before := a.Whole.RegistersApart(kernel.Name)
		i := slices.IndexFunc(blockLimits[:], func(limit int) bool {
			return before > 0 && before <= limit && now > limit && a.isOurDoing(kernel, now, limit)
		})
		if i >= 0 {
			a.log.Say(fmt.Sprintf("%s: holding %s to %d registers, since it had %d before inlining and %d after", a.Arch, a.ByOutput(kernel.Name), blockLimits[i], before, now))
			kernel.LimitRegisters(blockLimits[i])
			limited = true
		}
	}
	if !limited {
		return cubin, nil
	}
	if err := m.Commit(1); err != nil {
		return nil, err
	}
	again := *a
	again.printed, again.linked, again.openUnits = "", false, nil
	held, err := again.run(ctx, a.MachineModules())
	if err != nil && ctx.Err() == nil && !tool.IsMachineFault(err) { // as when it calls machine code that needs more
		return cubin, nil
	}
	*a = again
	return held, err
}

func setsBounds(d ptxir.FunctionDirective) bool {
	return d.Name == ".maxntid" || d.Name == ".reqntid" || d.Name == ".maxnreg"
}

// isOurDoing reports false if the kernel would be over the limit in one file too, which is what --whole-program asks for.
// nvcc does not inline virtual functions, and may come within a limit that we miss by a quarter.
func (a *assembler) isOurDoing(kernel *ptxir.Symbol, registers, limit int) bool {
	if !a.Whole.IsAsked || registers <= limit+limit/4 {
		return true
	}
	for s := range a.code.Module.Reach(map[*ptxir.Symbol]bool{}, nil, kernel) {
		if s.Devirtualized || s.CallsIndirectly() {
			return true
		}
	}
	return false
}
