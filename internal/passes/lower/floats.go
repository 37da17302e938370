package lower

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// rustc has no float controls. They are a compiler's flags, which the link stands in for.

// FloatControls decides what fmad, ftz, prec-div and prec-sqrt do to each function, and picks the approximations of fast maths.
var FloatControls = &pass.Pass{
	Name: "float-controls", Kind: pass.Lower,
	Summary: "gives each function its float controls, with copies for a kernel that has its own",
	Example: pass.Example{Before: "call work", After: "call work$1"},
	Steps:   []pass.Step{{Stage: pass.Resolved, Graph: applyFloats}},
}

// FMAD is the control of that name.
var FMAD = &pass.Pass{
	Name: "fmad", Kind: pass.Lower,
	Summary: "lets multiplications and additions fuse, or keeps them apart",
	Example: pass.Example{Before: "mul.rn.f32; add.rn.f32", After: "fma.rn.f32"},
	Steps: []pass.Step{
		{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Add, llvmir.Subtract, llvmir.Multiply), Instruction: controlFusion},
		{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Call), Instruction: splitMultiplyAdd},
	},
}

// FTZ is the control of that name.
var FTZ = &pass.Pass{
	Name: "ftz", Kind: pass.Lower,
	Summary: "flushes denormals to zero, or keeps them",
	Example: pass.Example{Before: "add.rn.f32", After: "add.rn.ftz.f32"},
	Steps: []pass.Step{
		{Stage: pass.BeforeOptimiser, Definition: controlDenormals},
		{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Call), Instruction: answerFlushing},
	},
}

// PrecDiv is the control of that name.
var PrecDiv = &pass.Pass{
	Name: "prec-div", Kind: pass.Lower,
	Summary: "approximates division",
	Example: pass.Example{Before: "div.rn.f32", After: "div.full.f32"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Divide), Instruction: controlDivision}},
}

// PrecSqrt is the control of that name.
var PrecSqrt = &pass.Pass{
	Name: "prec-sqrt", Kind: pass.Lower,
	Summary: "approximates square roots",
	Example: pass.Example{Before: "sqrt.rn.f32", After: "sqrt.approx.f32"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Call), Instruction: controlRoot}},
}

const (
	denormalAttribute = "denormal-fp-math-f32"
	flushing          = "preserve-sign,preserve-sign"
)

func isSingle(t *llvmir.Type) bool { return t.Kind == llvmir.FloatType && t.Bits == 32 }

func controlFusion(s *pass.Site, in llvmir.Inst) {
	switch {
	case s.Floats.FMAD == target.Unset || in.Type().Scalar().Kind != llvmir.FloatType:
	case s.Floats.FMAD == target.On && s.Libdevice && in.Opcode() == llvmir.Multiply && len(s.Users(in.Result())) > 1:
		// LLVM would fuse a copy of it, where nvcc does not. powf counts on both uses seeing one rounding.
	case s.Floats.FMAD == target.On:
		in.ChangeFlags(llvmir.Contract, 0)
	default:
		in.ChangeFlags(0, llvmir.Contract)
	}
}

// splitMultiplyAdd undoes the fusion that clang offers for a*b+c in C.
func splitMultiplyAdd(s *pass.Site, in llvmir.Inst) {
	if s.Floats.FMAD == target.Off && strings.HasPrefix(in.CalleeName(), "llvm.fmuladd.") && len(in.Args()) == 3 {
		b, args := in.Replace(), in.Args()
		b.Add(b.Multiply(args[0], args[1]), args[2])
	}
}

func controlDenormals(s *pass.Site) {
	switch {
	case s.Global().Kind != llvmir.Function:
	case s.Floats.FTZ == target.On:
		s.SetAttribute(denormalAttribute, flushing)
	case s.Floats.FTZ == target.Off:
		s.SetAttribute(denormalAttribute, "ieee,ieee")
	case s.Target.Flushes && !s.Controlled:
		// LLVM would not inline it into a function that flushes.
		s.SetAttribute(denormalAttribute, "dynamic,dynamic")
	}
}

func answerFlushing(s *pass.Site, in llvmir.Inst) {
	if s.Floats.FTZ == target.On && s.Question(in) == "__CUDA_FTZ" {
		in.Replace().Copy(llvmir.Int(in.Type(), 1))
	}
}

// approximate replaces an instruction with one of NVVM's intrinsics for single precision.
func approximate(s *pass.Site, in llvmir.Inst, operation, suffix string, args ...llvmir.Value) {
	if s.Floats.FTZ == target.On {
		operation += ".ftz"
	}
	b, t := in.Replace(), in.Type()
	for i := range args {
		args[i].Type = t
	}
	b.Call(b.Need("llvm.nvvm."+operation+suffix), llvmir.Func(t, slices.Repeat([]*llvmir.Type{t}, len(args))...), args...)
}

func isApproximateRoot(s *pass.Site, op llvmir.Opcode, in llvmir.Inst) bool {
	return op == llvmir.Call && s.Floats.PrecSqrt == target.Off && len(in.Args()) == 1 && isSingle(in.Type()) &&
		slices.Contains([]string{"llvm.sqrt.f32", "sqrtf", "__ptxlink_sqrt_f32"}, in.CalleeName())
}

func controlRoot(s *pass.Site, in llvmir.Inst) {
	switch {
	case isApproximateRoot(s, llvmir.Call, in):
		approximate(s, in, "sqrt.approx", ".f", in.Args()...)
	case s.Floats.PrecSqrt == target.Off && s.Question(in) == "__CUDA_PREC_SQRT":
		in.Replace().Copy(llvmir.Zero(in.Type()))
	case s.Floats.PrecSqrt == target.On && in.CalleeName() == "llvm.sqrt.f32":
		in.Retarget(in.Target(), in.Type()) // which drops its flags
	}
}

func controlDivision(s *pass.Site, in llvmir.Inst) {
	if s.Floats.PrecDiv == target.Unset || !isSingle(in.Type()) {
		return
	}
	const firstWithFull = 20
	x, y := in.Arg(0), in.Arg(1)
	switch op, root := s.Source(y); {
	case s.Floats.PrecDiv == target.On:
		in.ChangeFlags(0, llvmir.Approximate|llvmir.Reciprocal)
	case s.IsOne(x) && isApproximateRoot(s, op, root):
		approximate(s, in, "rsqrt.approx", ".f", root.Args()...)
	case s.IsOne(x) && s.Floats.FTZ == target.On:
		approximate(s, in, "rcp.approx", ".f", y)
	case s.Floats.FastMath == target.On:
		approximate(s, in, "div.approx", ".f", x, y)
	case s.Target.LLVM < firstWithFull:
		s.RefuseLLVM("--prec-div=false needs", firstWithFull)
	default:
		approximate(s, in, "div.full", "", x, y) // which keeps the whole range
	}
}

// ControlFloats applies the controls to the text of a helper.
func ControlFloats(text string, floats target.Floats) string {
	if floats.FMAD == target.On {
		text = strings.NewReplacer("= fadd ", "= fadd contract ", "= fsub ", "= fsub contract ", "= fmul ", "= fmul contract ").Replace(text)
	}
	if floats.PrecSqrt == target.Off {
		text = strings.NewReplacer("@llvm.sqrt.f32(", "@llvm.nvvm.sqrt.approx.f(", `@"llvm.sqrt.f32"(`, "@llvm.nvvm.sqrt.approx.f(").Replace(text)
	}
	if floats.FTZ == target.On {
		text = strings.NewReplacer(".approx.f(", ".approx.ftz.f(", " alwaysinline ", ` alwaysinline "`+denormalAttribute+`"="`+flushing+`" `).Replace(text)
	}
	return text
}
