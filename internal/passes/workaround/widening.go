package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// WidenFloat is needed since ptxas converts a float that was made from a bool, as it widens that float's bits.
var WidenFloat = &pass.Pass{
	Name: "widen-float", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "widens the bits of a float with a multiplication",
	Example: pass.Example{Before: "cvt.u64.u32 x", After: "mul.wide.u32 x, 1"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: widenByProduct}},
}

// widenByProduct multiplies by one, which ptxas does not take for a conversion.
func widenByProduct(s pass.Function) {
	var floats map[ptxir.Reg]bool
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Name != "cvt" || len(in.Op.Modifiers) != 2 || len(in.Op.Types) != 2 || len(in.Operands) != 2 {
			return
		}
		to, from, result, source := in.Op.Types[0], in.Op.Types[1], in.Operands[0], in.Operands[1]
		if !to.IsInteger() || !from.IsInteger() || to.IsSigned() != from.IsSigned() || to.Bits() <= from.Bits() || result.Bits() != to.Bits() || source.Bits() != from.Bits() {
			return
		}
		if floats == nil {
			floats = floatResults(w.Body)
		}
		if !floats[source.Reg()] {
			return
		}
		if to.Bits() > 2*from.Bits() {
			source, from = w.Compute(ptxir.B32, "mul.wide"+string(from), source, ptxir.Int(1)), from[:2]+"32"
		}
		w.Emit("mul.wide"+string(from), result, source, ptxir.Int(1))
	})
}

// floatResults returns the registers that are set by an instruction that has a type of float.
func floatResults(b *ptxir.Body) map[ptxir.Reg]bool {
	floats := map[ptxir.Reg]bool{}
	for _, in := range b.Statements {
		if isFloatOperation(in) {
			for r := range in.Writes() {
				floats[r.Reg()] = true
			}
		}
	}
	return floats
}
