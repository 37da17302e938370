package workaround

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// LeadingZeros is needed since clz.b64 has a 32-bit result, and LLVM's rules then take it for a count
// of 32 bits: one that is 32 for zero, and less for all else.
var LeadingZeros = &pass.Pass{
	Name: "leading-zeros", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 21},
	Summary: "keeps a count of a 64-bit integer's leading zeros from being taken for a narrower one's",
	Example: pass.Example{Before: "ctlz(x)", After: "hide(ctlz(x))"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: fenceLeadingZeros}},
}

// fenceLeadingZeros takes the count for a float, since there is no fence for integers.
func fenceLeadingZeros(_ *pass.Site, in llvmir.Inst) {
	t := in.Type()
	if !strings.HasPrefix(in.CalleeName(), "llvm.ctlz.") || t.Scalar().Bits <= 32 {
		return
	}
	narrow, float := t.WithScalar(llvmir.Integer(32)), t.WithScalar(llvmir.Float32)
	b, count := in.Extend()
	count = fence(b, b.Cast(llvmir.BitCast, b.Cast(llvmir.Truncate, count, narrow), float))
	b.Cast(llvmir.ZeroExtend, b.Cast(llvmir.BitCast, count, narrow), t)
}
