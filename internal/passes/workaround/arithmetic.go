package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// HalfOverflow is needed since an integer with few significant bits is taken to fit an f16 exactly, however large it is.
var HalfOverflow = &pass.Pass{
	Name: "half-overflow", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "keeps the overflow of an integer that becomes an f16",
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.UnsignedToFloat, llvmir.SignedToFloat), Instruction: fenceHalf}},
}

// GuardedShift is needed since "n < 64 ? x << n : 0" loses its test, although PTX sees only 32 bits of n.
var GuardedShift = &pass.Pass{
	Name: "guarded-shift", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, Last: 22},
	Summary: "keeps the test of a shift's amount",
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Select), Instruction: maskGuardedShift}},
}

// fenceHalf keeps the optimiser from looking back through a conversion that may overflow.
func fenceHalf(_ *pass.Site, in llvmir.Inst) {
	t, from := in.Type(), in.Arg(0)
	if t.Scalar().String() != "f16" || from.Type.Scalar().Bits <= 16 {
		return
	}
	how := llvmir.FromSigned
	if in.Opcode() == llvmir.UnsignedToFloat {
		how = llvmir.FromUnsigned
	}
	b := in.Replace()
	b.Call(b.Need("llvm.arithmetic.fence."+t.String()), llvmir.Func(t, t), b.Cast(how, from, t))
}

func maskGuardedShift(s *pass.Site, in llvmir.Inst) {
	if op, test := s.Source(in.Arg(2)); op != llvmir.Compare || test.Arg(0).Type.Scalar().Bits <= 32 {
		return
	}
	for i := range 2 {
		op, shift := s.Source(in.Arg(i))
		if op != llvmir.ShiftLeft && op != llvmir.ShiftRight {
			continue
		}
		t, amount := shift.Type(), shift.Arg(1)
		if _, constant := s.Integer(amount); !constant && t.Kind == llvmir.IntegerType && pass.IsUsualWidth(t.Bits) && t.Bits <= 64 {
			amount.Type = t
			shift.SetArg(1, shift.Before().And(amount, llvmir.Int(t, int64(t.Bits-1))))
		}
	}
}
