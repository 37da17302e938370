package workaround

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// FrameAddress is needed since ptxas may keep a frame's address in a uniform register if it is taken after a branch.
// In a function that aligns its own stack, it then never sets that register. Compilers take the address first of all,
// but inlining and the other workarounds put branches before it.
var FrameAddress = &pass.Pass{
	Name: "frame-address", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "takes the address of a function's frame before any branch",
	Example: pass.Example{Before: "bra; mov __local_depot", After: "mov __local_depot; bra"},
	When:    ptxasOptimises,
	Steps:   []pass.Step{{Stage: pass.Final, Function: hoistFrames, AnyCompiler: true}},
}

func hoistFrames(f pass.Function) {
	if f.Kind == ptxir.Kernel {
		return
	}
	body := f.Body()
	entry, addresses := &ptxir.Builder{Body: body}, map[*ptxir.Local]ptxir.Operand{}
	body.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		o := in.Operands
		if in.Op.Name != "mov" || len(o) != 2 || o[0].Bits() != 64 || o[1].Local == nil || o[1].Local.Space != ptxir.LocalSpace || o[1].Value != 0 {
			return
		}
		if _, ok := addresses[o[1].Local]; !ok {
			entry.Add(ptxir.Declare(o[1].Local))
			addresses[o[1].Local] = entry.Compute(ptxir.B64, "mov.b64", o[1])
		}
		w.Emit(in.Op.Text, o[0], addresses[o[1].Local])
	})
	if len(addresses) > 0 {
		body.Set(slices.DeleteFunc(body.Statements, func(in *ptxir.Statement) bool {
			_, moved := addresses[in.Local]
			return in.Kind == ptxir.Declaration && moved
		}))
		body.AtEntry(entry.Code)
	}
}
