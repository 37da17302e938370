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
