package lower

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// CompilerFence is needed since LLVM aborts on one.
var CompilerFence = &pass.Pass{
	Name: "compiler-fence", Kind: pass.Lower,
	Summary: "keeps accesses in order across a fence that binds only the compiler",
	Example: pass.Example{Before: `fence syncscope("singlethread")`, After: `asm "", "~{memory}"`},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Fence), Instruction: replaceCompilerFence}},
}

// AtomicOrdering is needed since an atomicrmw becomes a bare atom, whatever its ordering. Older LLVMs
// and GPUs lose or refuse the ordering of the other atomics, and of fences too.
var AtomicOrdering = &pass.Pass{
	Name: "atomic-ordering", Kind: pass.Lower,
	Summary: "puts fences around an atomic operation for its ordering",
	Example: pass.Example{Before: "atom.add", After: "fence.sc; atom.add; fence.acq_rel"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.AtomicUpdate, llvmir.CompareExchange, llvmir.AtomicLoad, llvmir.AtomicStore, llvmir.Fence), Instruction: fenceAtomic}},
}

// WideAtomics is needed since below PTX 8.3, LLVM calls a library that does not exist. The system's scope needs 8.4.
var WideAtomics = &pass.Pass{
	Name: "atomic-128", Kind: pass.Lower,
	Summary: "asks for the PTX version and the GPU that 128-bit atomics need",
	Example: pass.Example{Before: ".version 7.8", After: ".version 8.4"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.AtomicUpdate, llvmir.CompareExchange, llvmir.AtomicLoad, llvmir.AtomicStore), Instruction: askForWideAtomics}},
}

// replaceCompilerFence makes no instruction, but no access to memory moves across it.
func replaceCompilerFence(_ *pass.Site, in llvmir.Inst) {
	if _, scope := in.Orderings(); scope == llvmir.ThreadScope {
		in.Replace().Assemble(llvmir.Asm{Constraints: "~{memory}"}, llvmir.Void)
	}
}

// fenceAtomic makes an atomic operation a relaxed one, between the fences that give it its ordering.
func fenceAtomic(s *pass.Site, in llvmir.Inst) {
	op, t := in.Opcode(), s.Target
	orderings, scope := in.Orderings()
	fence := func(b llvmir.Builder, ordering llvmir.Ordering) {
		switch {
		case scope == llvmir.ThreadScope:
			b.Assemble(llvmir.Asm{Constraints: "~{memory}"}, llvmir.Void)
		case t.LLVM < 20:
			b.Call(b.Need("llvm.nvvm.membar.sys"), llvmir.Func(llvmir.Void))
		default:
			b.Fence(ordering, scope)
		}
	}
	switch {
	case op == llvmir.Fence:
		if t.LLVM < 20 {
			fence(in.Replace(), orderings[0])
		}
		return
	case t.SM >= 70 && (op == llvmir.CompareExchange && t.LLVM >= 21 || (op == llvmir.AtomicLoad || op == llvmir.AtomicStore) && t.LLVM >= 20):
		return
	}
	other := func(than llvmir.Ordering) bool {
		return slices.ContainsFunc(orderings, func(o llvmir.Ordering) bool { return o > llvmir.Relaxed && o != than })
	}
	if in.Relax(); slices.Contains(orderings, llvmir.Sequential) {
		fence(in.Before(), llvmir.Sequential)
	} else if other(llvmir.Acquire) {
		fence(in.Before(), llvmir.Release)
	}
	if other(llvmir.Release) && op != llvmir.AtomicStore {
		fence(in.After(), llvmir.Acquire)
	}
}

func askForWideAtomics(s *pass.Site, in llvmir.Inst) {
	t := in.Arg(1).Type
	if in.Opcode() == llvmir.AtomicLoad {
		t = in.Type()
	}
	switch {
	case t.Bits <= 64:
	case s.Target.SM < 90 && !s.Target.IR:
		s.Refusal, s.Help = "it has an atomic operation on 128 bits, which needs sm_90", "link with --arch sm_90 (in Rust, -C link-arg=--arch=sm_90), or use narrower atomics"
	default:
		s.PTX = target.DecodePTX(84)
	}
}
