package workaround

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// FloatToBit is needed since LLVM converts a float to an integer of one bit by asking whether it is zero.
var FloatToBit = &pass.Pass{
	Name: "float-to-bit", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, Last: 22},
	Summary: "converts a float to one bit by way of 32",
	Example: pass.Example{Before: "setp.eq.b64", After: "cvt.rzi.s32.f64; setp.ne.b32"},
	Steps: []pass.Step{
		{Stage: pass.AfterOptimiser, On: pass.On(llvmir.FloatToUnsigned, llvmir.FloatToSigned), Instruction: convertToBit},
		{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: saturateToBit},
	},
}

// BitToBfloat is needed since from sm_90, LLVM takes a signed bit that is set for 1 as it makes a bf16 of it.
var BitToBfloat = &pass.Pass{
	Name: "bit-to-bfloat", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, Last: 22},
	Summary: "converts a signed bit to a bf16 by way of 32",
	Example: pass.Example{Before: "sitofp i1", After: "sext i1; sitofp i32"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.SignedToFloat), Instruction: convertFromBit}},
}

func convertFromBit(_ *pass.Site, in llvmir.Inst) {
	if bit := in.Arg(0); bit.Type.Scalar().Bits == 1 && in.Type().Scalar().String() == "bf16" {
		in.SetArg(0, in.Before().Cast(llvmir.SignExtend, bit, bit.Type.WithScalar(llvmir.Integer(32))))
	}
}

func convertToBit(_ *pass.Site, in llvmir.Inst) {
	if t := in.Type(); t.Scalar().Bits == 1 {
		b := in.Replace()
		b.NonZero(b.Cast(llvmir.ToSigned, in.Arg(0), t.WithScalar(llvmir.Integer(32))))
	}
}

// saturateToBit gives an unsigned 1 for every positive integer, and a signed -1 for every negative one.
func saturateToBit(_ *pass.Site, in llvmir.Inst) {
	name, t := in.CalleeName(), in.Type()
	signed := strings.HasPrefix(name, "llvm.fptosi.sat.")
	if !signed && !strings.HasPrefix(name, "llvm.fptoui.sat.") || t.Scalar().Bits != 1 || len(in.Args()) != 1 {
		return
	}
	b, float, wide := in.Replace(), in.Args()[0], t.WithScalar(llvmir.Integer(32))
	family, _, _ := strings.Cut(name, ".sat.")
	n := b.Call(b.Need(family+".sat."+wide.String()+"."+float.Type.String()), llvmir.Func(wide, float.Type), float)
	if signed {
		n = b.Call(b.Need("llvm.smin."+wide.String()), llvmir.Func(wide, wide, wide), n, llvmir.Zero(wide))
	}
	b.NonZero(n)
}
