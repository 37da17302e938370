package versioning

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A check that fails ends the launch, and takes the GPU's memory with it. So if a loop is sure to come
// to one, nothing can tell whether it does its work first, and the check can be made before the loop:
//
//	if the last iteration's indices may be out of bounds {
//		a rehearsal: the loop's counters and checks alone, which panics as the loop would have
//	}
//	the loop, without its checks
//
// No instruction with an effect is copied, so the loop may have barriers, assembly, and loops of its own.

// HoistChecks takes out of a function's loops the checks of indices that move by a fixed step.
// endsLaunch picks the functions that do nothing but report a panic.
func HoistChecks(s *ptxir.Symbol, endsLaunch func(name string) bool) {
	f := newFunction(s)
	if f == nil {
		return
	}
	changed, headers := false, f.headers()
	for _, header := range f.blocks {
		if !headers[header] || header.Index == 0 || !f.returns[header] {
			continue
		}
		for _, latch := range header.Predecessors {
			if l := newLoop(f.blocks[0], header, latch); l != nil {
				changed = f.hoistFrom(l, endsLaunch) || changed
				break
			}
		}
	}
	if changed {
		f.SetBlocks(f.inOrder(f.blocks, nil))
	}
}

func (f *function) hoistFrom(l *loop, endsLaunch func(string) bool) bool {
	end, checks := l.exits(endsLaunch)
	if end == nil || checks == 0 {
		return false
	}
	// A check that stayed behind might have been the first to fail, so all go or none.
	iteration := f.traceOf(l)
	if iteration.exits() != checks+1 || slices.ContainsFunc(iteration, isSeenOutside) {
		return false
	}
	tests := iteration.evolutions(iteration.inductionVariables())
	last := slices.IndexFunc(iteration, func(s step) bool { return s.exit != nil && s.block == end })
	if last < 0 || !iteration.isCounted(last, tests[last].test) || f.willBeCounted(l, iteration, tests) {
		return false
	}
	// A grid-stride loop often runs once. If it stores it is not unrolled either, so one check costs less where it is.
	if checks == 1 && tests[last].test.isVariable() && iteration.count(farEffect) > 0 {
		return false
	}
	var wanted []ptxir.Reg
	for i, s := range iteration {
		if s.exit == nil {
			continue
		} else if i != last && !tests[i].known && !tests[i].test.isBoundedBy(tests[last].test, s) {
			return false
		}
		reported, _ := fatalReads(s.exit, endsLaunch)
		wanted = append(append(wanted, reported...), s.block.Test.Reg())
	}
	inputs := iteration.inputsOf(wanted)
	if inputs == nil {
		return false
	}
	counters := slices.DeleteFunc(iteration, func(s step) bool { return s.exit == nil && !s.writesAny(inputs) })
	f.putBefore(l, counters, end, endsLaunch)
	for _, s := range counters {
		if s.exit != nil && s.block != end {
			s.block.Next, s.block.Taken = l.wayOn(s.block), nil
		}
	}
	return true
}

// isSeenOutside reports whether a step could end a thread, or show the host or another launch how far the loop has come.
func isSeenOutside(s step) bool {
	if s.exit != nil || s.Kind != ptxir.Instruction {
		return false
	}
	switch s.Op.Name {
	case "call", "ret", "exit", "trap":
		return true
	case "ld", "st", "atom", "red", "multimem":
		return s.Op.Effects&(ptxir.Ordered|ptxir.Opaque) != 0 && s.Op.Space != ptxir.SharedSpace
	}
	return false
}

// willBeCounted reports whether a counted version will leave the loop no test in any case.
func (f *function) willBeCounted(l *loop, iteration trace, tests map[int]evolution) bool {
	return !l.header.NoUnroll && loopOf(l.header, l.latch) != nil && iteration.count(fixed) == 0 && f.canCount(iteration, tests)
}

// isCounted reports whether the test that ends a loop says, before it starts, how far its indices will move.
func (t trace) isCounted(at int, end *comparison) bool {
	if end == nil || end.widened != "" {
		return false
	} else if end.isVariable() {
		return end.staysWhile(t[at]) == less && end.typ == ".u64"
	}
	return end.staysWhile(t[at]) != ""
}

// isBoundedBy reports whether one test before a loop can show that a check passes until the loop ends.
func (c *comparison) isBoundedBy(end *comparison, check step) bool {
	if c == nil || end.isVariable() && (c.stride != end.stride || c.widened != "" || c.typ.Bits() != 64) {
		return false
	}
	if r := c.passesWhile(check); c.widened != "" || c.staysWhile(check) == "" {
		return r == less && !c.typ.IsSigned() // a bounds check, which an index may fail at either end
	}
	return true
}

// inputsOf returns some registers, and all that they follow from in any iteration. It is nil if one needs more than arithmetic.
func (t trace) inputsOf(registers []ptxir.Reg) map[ptxir.Reg]bool {
	inputs := map[ptxir.Reg]bool{}
	for _, r := range registers {
		inputs[r] = true
	}
	for before := 0; before < len(inputs); {
		before = len(inputs)
		for _, s := range slices.Backward(t) {
			if s.exit != nil || !s.writesAny(inputs) {
				continue
			} else if s.kind != pure {
				return nil
			}
			for r := range s.Reads() {
				inputs[r.Reg()] = true
			}
		}
	}
	return inputs
}

func (s step) writesAny(registers map[ptxir.Reg]bool) bool {
	for r := range s.Writes() {
		if registers[r.Reg()] {
			return true
		}
	}
	return false
}

// putBefore sends the ways into a loop through the test of its checks.
func (f *function) putBefore(l *loop, counters trace, end *ptxir.Block, endsLaunch func(string) bool) {
	w, passed := f.newWriter(), &ptxir.Block{Next: l.header}
	rehearsal := f.rehearse(counters, end, passed, endsLaunch)
	entry := &ptxir.Block{Test: w.mayFail(counters, end), Taken: rehearsal[0], Next: passed}
	entry.Code = w.Code
	inside := []*ptxir.Block{passed}
	for _, b := range l.header.Predecessors {
		if l.blocks[b] {
			inside = append(inside, b)
			continue
		}
		if entry.Predecessors = append(entry.Predecessors, b); b.Taken == l.header {
			b.Taken = entry
		}
		if b.Next == l.header {
			b.Next = entry
		}
	}
	// A loop around this one finds the new blocks among its own.
	l.header.Predecessors = inside
	added := append([]*ptxir.Block{entry, passed}, rehearsal...)
	for _, b := range added {
		for _, s := range b.Successors() {
			if s != l.header {
				s.Predecessors = append(s.Predecessors, b)
			}
		}
	}
	before, final := f.blocks[l.header.Index-1], f.blocks[len(f.blocks)-1]
	f.followers[before] = append(f.followers[before], entry, passed)
	f.followers[final] = append(f.followers[final], rehearsal...)
}

// rehearse returns blocks that run a loop's counters and checks on spare registers, and go to passed if none fails.
func (f *function) rehearse(counters trace, end, passed *ptxir.Block, endsLaunch func(string) bool) []*ptxir.Block {
	w := f.newWriter()
	for _, s := range counters {
		if s.exit != nil {
			continue
		}
		for r := range s.Writes() {
			if _, ok := w.spares[r.Reg()]; !ok {
				w.spares[r.Reg()] = w.Compute(r.Local.Type, "mov"+string(r.Local.Type), r.Reg().Operand()).Reg()
			}
		}
	}
	header := &ptxir.Block{NoUnroll: true}
	blocks, b := []*ptxir.Block{{Code: w.Code, Next: header}, header}, header
	var failures []*ptxir.Block
	for _, s := range counters {
		if s.exit == nil {
			in := s.Clone()
			for o := range in.Leaves() {
				*o = w.current(*o)
			}
			b.Code = append(b.Code, in)
			continue
		}
		b.Test, b.Taken, b.Next = w.current(s.leaves()), passed, &ptxir.Block{}
		if s.block != end {
			w.Code = nil
			reported, _ := fatalReads(s.exit, endsLaunch)
			for _, r := range reported {
				if spare, ok := w.spares[r]; ok {
					w.Emit("mov"+string(r.Local.Type), r.Operand(), spare.Operand())
				}
			}
			b.Taken = &ptxir.Block{Code: w.Code, Next: s.exit}
			failures = append(failures, b.Taken)
		}
		b = b.Next
		blocks = append(blocks, b)
	}
	b.Next = header
	return append(blocks, failures...)
}

// mayFail returns a predicate that is clear only if every check passes in every iteration.
func (w *writer) mayFail(counters trace, end *ptxir.Block) ptxir.Operand {
	limits := w.limitsOf(counters, counters.evolutions(counters.inductionVariables()))
	at := slices.IndexFunc(limits, func(l limit) bool { return l.block == end })
	final := limits[at]
	var repeats, unsure ptxir.Operand
	if final.isVariable() {
		// With both under 2^63, the counter cannot wrap round.
		unsure = w.Compute(ptxir.Pred, "setp.lt.s64", w.Compute(ptxir.B64, "or.b64", final.bound, w.size(final.stride)), ptxir.Int(0))
	} else {
		repeats, unsure = w.repeatsOf(final)
	}
	for i, l := range limits {
		var span ptxir.Operand // no less than how far the index moves
		switch {
		case i == at:
			continue
		case l.comparison == nil:
			unsure = w.either(unsure, l.leaves)
			continue
		case final.isVariable():
			// The step is the counter's, which is short of its bound whenever the loop goes on.
			if span = w.Compute(ptxir.B64, "add.s64", w.distance(final), ptxir.Int(-1)); i < at {
				span = w.Compute(ptxir.B64, "add.s64", span, w.size(final.stride))
			}
		default:
			moves, size := repeats, w.size(l.stride)
			if i > at {
				moves = w.Compute(ptxir.B32, "add.s32", moves, ptxir.Int(-1))
			}
			if size.Bits() == 64 {
				unsure, size = w.either(unsure, w.isLarge(size)), w.Compute(ptxir.B32, "cvt.u32.u64", size)
			}
			span = w.Compute(ptxir.B64, "mul.wide.u32", moves, size)
		}
		unsure = w.either(unsure, w.failsWithin(l, span))
	}
	return unsure
}
