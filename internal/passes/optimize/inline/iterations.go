package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Iterations are alike if each operand means the same in all of them. The last one is then kept as the loop's body.

// A meaning is what an operand stands for, in terms that do not depend on its iteration.
type meaning struct {
	kind meaningKind
	// slot is that of the operand or the declaration which gives it, counted from the start of an iteration.
	slot int
	// plain is the operand without its register or its value, and base the register that keeps its name.
	plain  plainOperand
	base   ptxir.Reg
	offset int64
}

type plainOperand struct {
	kind    ptxir.OperandKind
	negated bool
	lane    byte
	text    string
	bits    int
}

type meaningKind uint8

const (
	unchanging meaningKind = iota // nothing in the loop sets it
	named                         // a register that is set several times, and so is the same one in each iteration
	ownValue                      // set once, by this iteration
	carried                       // set once, by the one before
	stale                         // set once, by any other
)

// A rerolled is some iterations of a run that are alike.
type rerolled struct {
	*run
	// These are indexes in the run's code: where the first iteration starts, where the last does, and where that ends.
	from, body, to int
	count          int
	// operands holds those of each iteration, in order. statements holds the one that each of the last's is in.
	operands   [][]*ptxir.Operand
	statements []*ptxir.Statement
	// carried holds the slot whose value each slot takes from the iteration before, and counters the step by which each grows.
	carried  map[int]int
	counters map[int]int64
}

// A source is the iteration and the slot that set a register, or declare a parameter.
type source struct {
	iteration, slot int
	index           int // in the run's code
}

// match returns nil unless the iterations are alike.
func (r *run) match(start, length, count int) *rerolled {
	l := &rerolled{
		run: r, from: r.steps[start], body: r.steps[start+(count-1)*length], to: r.steps[start+count*length-1] + 1,
		count: count, carried: map[int]int{}, counters: map[int]int64{},
	}
	sources, declared, hasExit := map[ptxir.Reg]source{}, map[*ptxir.Local]source{}, false
	var results []map[int]bool
	for t := range count {
		var operands []*ptxir.Operand
		l.statements, results = nil, append(results, map[int]bool{})
		for n, i := range r.steps[start+t*length:][:length] {
			in := r.code[i]
			if hasExit = hasExit || in.Is("bra"); in.Local != nil {
				declared[in.Local] = source{t, -1 - n, i}
			}
			written := slices.Collect(in.Writes())
			for o := range in.Leaves() {
				if slices.Contains(written, o) && in.Guard == nil && isScalar(*o) && r.within(r.of(o.Reg()).writers, l.from, l.to) == 1 {
					sources[o.Reg()], results[t][len(operands)] = source{t, len(operands), i}, true
				}
				operands, l.statements = append(operands, o), append(l.statements, in)
			}
		}
		l.operands = append(l.operands, operands)
	}
	for name, at := range sources {
		// Only the last iteration's results outlive the loop, and none can if a branch out of it may see another's.
		readers := r.of(name).readers
		if (at.iteration < count-1 || hasExit) && r.within(readers, at.index+1, l.to) != len(readers) {
			return nil
		}
	}
	for slot := range l.operands[0] {
		meanings := make([]meaning, count)
		for t := range count {
			if meanings[t] = l.meaningOf(t, slot, sources, declared); results[t][slot] != results[0][slot] {
				return nil
			}
		}
		if !l.agree(slot, meanings) {
			return nil
		}
	}
	return l
}

func (l *rerolled) meaningOf(t, slot int, sources map[ptxir.Reg]source, declared map[*ptxir.Local]source) meaning {
	o := *l.operands[t][slot]
	m := meaning{plain: plainOperand{o.Kind, o.Negated, o.Lane, o.Text, o.Bits()}, offset: o.Value}
	at, isSet := sources[o.Reg()]
	if declaration, isDeclared := declared[o.Local]; isDeclared && !isSet {
		at, isSet, m.base.Number = declaration, true, o.Number
	}
	switch {
	case isSet && at.iteration == t && (at.slot == slot || at.slot < 0 || at.slot < slot && l.statements[at.slot] != l.statements[slot]):
		m.kind, m.slot = ownValue, at.slot
	case isSet && at.iteration == t-1:
		m.kind, m.slot = carried, at.slot
	case isSet:
		m.kind = stale
	case o.Kind == ptxir.Integer:
		m.plain.text = ""
	case o.HasRegister() && l.fixed[o.Reg()] == nil && l.within(l.of(o.Reg()).writers, l.from, l.to) > 0:
		m.kind, m.base = named, o.Reg()
	default:
		m.base, m.offset = l.baseOf(o)
	}
	return m
}

// baseOf follows an operand back through the run's fixed additions. A constant has no register.
func (r *run) baseOf(o ptxir.Operand) (base ptxir.Reg, offset int64) {
	base, offset = o.Reg(), o.Value
	for in := r.fixed[base]; in != nil && in.Op.Type().IsInteger(); in = r.fixed[base] {
		switch last := in.Operands[len(in.Operands)-1]; {
		case last.Kind == ptxir.Integer && isSimple(in, 2, "mov"):
			return ptxir.Reg{}, offset + last.Value
		case last.Kind == ptxir.Integer && isSimple(in, 3, "add") && isScalar(in.Operands[1]):
			base, offset = in.Operands[1].Reg(), offset+last.Value
		default:
			return base, offset
		}
	}
	return base, offset
}

// agree reports whether one operand can stand for a slot in all iterations, and notes what it needs for that.
func (l *rerolled) agree(slot int, meanings []meaning) bool {
	first, second := meanings[0], meanings[1]
	step := second.offset - first.offset
	if second.kind == carried {
		// The first iteration has what came before the loop, which must still be there as the loop starts.
		initial, later := *l.operands[0][slot], *l.operands[1][slot]
		l.carried[slot] = second.slot
		return !slices.ContainsFunc(meanings[1:], func(m meaning) bool { return m != second }) && (first.kind == unchanging || first.kind == stale) &&
			initial.HasRegister() && initial.Local.Type == later.Local.Type && initial.Local.Lanes == 1 && initial.Local.Type.Bits() != 8 && first.plain == second.plain && initial.Value == later.Value
	}
	for t, m := range meanings {
		if m.offset -= int64(t) * step; m != first || m.kind == stale {
			return false
		}
	}
	if step != 0 {
		l.counters[slot] = step
		return first.kind == unchanging && l.counterType(slot) != ""
	}
	return true
}

// counterType returns that of a register which could stand for a slot, or "".
func (l *rerolled) counterType(slot int) ptxir.Type {
	o, in := l.operands[0][slot], l.statements[slot]
	t := in.Op.Type()
	if o.HasRegister() {
		t = o.Local.Type
	} else if o.Kind != ptxir.Integer || !in.Is("st", "add", "setp") {
		return ""
	}
	if !t.IsInteger() || t.Bits() != 32 && t.Bits() != 64 {
		return ""
	}
	return t
}

func (l *rerolled) write(w *ptxir.Builder) {
	last := l.operands[l.count-1]
	isFixed := func(in *ptxir.Statement) bool {
		return in.Kind == ptxir.Instruction && len(in.Operands) > 0 && l.fixed[in.Operands[0].Reg()] == in
	}
	for i, in := range l.code[l.from:l.to] {
		if isFixed(in) || in.Kind == ptxir.Location && l.from+i < l.body { // later locations may name these
			w.Add(in)
		}
	}
	next := &ptxir.Builder{Body: w.Body}
	for slot, o := range last {
		initial := *l.operands[0][slot]
		if initial.Local != nil {
			initial = initial.Reg().Operand()
		}
		var own ptxir.Operand
		if from, isCarried := l.carried[slot]; isCarried {
			move := "mov" + string(moveType(o.Local.Type))
			own = w.Compute(o.Local.Type, move, initial)
			next.Emit(move, own, *last[from])
		} else if step, counts := l.counters[slot]; counts {
			t := l.counterType(slot)
			own = w.Compute(t, "mov"+string(moveType(t)), initial)
			next.Emit("add.s"+string(moveType(t)[2:]), own, own, ptxir.Int(step))
		} else {
			continue
		}
		if own.Negated = o.Negated; o.Kind == ptxir.Address {
			own = ptxir.At(own, l.operands[0][slot].Value)
		}
		*o = own
	}
	top, left := w.NewLabel("again"), w.Compute(ptxir.B32, "mov.u32", ptxir.Int(int64(l.count)))
	w.Add(ptxir.Declare(top), ptxir.NoUnroll())
	w.Add(slices.DeleteFunc(slices.Clone(l.code[l.body:l.to]), isFixed)...)
	w.Add(next.Code...)
	w.Emit("sub.s32", left, left, ptxir.Int(1))
	w.EmitIf(w.Compute(ptxir.Pred, "setp.ne.s32", left, ptxir.Int(0)), "bra", top.Operand())
}

func moveType(t ptxir.Type) ptxir.Type {
	if t == ptxir.Pred {
		return t
	}
	return ptxir.Untyped(t.Bits())
}
