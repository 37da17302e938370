package workaround

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// HalfOverflow is needed since an integer with few significant bits is taken to fit an f16 exactly, however large it is.
var HalfOverflow = &pass.Pass{
	Name: "half-overflow", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "keeps the overflow of an integer that becomes an f16",
	Example: pass.Example{Before: "cvt.rn.f64.u64", After: "cvt.rn.f16.u64; cvt.f64.f16"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.UnsignedToFloat, llvmir.SignedToFloat), Instruction: fenceHalf}},
}

// Magnitude is needed since LLVM takes the sign of fabs(x) to be both set and clear if it knows that x's is set.
var Magnitude = &pass.Pass{
	Name: "magnitude", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 23},
	Summary: "hides the sign of a float whose magnitude is taken",
	Example: pass.Example{Before: "fabs(x)", After: "fabs(hide(x))"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: fenceSign}},
}

// fence returns a float that LLVM knows nothing about. It costs no instruction.
func fence(b llvmir.Builder, float llvmir.Value) llvmir.Value {
	return b.Call(b.Need("llvm.arithmetic.fence."+float.Type.String()), llvmir.Func(float.Type, float.Type), float)
}

func fenceSign(_ *pass.Site, in llvmir.Inst) {
	if strings.HasPrefix(in.CalleeName(), "llvm.fabs.") && len(in.Args()) == 1 {
		b := in.Replace()
		b.Call(in.Target(), in.Signature(), fence(b, in.Args()[0]))
	}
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
	fence(b, b.Cast(how, from, t))
}
