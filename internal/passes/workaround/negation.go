package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Negate16 is needed since ptxas takes the negation or the magnitude of i16::MIN to be positive.
var Negate16 = &pass.Pass{
	Name: "negate-16", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "subtracts and negates 16-bit integers without a sign",
	Example: pass.Example{Before: "neg.s16 x", After: "sub.u16 0, x"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: wrapSigned16}},
}

// Negate32 is needed since ptxas loses a negation as it fuses two of min or max.
var Negate32 = &pass.Pass{
	Name: "negate-32", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "negates a 32-bit integer with a complement and an addition",
	Example: pass.Example{Before: "neg.s32 x", After: "not.b32 x; add.s32 1"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: spellOutNegation}},
}

// wrapSigned16 computes without a sign, which gives the same bits. A subtraction
// counts too, since ptxas may find that it is from zero.
func wrapSigned16(s pass.Function) {
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		switch o := in.Operands; {
		case in.Op.Text == "sub.s16", in.Op.Text == "mad.lo.s16":
			w.Emit(in.Op.WithType(".u16").Text, o...)
		case in.Op.Text == "neg.s16" && len(o) == 2:
			w.Emit("sub.u16", o[0], ptxir.Int(0), o[1])
		case in.Op.Text == "abs.s16" && len(o) == 2:
			w.Emit("max.s16", o[0], w.Compute(ptxir.B16, "sub.u16", ptxir.Int(0), o[1]), o[1])
		}
	})
}

func spellOutNegation(s pass.Function) {
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if o := in.Operands; in.Op.Text == "neg.s32" && len(o) == 2 {
			w.Emit("not.b32", o[0], o[1])
			w.Emit("add.s32", o[0], o[0], ptxir.Int(1))
		}
	})
}
