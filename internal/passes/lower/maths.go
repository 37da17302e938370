package lower

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Maths is needed since LLVM aborts on sin, pow and their kin, approximates exp2, and has no routine
// for powi, lround or a saturating cast to 128 bits. The link supplies each from package helper.
var Maths = &pass.Pass{
	Name: "maths", Kind: pass.Lower,
	Summary: "calls a library for the maths that the GPU lacks",
	Example: pass.Example{Before: "llvm.sin.f32(x)", After: "__nv_sinf(x)"},
	Steps:   []pass.Step{{Stage: pass.Reading}},
}

// Remainder replaces LLVM's x - trunc(x/y)*y, which is wrong once the quotient has more bits than the significand.
var Remainder = &pass.Pass{
	Name: "remainder", Kind: pass.Lower,
	Summary: "calls fmod for the remainder of floats",
	Example: pass.Example{Before: "frem x, y", After: "fmod(x, y)"},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Remainder), Instruction: callRemainder}},
}

// WideCasts is needed since NVPTX has no run-time library for them.
var WideCasts = &pass.Pass{
	Name: "wide-casts", Kind: pass.Lower,
	Summary: "spells out casts between floats and 128-bit integers",
	Example: pass.Example{Before: "fptoui double to i128", After: "lshr; shl; select; …"},
	When:    func(t pass.Target) bool { return t.LLVM >= 16 },
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Option: "-expand-fp-convert-bits=64"}},
}

// SquareRoot tells libdevice what nvcc tells it, without which it approximates.
var SquareRoot = &pass.Pass{
	Name: "square-root", Kind: pass.Lower,
	Summary: "makes libdevice's square roots exact",
	Example: pass.Example{Before: "sqrt.approx.f32", After: "sqrt.rn.f32"},
	Steps: []pass.Step{
		{Stage: pass.AfterOptimiser, When: func(t pass.Target) bool { return t.LLVM >= 21 }, Option: "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"},
		{Stage: pass.BeforeOptimiser, When: func(t pass.Target) bool { return t.LLVM < 21 }, On: pass.On(llvmir.Call), Instruction: answerPreciseRoot},
	},
}

func callRemainder(_ *pass.Site, in llvmir.Inst) {
	if t := in.Type(); t.Scalar().Kind == llvmir.FloatType {
		b := in.Replace()
		b.Call(b.Need("llvm.frem."+t.String()), llvmir.Func(t, t, t), in.Args()...)
	}
}

func answerPreciseRoot(s *pass.Site, in llvmir.Inst) {
	if s.Floats.PrecSqrt != target.Off && s.Question(in) == "__CUDA_PREC_SQRT" {
		in.Replace().Copy(llvmir.Int(in.Type(), 1))
	}
}
