package repair

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/target"
)

const (
	denormalAttribute = "denormal-fp-math-f32"
	flushing          = "preserve-sign,preserve-sign"
)

func isSingle(t *llvmir.Type) bool { return t.Kind == llvmir.FloatType && t.Bits == 32 }

func controlFusion(s *site, in llvmir.Inst) {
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
func splitMultiplyAdd(s *site, in llvmir.Inst) {
	if s.Floats.FMAD == target.Off && strings.HasPrefix(in.CalleeName(), "llvm.fmuladd.") && len(in.Args()) == 3 {
		b, args := in.Replace(), in.Args()
		b.Add(b.Multiply(args[0], args[1]), args[2])
	}
}

func controlDenormals(s *site) {
	switch {
	case s.global().Kind != llvmir.Function:
	case s.Floats.FTZ == target.On:
		s.SetAttribute(denormalAttribute, flushing)
	case s.Floats.FTZ == target.Off:
		s.SetAttribute(denormalAttribute, "ieee,ieee")
	case s.target.Flushes && !s.Controlled:
		// LLVM would not inline it into a function that flushes.
		s.SetAttribute(denormalAttribute, "dynamic,dynamic")
	}
}

func answerFlushing(s *site, in llvmir.Inst) {
	if s.Floats.FTZ == target.On && s.question(in) == "__CUDA_FTZ" {
		in.Replace().Copy(llvmir.Int(in.Type(), 1))
	}
}

// approximate replaces an instruction with one of NVVM's intrinsics for single precision.
func (s *site) approximate(in llvmir.Inst, operation, suffix string, args ...llvmir.Value) {
	if s.Floats.FTZ == target.On {
		operation += ".ftz"
	}
	b, t := in.Replace(), in.Type()
	for i := range args {
		args[i].Type = t
	}
	b.Call(b.Need("llvm.nvvm."+operation+suffix), llvmir.Func(t, slices.Repeat([]*llvmir.Type{t}, len(args))...), args...)
}

func (s *site) isApproximateRoot(op llvmir.Opcode, in llvmir.Inst) bool {
	return op == llvmir.Call && s.Floats.PrecSqrt == target.Off && len(in.Args()) == 1 && isSingle(in.Type()) &&
		slices.Contains([]string{"llvm.sqrt.f32", "sqrtf", "__ptxlink_sqrt_f32"}, in.CalleeName())
}

func controlRoot(s *site, in llvmir.Inst) {
	switch {
	case s.isApproximateRoot(llvmir.Call, in):
		s.approximate(in, "sqrt.approx", ".f", in.Args()...)
	case s.Floats.PrecSqrt == target.Off && s.question(in) == "__CUDA_PREC_SQRT":
		in.Replace().Copy(llvmir.Zero(in.Type()))
	case s.Floats.PrecSqrt == target.On && in.CalleeName() == "llvm.sqrt.f32":
		in.Retarget(in.Target(), in.Type()) // which drops its flags
	}
}

func controlDivision(s *site, in llvmir.Inst) {
	if s.Floats.PrecDiv == target.Unset || !isSingle(in.Type()) {
		return
	}
	const firstWithFull = 20
	x, y := in.Arg(0), in.Arg(1)
	switch op, root := s.Source(y); {
	case s.Floats.PrecDiv == target.On:
		in.ChangeFlags(0, llvmir.Approximate|llvmir.Reciprocal)
	case s.IsOne(x) && s.isApproximateRoot(op, root):
		s.approximate(in, "rsqrt.approx", ".f", root.Args()...)
	case s.IsOne(x) && s.Floats.FTZ == target.On:
		s.approximate(in, "rcp.approx", ".f", y)
	case s.Floats.FastMath == target.On:
		s.approximate(in, "div.approx", ".f", x, y)
	case s.target.LLVM < firstWithFull:
		s.refuseLLVM("--prec-div=false needs", firstWithFull)
	default:
		s.approximate(in, "div.full", "", x, y) // which keeps the whole range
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
