package workaround

import (
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// BoolBits is needed since ptxas remembers that a register was chosen from 0 and 1, but not in which type, whatever the register's own.
// So as it converts a float whose bits are a bool's, as from_bits(b as u32) has, it may take that float to be 1.0.
var BoolBits = &pass.Pass{
	Name: "bool-bits", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "hides a float that has a bool's bits from the instruction that converts it",
	Example: pass.Example{Before: "mov.b32", After: "prmt.b32; mov.b32"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: hideBoolBits}},
}

func hideBoolBits(f pass.Function) {
	bools := sync.OnceValue(func() map[ptxir.Reg]bool { return findBools(f.Body()) })
	f.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Name != "cvt" || !in.Op.Type().IsFloat() {
			return
		}
		for i := 1; i < len(in.Operands); i++ {
			if o := &in.Operands[i]; o.Bits() >= 16 && o.Bits() <= 64 && bools()[o.Reg()] {
				*o = copyByPermuting(w, *o)
			}
		}
		if len(w.Code) > 0 {
			w.Add(in)
		}
	})
}

// copyByPermuting copies a register by way of an instruction that ptxas does not see through.
func copyByPermuting(w *ptxir.Builder, r ptxir.Operand) ptxir.Operand {
	permute := func(word ptxir.Operand) ptxir.Operand {
		return w.Compute(ptxir.B32, "prmt.b32", word, ptxir.Int(0), ptxir.Int(0x3210))
	}
	switch r.Bits() {
	case 16:
		return w.Compute(ptxir.B16, "cvt.u16.u32", permute(w.Compute(ptxir.B32, "cvt.u32.u16", r)))
	case 32:
		return permute(r)
	}
	low, high := w.NewRegister(ptxir.B32), w.NewRegister(ptxir.B32)
	w.Emit("mov.b64", ptxir.Group(ptxir.Vector, low, high), r)
	return w.Compute(ptxir.B64, "mov.b64", ptxir.Group(ptxir.Vector, permute(low), high))
}

// findBools returns the registers that are made from a choice of 0 and 1, with no arithmetic on floats.
func findBools(b *ptxir.Body) map[ptxir.Reg]bool {
	// ptxas follows a value through the stack, and through a call that it inlines. The zero Reg stands for those.
	var stack ptxir.Reg
	flows := map[ptxir.Reg][]ptxir.Reg{}
	var work []ptxir.Reg
	for _, in := range b.Statements {
		if in.Kind != ptxir.Instruction {
			continue
		}
		var results []ptxir.Reg
		for r := range in.Writes() {
			results = append(results, r.Reg())
		}
		switch name, isOwn := in.Op.Name, in.Op.Space != ptxir.GlobalSpace && in.Op.Space != ptxir.SharedSpace; {
		case name == "ld" && isOwn:
			flows[stack] = append(flows[stack], results...)
			continue
		case name == "st" && isOwn:
			results = []ptxir.Reg{stack}
		case name == "selp" && len(in.Operands) == 4 && isBit(in.Operands[1]) && isBit(in.Operands[2]):
			work = append(work, results...)
		case name == "ld", name == "setp", name != "mov" && name != "selp" && isFloatOperation(in):
			continue
		}
		for r := range in.Reads() {
			if r.Kind == ptxir.Register {
				flows[r.Reg()] = append(flows[r.Reg()], results...)
			}
		}
	}
	bools := map[ptxir.Reg]bool{}
	for ; len(work) > 0; work = work[1:] {
		if r := work[0]; !bools[r] {
			bools[r], work = true, append(work, flows[r]...)
		}
	}
	return bools
}

// isBit reports whether an operand is 0, 1 or -1, or a float that has the bits of 0 or 1.
func isBit(o ptxir.Operand) bool {
	if o.Kind == ptxir.Float && len(o.Text) > len("0f") {
		digits := strings.TrimLeft(o.Text[len("0f"):], "0")
		return digits == "" || digits == "1"
	}
	return o.Kind == ptxir.Integer && -1 <= o.Value && o.Value <= 1
}
