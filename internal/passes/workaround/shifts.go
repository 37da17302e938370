package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// TopBitShift is needed since LLVM widens "x << n" that cannot overflow as a signed product with 1 << n.
// That factor is negative if n reaches the sign bit.
var TopBitShift = &pass.Pass{
	Name: "top-bit-shift", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 22, Last: 22},
	Summary: "keeps a shift into the sign bit from becoming a product",
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.ShiftLeft), Instruction: letTopBitWrap}},
}

// WideShift is needed since LLVM shifts each half of a 128-bit integer by the whole amount, which PTX clamps. Its
// later rules take that amount to be under 64, so the low half of !(1 << n) becomes a rotation.
var WideShift = &pass.Pass{
	Name: "wide-shift", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "shifts an integer of over 64 bits by less than 64, and then by whole words",
	Steps: []pass.Step{{
		Stage: pass.AfterOptimiser, On: pass.On(llvmir.ShiftLeft, llvmir.ShiftRight, llvmir.ShiftRightSigned), Instruction: splitWideShift,
	}},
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
