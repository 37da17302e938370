package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Size is needed since from LLVM 23 there is no pipeline for size: attributes alone ask for it.
var Size = &pass.Pass{
	Name: "size", Kind: pass.Optimize,
	Summary: "marks functions to be optimised for size, at -Os and -Oz",
	Example: pass.Example{Before: "define @f()", After: "define @f() optsize"},
	When:    func(t pass.Target) bool { return t.Level == target.Os || t.Level == target.Oz },
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Definition: optimiseForSize}},
}

// Unroll does as nvcc does, so that indexes fold. LLVM leaves such a loop rolled from 300 instructions.
var Unroll = &pass.Pass{
	Name: "unroll", Kind: pass.Optimize,
	Summary: "unrolls loops of known length, up to 1,000 instructions",
	Example: pass.Example{Before: "for i in 0..16 { f(i) }", After: "f(0); … f(15)"},
	When:    func(t pass.Target) bool { return t.LLVM >= 22 && pass.OptimisesForSpeed(t) },
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Option: "-unroll-threshold=1000"}},
}

// SkipReassociation spares a tenth of code generation, which that pass spends on finding what those
// before it have found. On LLVM 23, the option itself costs as much.
var SkipReassociation = &pass.Pass{
	Name: "skip-reassociation", Kind: pass.Optimize,
	Summary: "turns off LLVM's nary-reassociate, which is slow and finds nothing",
	Example: pass.Example{Before: "&a[i] + j", After: "&a[i+j]"},
	When:    func(t pass.Target) bool { return t.LLVM == 22 },
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Option: "-opt-disable=nary-reassociate"}},
}

func optimiseForSize(s *pass.Site) {
	if s.Global().Kind != llvmir.Function || s.Module().Has(s.Index(), llvmir.OptimizeNone) {
		return
	}
	if s.AddAttributes(llvmir.Set(llvmir.OptimizeForSize)); s.Target.Level == target.Oz {
		s.AddAttributes(llvmir.Set(llvmir.MinSize))
	}
}
