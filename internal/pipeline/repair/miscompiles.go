package repair

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// hideIndex keeps LLVM's passes from looking into an index. llvm.expect is
// opaque to them, and is nothing by the time that instructions are selected.
func hideIndex(in llvmir.Inst, i int, t *llvmir.Type) {
	b, index := in.Before(), in.Arg(i)
	index.Type = t
	in.SetArg(i, b.Call(b.Need("llvm.expect."+t.String()), llvmir.Func(t, t, t), index, llvmir.Zero(t)))
}

// widening returns the instruction that makes v from a narrower integer.
func (s *site) widening(v llvmir.Value) (in llvmir.Inst, ok bool) {
	op, in := s.Source(v)
	return in, (op == llvmir.WidenSigned || op == llvmir.WidenUnsigned) && in.Type().Kind == llvmir.IntegerType
}

// hideNarrowIndexes hides the indexes of a base that has several. Hiding them
// keeps neighbours from being loaded together, so those of 32 bits are hidden
// only if a constant could put them gigabytes apart.
func hideNarrowIndexes(s *site) {
	type step struct{ in, widening llvmir.Inst }
	var steps []step
	count, risky := map[uint32]int{}, map[uint32]bool{}
	for op, in := range s.Instructions() {
		if op != llvmir.Step || in.Operands() < 2 {
			continue
		}
		if w, ok := s.widening(in.Arg(-1)); ok {
			base, narrow := s.baseOf(in.Arg(0)), w.Arg(0)
			steps, count[base] = append(steps, step{in, w}), count[base]+1
			risky[base] = risky[base] || s.mayBeFar(narrow, narrow.Type.Bits < 32, 4)
		}
	}
	for _, step := range steps {
		if base := s.baseOf(step.in.Arg(0)); count[base] > 1 && risky[base] {
			hideIndex(step.in, step.in.Operands()-1, step.widening.Type())
		}
	}
}

// baseOf returns the number of the pointer that v steps from, perhaps by way of others.
func (s *site) baseOf(v llvmir.Value) uint32 {
	const most = 8
	for range most {
		op, in := s.Source(v)
		if op != llvmir.Step {
			break
		}
		v = in.Arg(0)
	}
	return v.Number()
}

// mayBeFar reports whether LLVM might find v to be a constant distance from
// another value, one large enough to wrap when it is scaled.
func (s *site) mayBeFar(v llvmir.Value, narrow bool, depth int) bool {
	const far = 1 << 22
	switch op, in := s.Source(v); op {
	case llvmir.Add, llvmir.Subtract, llvmir.Or, llvmir.Xor, llvmir.Multiply, llvmir.ShiftLeft, llvmir.Narrow:
		if narrow {
			return true
		}
		for i := range in.Operands() {
			n, constant := s.Integer(in.Arg(i))
			if op == llvmir.ShiftLeft && n < 32 {
				n = 1 << max(n, 0)
			}
			if constant && (n >= far || n <= -far) || !constant && depth > 0 && s.mayBeFar(in.Arg(i), false, depth-1) {
				return true
			}
		}
	case llvmir.Phi:
		return narrow // two counters of one loop
	default:
	}
	return false
}

func hideWrappingIndexes(s *site, in llvmir.Inst) {
	for i := 1; i < in.Operands(); i++ {
		w, ok := s.widening(in.Arg(i))
		if !ok {
			continue
		}
		op, source := s.Source(w.Arg(0))
		truncated := op == llvmir.Narrow
		if truncated {
			op, source = s.Source(source.Arg(0))
		}
		if truncated && (op == llvmir.Add || op == llvmir.Subtract || op == llvmir.Or) ||
			s.target.LLVM < 23 && op == llvmir.Add && w.Opcode() == llvmir.WidenSigned && !source.NoSignedWrap() {
			hideIndex(in, i, w.Type())
		}
	}
}

func maskGuardedShift(s *site, in llvmir.Inst) {
	if op, test := s.Source(in.Arg(2)); op != llvmir.Compare || test.Arg(0).Type.Scalar().Bits <= 32 {
		return
	}
	for i := range 2 {
		op, shift := s.Source(in.Arg(i))
		if op != llvmir.ShiftLeft && op != llvmir.ShiftRight {
			continue
		}
		t, amount := shift.Type(), shift.Arg(1)
		if _, constant := s.Integer(amount); !constant && t.Kind == llvmir.IntegerType && isUsualWidth(t.Bits) && t.Bits <= 64 {
			amount.Type = t
			shift.SetArg(1, shift.Before().And(amount, llvmir.Int(t, int64(t.Bits-1))))
		}
	}
}

func separateLargeCopy(s *site, in llvmir.Inst) {
	const large = 128 // bytes, from which NVPTXLowerAggrCopies acts
	value := in.Arg(1)
	if len(value.Type.Elems) == 0 && value.Type.Bits < 8*large || s.layout.Size(value.Type) < large {
		return
	}
	if op, load := s.Source(value); op == llvmir.Load || op == llvmir.VolatileLoad {
		load.DropMetadata() // with !noundef, the copy would be seen through
		in.SetArg(1, in.Before().Copy(value))
	}
}

// fenceHalf keeps the optimiser from looking back through a conversion that may overflow.
func fenceHalf(_ *site, in llvmir.Inst) {
	t, from := in.Type(), in.Arg(0)
	if t.Scalar().String() != "f16" || from.Type.Scalar().Bits <= 16 {
		return
	}
	how := llvmir.FromSigned
	if in.Opcode() == llvmir.UnsignedToFloat {
		how = llvmir.FromUnsigned
	}
	b := in.Replace()
	b.Call(b.Need("llvm.arithmetic.fence."+t.String()), llvmir.Func(t, t), b.Cast(how, from, t))
}
