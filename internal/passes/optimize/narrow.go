package optimize

import (
	"math"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// NarrowIntegers is needed since a usize takes two registers and two instructions, and LLVM widens to it all that it can.
var NarrowIntegers = &pass.Pass{
	Name: "narrow-integers", Kind: pass.Optimize,
	Summary: "compares and scales in 32 bits the indices that came from 32",
	Example: pass.Example{Before: "setp.gt.u64", After: "setp.gt.u32"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: func(f pass.Function) { narrowIntegers(f.Symbol) }}},
}

// NarrowInlined is for an index of 32 bits that was passed as one of 64.
var NarrowInlined = &pass.Pass{
	Name: "narrow-inlined", Kind: pass.Optimize,
	Summary: "compares and scales indices in 32 bits once calls in PTX are inlined",
	Example: pass.Example{Before: "setp.eq.b64", After: "setp.eq.b32"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(narrowIntegers)}},
}

// An extension says what a register's high half is, after any instruction that sets it.
type extension uint8

const (
	zeros extension = 1 << iota
	signs
)

func narrowIntegers(s *ptxir.Symbol) {
	body := s.Body()
	if !slices.ContainsFunc(body.Statements, func(in *ptxir.Statement) bool { return widens(in) != 0 }) {
		return
	}
	known := findExtensions(body)
	body.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if len(in.Operands) != 3 || in.Guard != nil || in.Operands[0].Kind != ptxir.Register {
			return
		}
		low := func(o ptxir.Operand) ptxir.Operand {
			if o.Kind == ptxir.Integer {
				return o
			}
			return w.Compute(ptxir.B32, "cvt.u32.u64", o)
		}
		x, y := in.Operands[1], in.Operands[2]
		switch text := in.Op.Text; {
		case text == "shl.b64" && known.of(x) != 0 && y.Kind == ptxir.Integer && y.Value > 0 && y.Value < 31:
			w.Emit(map[bool]string{true: "mul.wide.u32", false: "mul.wide.s32"}[known.of(x)&zeros != 0], in.Operands[0], low(x), ptxir.Int(1<<y.Value))
		case in.Is("setp") && len(in.Op.Modifiers) == 2 && (in.Op.Type() == ".u64" || in.Op.Type() == ".b64") && known.of(x)&known.of(y) != 0:
			w.Emit(strings.TrimSuffix(text, "64")+"32", in.Operands[0], low(x), low(y))
		}
	})
}

func widens(in *ptxir.Statement) extension {
	switch {
	case !in.Is("cvt"):
	case in.Op.Text == "cvt.u64.u32":
		return zeros
	case in.Op.Text == "cvt.s64.s32":
		return signs
	}
	return 0
}

type extensions map[ptxir.Reg]extension

func (known extensions) of(o ptxir.Operand) extension {
	switch {
	case o.Kind == ptxir.Register && o.Lane == 0:
		return known[o.Reg()]
	case o.Kind == ptxir.Integer && o.Value >= 0 && o.Value <= math.MaxInt32:
		return zeros | signs
	}
	return 0
}

// findExtensions starts by trusting every register, and gives up on those that some instruction may set otherwise.
func findExtensions(b *ptxir.Body) extensions {
	known := extensions{}
	var setters []*ptxir.Statement
	for _, in := range b.Statements {
		for r := range in.Writes() {
			if r.Bits() == 64 {
				known[r.Reg()], setters = zeros|signs, append(setters, in)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, in := range setters {
			result := known.ofResult(in)
			for r := range in.Writes() {
				if known[r.Reg()]&^result != 0 {
					known[r.Reg()], changed = known[r.Reg()]&result, true
				}
			}
		}
	}
	return known
}

func (known extensions) ofResult(in *ptxir.Statement) extension {
	if in.Assembly || len(in.Operands) < 2 || in.Operands[0].Kind != ptxir.Register {
		return 0
	}
	x, y := known.of(in.Operands[1]), known.of(in.Operands[len(in.Operands)-1])
	switch in.Op.Text {
	case "mov.b64":
		return x
	case "or.b64", "xor.b64":
		return x & y
	case "and.b64":
		return x&y | (x|y)&zeros
	case "shr.u64":
		return x & zeros
	}
	return widens(in)
}
