package workaround

import "github.com/ptxlink/ptxlink/internal/passes/pass"

// FloatAtomic is needed since atom.add.f32 flushes denormals in global memory, as atomicAdd does, so LLVM 23 makes a loop in its place.
var FloatAtomic = &pass.Pass{
	Name: "float-atomic", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 23, Last: 23},
	Summary: "keeps an atomic sum of floats one instruction",
	Example: pass.Example{Before: "loop { atom.cas }", After: "atom.add.f32"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Option: "-nvptx-allow-ftz-atomics"}},
}
