package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Clamp is needed since rustc leaves x.clamp(0, last) as a test, a minimum and a choice, where a GPU takes two instructions.
var Clamp = &pass.Pass{
	Name: "clamp", Kind: pass.Optimize,
	Summary: "clamps an index with a maximum and a minimum",
	Example: pass.Example{Before: "x < 0 ? 0 : min(x, n)", After: "min(max(x, 0), n)"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Select), Instruction: clampWithoutChoice}},
}

// clampWithoutChoice turns x < 0 ? 0 : umin(x, last) into umin(smax(x, 0), last).
func clampWithoutChoice(s *pass.Site, in llvmir.Inst) {
	compare, test := s.Source(in.Arg(2))
	call, least := s.Source(in.Arg(1))
	if compare != llvmir.Compare || call != llvmir.Call || least.CalleeName() != "llvm.umin.i32" || len(least.Args()) != 2 {
		return
	}
	isZero := func(v llvmir.Value) bool {
		n, ok := s.Integer(v)
		return ok && n == 0
	}
	x, last, t := least.Args()[0], least.Args()[1], in.Type()
	if test.Predicate() == llvmir.Less && isSame(test.Arg(0), x) && isZero(test.Arg(1)) && isZero(in.Arg(0)) {
		b, signature := in.Replace(), llvmir.Func(t, t, t)
		b.Call(b.Need("llvm.umin.i32"), signature, b.Call(b.Need("llvm.smax.i32"), signature, x, llvmir.Zero(t)), b.Copy(last))
	}
}
