package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

var shifts = pass.On(llvmir.ShiftLeft, llvmir.ShiftRight, llvmir.ShiftRightSigned)

// GuardedShift is needed since "n < 64 ? x << n : 0" loses its test, although PTX sees only 32 bits of n.
var GuardedShift = &pass.Pass{
	Name: "guarded-shift", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 22, Last: 22},
	Summary: "keeps the test of a shift's amount",
	Example: pass.Example{Before: "shl.b64", After: "setp.lt.u64; shl.b64; selp.b64"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: shifts, Instruction: maskWideAmount}},
}

// TopBitShift is needed since LLVM widens "x << n" that cannot overflow as a signed product with 1 << n.
// That factor is negative if n reaches the sign bit.
var TopBitShift = &pass.Pass{
	Name: "top-bit-shift", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 22, Last: 22},
	Summary: "keeps a shift into the sign bit from becoming a product",
	Example: pass.Example{Before: "mul.wide.s32", After: "shl.b32; cvt.s64.s32"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.ShiftLeft), Instruction: letTopBitWrap}},
}

// WideShift is needed since LLVM shifts each half of a 128-bit integer by the whole amount, which PTX clamps. Its
// later rules take that amount to be under 64, so the low half of !(1 << n) becomes a rotation.
var WideShift = &pass.Pass{
	Name: "wide-shift", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "shifts an integer of over 64 bits by less than 64, and then by whole words",
	Example: pass.Example{Before: "x << n", After: "x << n%64 << n/64*64"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: shifts, Instruction: splitWideShift}},
}

// maskWideAmount does not look for the test, which code generation can make from many shapes.
// A mask changes no defined result, and parts the amount from the value that is tested.
func maskWideAmount(s *pass.Site, in llvmir.Inst) {
	t, amount := in.Type(), in.Arg(1)
	bits := t.Scalar().Bits
	if _, constant := s.Integer(amount); constant || !pass.IsUsualWidth(bits) || bits > 64 {
		return
	}
	sourceBits := bits
	if op, cast := s.Source(amount); op == llvmir.Narrow || op == llvmir.WidenUnsigned {
		sourceBits = cast.Arg(0).Type.Scalar().Bits
	}
	if sourceBits > 32 {
		amount.Type = t
		in.SetArg(1, in.Before().And(amount, llvmir.Int(t, int64(bits-1))))
	}
}

// letTopBitWrap covers vectors and amounts that are not yet constants too, since code generation can make them so.
func letTopBitWrap(s *pass.Site, in llvmir.Inst) {
	bits := in.Type().Scalar().Bits
	if bits != 16 && bits != 32 || !in.NoSignedWrap() {
		return
	}
	if amount, constant := s.Integer(in.Arg(1)); !constant || amount == int64(bits-1) {
		in.AllowSignedWrap()
	}
}

func splitWideShift(s *pass.Site, in llvmir.Inst) {
	const word, widestInteger = 64, 1 << 23 // the second is LLVM's limit
	t, x, amount := in.Type(), in.Arg(0), in.Arg(1)
	if _, constant := s.Integer(amount); constant || t.Kind != llvmir.IntegerType || t.Bits <= word || t.Bits > widestInteger {
		return
	}
	x.Type, amount.Type = t, t
	b := in.Replace()
	shifted := b.Shift(in.Opcode(), x, b.And(amount, llvmir.Int(t, word-1)))
	for step := uint64(word); step < t.Bits; step *= 2 {
		bit := llvmir.Int(t, int64(step))
		shifted = b.Select(b.NonZero(b.And(amount, bit)), b.Shift(in.Opcode(), shifted, bit), shifted)
	}
}
