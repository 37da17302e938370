package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// WrongAddress is needed since that takes one address for another. slice::sort has such a shape.
var WrongAddress = &pass.Pass{
	Name: "wrong-address", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 22, Last: 22},
	Summary: "turns off straight-line strength reduction",
	Example: pass.Example{Before: "&a[x-y] + y", After: "&a[x]"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Option: "-opt-disable=slsr"}},
}

// NarrowIndex is needed since the vectoriser finds the distance between two elements in the type of
// their indexes, where it wraps: with u8 indexes, words 64 apart are one word.
var NarrowIndex = &pass.Pass{
	Name: "narrow-index", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "hides narrow indexes from the vectoriser",
	Example: pass.Example{Before: "t[x]; t[x+64]", After: "t[hide(x)]; t[hide(x+64)]"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Definition: hideNarrowIndexes}},
}

// WrappingIndex is needed since LLVM moves a constant out of an index although the addition may wrap.
var WrappingIndex = &pass.Pass{
	Name: "wrapping-index", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "hides an index whose addition may wrap",
	Example: pass.Example{Before: "&a[x] + 5", After: "&a[hide(x+5)]"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Step), Instruction: hideWrappingIndexes}},
}

// hideIndex keeps LLVM's passes from looking into an index. llvm.expect is
// opaque to them, and is nothing by the time that instructions are selected.
func hideIndex(in llvmir.Inst, i int, t *llvmir.Type) {
	b, index := in.Before(), in.Arg(i)
	index.Type = t
	in.SetArg(i, b.Call(b.Need("llvm.expect."+t.String()), llvmir.Func(t, t, t), index, llvmir.Zero(t)))
}

// widening returns the instruction that makes v from a narrower integer.
func widening(s *pass.Site, v llvmir.Value) (in llvmir.Inst, ok bool) {
	op, in := s.Source(v)
	return in, (op == llvmir.WidenSigned || op == llvmir.WidenUnsigned) && in.Type().Kind == llvmir.IntegerType
}

// hideNarrowIndexes hides the indexes of a base that has several. Hiding them
// keeps neighbours from being loaded together, so those of 32 bits are hidden
// only if a constant could put them gigabytes apart.
func hideNarrowIndexes(s *pass.Site) {
	type step struct{ in, widening llvmir.Inst }
	var steps []step
	count, risky := map[uint32]int{}, map[uint32]bool{}
	for op, in := range s.Instructions() {
		if op != llvmir.Step || in.Operands() < 2 {
			continue
		}
		if w, ok := widening(s, in.Arg(-1)); ok {
			base, narrow := baseOf(s, in.Arg(0)), w.Arg(0)
			steps, count[base] = append(steps, step{in, w}), count[base]+1
			risky[base] = risky[base] || mayBeFar(s, narrow, narrow.Type.Bits < 32, 4)
		}
	}
	for _, step := range steps {
		if base := baseOf(s, step.in.Arg(0)); count[base] > 1 && risky[base] {
			hideIndex(step.in, step.in.Operands()-1, step.widening.Type())
		}
	}
}

// baseOf returns the number of the pointer that v steps from, perhaps by way of others.
func baseOf(s *pass.Site, v llvmir.Value) uint32 {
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
func mayBeFar(s *pass.Site, v llvmir.Value, narrow bool, depth int) bool {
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
			if constant && (n >= far || n <= -far) || !constant && depth > 0 && mayBeFar(s, in.Arg(i), false, depth-1) {
				return true
			}
		}
	case llvmir.Phi:
		return narrow // two counters of one loop
	default:
	}
	return false
}

func hideWrappingIndexes(s *pass.Site, in llvmir.Inst) {
	for i := 1; i < in.Operands(); i++ {
		w, ok := widening(s, in.Arg(i))
		if !ok {
			continue
		}
		op, source := s.Source(w.Arg(0))
		truncated := op == llvmir.Narrow
		if truncated {
			op, source = s.Source(source.Arg(0))
		}
		if truncated && (op == llvmir.Add || op == llvmir.Subtract || op == llvmir.Or) ||
			s.Target.LLVM < 23 && op == llvmir.Add && w.Opcode() == llvmir.WidenSigned && !source.NoSignedWrap() {
			hideIndex(in, i, w.Type())
		}
	}
}
