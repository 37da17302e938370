package versioning

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A kind says what may be done with an instruction.
type kind uint8

const (
	// pure computes registers from registers, and may run when it would not have.
	pure kind = iota
	nearLoad
	farLoad // from global memory
	// nearEffect and farEffect are stores and atomics. Later far loads must wait for a far one.
	nearEffect
	farEffect
	// matrix is an mma, which has no effect but must be run by a whole warp at one place.
	matrix
	// fixed is all else, such as calls, assembly and barriers. It is never copied or passed.
	fixed
)

func (f *function) classify(in *ptxir.Statement) kind {
	effects := in.Effects()
	if in.Kind != ptxir.Instruction || in.Guard != nil || effects&^(ptxir.Loads|ptxir.Stores|ptxir.Ordered) != 0 {
		return fixed
	}
	for o := range in.Leaves() {
		if o.HasRegister() && o.Local.Lanes > 1 {
			return fixed
		}
	}
	switch space := in.Op.Space; {
	case effects == 0:
		return pure
	case in.Is("ld") && effects&ptxir.Ordered != 0:
		return farEffect
	case in.Is("ld") && space == ptxir.ParamSpace && in.Operands[1].Local != nil && in.Operands[1].Local.Formal:
		return pure // at a constant offset
	case in.Is("ld") && (space == ptxir.GlobalSpace || f.isKernel && space == ptxir.Generic):
		return farLoad
	case in.Is("ld"):
		return nearLoad
	case !in.Is("st", "atom", "red") || space == ptxir.ParamSpace:
		return fixed
	case (space == ptxir.SharedSpace || space == ptxir.LocalSpace) && !in.Op.Has(".release", ".acquire", ".acq_rel"):
		return nearEffect
	}
	return farEffect
}

// isMatrix is also true in assembly, since the device crate has no other way to keep LLVM from moving
// an mma. Whatever else that assembly holds is fixed.
func isMatrix(in *ptxir.Statement) bool {
	return in.Kind == ptxir.Instruction && in.Op.Name == "mma" && in.Guard == nil && len(in.Operands) == 4 &&
		!slices.ContainsFunc(in.Operands, func(o ptxir.Operand) bool { return o.Kind != ptxir.Vector })
}

// A trace is one path through some blocks, with the ways out of it.
type trace []step

// A step is an instruction of a block, or, if that is nil, the block's test.
type step struct {
	*ptxir.Statement
	kind  kind
	block *ptxir.Block
	// exit is where the test leaves the trace for.
	exit *ptxir.Block
}

// extend adds a block, after which the trace goes on to next.
func (f *function) extend(t trace, b, next *ptxir.Block) trace {
	for in, nested := range b.Nesting() {
		switch {
		case in.Kind == ptxir.Comment || !nested && (in.Kind == ptxir.Location || in.Kind == ptxir.Label):
		case isMatrix(in):
			t = append(t, step{Statement: in, kind: matrix, block: b})
		case nested:
			t = append(t, step{Statement: in, kind: fixed, block: b})
		default:
			t = append(t, step{Statement: in, kind: f.classify(in), block: b})
		}
	}
	switch {
	case b.Taken == nil || next == nil || b.Taken == b.Next:
		return t
	case b.Taken == next:
		return append(t, step{block: b, exit: b.Next})
	}
	return append(t, step{block: b, exit: b.Taken})
}

func (s step) is(k kind) bool { return s.Statement != nil && s.kind == k }

func (t trace) count(k kind) (n int) {
	for _, s := range t {
		if s.is(k) {
			n++
		}
	}
	return n
}

// leaves returns the predicate under which a test leaves the trace.
func (s step) leaves() ptxir.Operand {
	if s.exit == s.block.Taken {
		return s.block.Test
	}
	return s.block.Test.Not()
}

// speculable returns how much of the trace has only tests that can be made at
// its start, since they depend on no load. It ends before an instruction that cannot be copied.
func (t trace) speculable() int {
	unknown := map[ptxir.Reg]bool{}
	for i, s := range t {
		if s.is(fixed) || s.is(matrix) || s.exit != nil && unknown[s.block.Test.Reg()] {
			return i
		} else if s.exit != nil {
			continue
		}
		late := s.kind != pure
		for r := range s.Reads() {
			late = late || unknown[r.Reg()]
		}
		for r := range s.Writes() {
			unknown[r.Reg()] = late
		}
	}
	return len(t)
}

// toLastLoad ends the trace after its last far load. Later tests hold nothing up.
func (t trace) toLastLoad() trace {
	for len(t) > 0 && !t[len(t)-1].is(farLoad) {
		t = t[:len(t)-1]
	}
	return t
}

func (t trace) exits() (n int) {
	for _, s := range t {
		if s.exit != nil {
			n++
		}
	}
	return n
}

// slice reports for each step whether a test depends on it, or is it.
func (t trace) slice() []bool {
	needed, wanted := make([]bool, len(t)), map[ptxir.Reg]bool{}
	for i, s := range slices.Backward(t) {
		if s.exit != nil {
			needed[i], wanted[s.block.Test.Reg()] = true, true
			continue
		}
		for r := range s.Writes() {
			needed[i], wanted[r.Reg()] = needed[i] || wanted[r.Reg()], false
		}
		for r := range s.Reads() {
			wanted[r.Reg()] = wanted[r.Reg()] || needed[i]
		}
	}
	return needed
}

// written returns the registers that a trace writes.
func (t trace) written() map[ptxir.Reg]bool {
	all := map[ptxir.Reg]bool{}
	for _, s := range t {
		if s.exit == nil {
			for r := range s.Writes() {
				all[r.Reg()] = true
			}
		}
	}
	return all
}

// copied returns new blocks that do what a trace does, and the last of them,
// which has no successor yet. The tests before the step firstTest are left out.
func (f *function) copied(t trace, firstTest int) (blocks []*ptxir.Block, last *ptxir.Block) {
	last = &ptxir.Block{}
	blocks = append(blocks, last)
	var location *ptxir.Statement
	for i, s := range t {
		if s.exit == nil {
			if own := f.locations[s.Statement]; own != location && own != nil {
				location, last.Code = own, append(last.Code, own.Clone())
			}
			own := s.Clone()
			own.Assembly, last.Code = false, append(last.Code, own)
		} else if i >= firstTest {
			last.Test, last.Taken, last.Next = s.leaves(), s.exit, &ptxir.Block{}
			last = last.Next
			blocks = append(blocks, last)
		}
	}
	return blocks, last
}
