package versioning

import (
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Limits of a counted loop.
const (
	// mostCounted is the longest iteration, in instructions, for which a few tests matter.
	mostCounted = 160
	// mostRepeated bounds the instructions in its copies, and mostLoadsCounted their loads.
	mostRepeated, mostLoadsCounted = 96, 32
)

// countedVersion makes an unrolled loop with no test but a counter. It runs for as many iterations as are
// sure to pass all the tests. It returns the new blocks, of which the first is the way in, or nil.
func (f *function) countedVersion(iteration trace, header *ptxir.Block) []*ptxir.Block {
	strides := iteration.inductionVariables()
	tests := iteration.evolutions(strides)
	if !f.canCount(iteration, tests) {
		return nil
	}
	maps.DeleteFunc(strides, func(_ ptxir.Reg, s stride) bool { return s.isVariable() })
	kept, aside := iteration.apart(strides)
	ahead, last := f.newWriter(), iteration[len(iteration)-1]
	// If all other ways out are panics, a thread either does all its iterations in the fast loop or fails.
	whole := tests[len(iteration)-1].test != nil &&
		!slices.ContainsFunc(iteration[:len(iteration)-1], func(s step) bool { return s.exit != nil && f.returns[s.exit] })
	count := ahead.safeTrips
	if whole {
		count = ahead.allTrips
	}
	trips := count(ahead.limitsOf(iteration, tests))
	if iteration.count(matrix) > 0 {
		trips = ahead.zeroUnlessUniform(trips)
	}
	entry := &ptxir.Block{Test: ahead.Compute(ptxir.Pred, "setp.lt.s32", trips, ptxir.Int(1)), Taken: header}
	entry.Code = ahead.Code

	loop := f.repeat(kept, trips)
	after := f.catchUp(aside, strides, trips)
	if after.Next = entry; whole {
		after.Next = last.exit
	} else if last.exit != nil {
		after.Test, after.Taken = last.leaves(), last.exit
	}
	entry.Next, loop[len(loop)-1].Next = loop[0], after
	return slices.Concat([]*ptxir.Block{entry}, loop, []*ptxir.Block{after})
}

// canCount reports whether a counted version would pay, and all the tests move by constants.
func (f *function) canCount(iteration trace, tests map[int]evolution) bool {
	for i, e := range tests {
		if !e.known && (e.test == nil || e.test.staysWhile(iteration[i]) == "" || e.test.isVariable() || e.test.widened != "") {
			return false
		}
	}
	return len(iteration) <= mostCounted && (iteration.count(farLoad) > 0 || iteration.exits() >= 2) && f.isEnteredByAll(iteration)
}

// isEnteredByAll reports false for a loop with an mma that only some of a warp might start. A thread
// that must either reach the mma or panic can count on the others to come too.
func (f *function) isEnteredByAll(iteration trace) bool {
	first := slices.IndexFunc(iteration, func(s step) bool { return s.is(matrix) })
	return first < 0 || !slices.ContainsFunc(iteration[:first], func(s step) bool { return s.exit != nil && f.returns[s.exit] })
}

// zeroUnlessUniform waits for the whole warp. All its threads then take one version of the loop, and each branch within that, together.
func (w *writer) zeroUnlessUniform(trips ptxir.Operand) ptxir.Operand {
	alike := w.NewRegister(ptxir.Pred)
	w.Emit("match.all.sync.b32", ptxir.Group(ptxir.Pair, w.NewRegister(ptxir.B32), alike), trips, ptxir.Int(-1))
	return w.Compute(ptxir.B32, "selp.b32", trips, ptxir.Int(0), alike)
}

// catchUp returns a block in which what only the tests used skips to its last iteration, and does that.
func (f *function) catchUp(aside trace, strides map[ptxir.Reg]stride, trips ptxir.Operand) *ptxir.Block {
	w, done := f.newWriter(), map[ptxir.Reg]bool{}
	skipped := w.Compute(ptxir.B32, "add.s32", trips, ptxir.Int(-1))
	for _, s := range aside {
		for r := range s.Writes() {
			if stride := strides[r.Reg()].times; stride != 0 && !done[r.Reg()] {
				done[r.Reg()] = true
				w.Emit(multiplyAdd(r.Bits()), *r, skipped, ptxir.Int(stride), *r)
			}
		}
	}
	_, block := f.copied(aside, len(aside))
	block.Code = append(w.Code, block.Code...)
	return block
}

// multiplyAdd returns the opcode that adds a product of 32-bit integers to one of 32 or 64 bits.
func multiplyAdd(bits int) string {
	if bits == 64 {
		return "mad.wide.s32"
	}
	return "mad.lo.s32"
}

// repeat returns blocks that run some instructions as often as a register says: in
// a loop of several copies, and then for each bit of what remains. The last block is empty.
func (f *function) repeat(iteration trace, times ptxir.Operand) []*ptxir.Block {
	copies := 1
	for loads := iteration.count(farLoad); 2*copies*max(loads, 1) <= mostLoadsCounted && 2*copies*len(iteration) <= mostRepeated; {
		copies *= 2
	}
	if iteration.count(farEffect) > 0 {
		copies = min(copies, 2) // no load can start before the last iteration's store
	}
	w, n := f.newWriter(), ptxir.Int(int64(copies))
	left := w.Compute(ptxir.B32, "mov.b32", times)
	guard := &ptxir.Block{Test: w.Compute(ptxir.Pred, "setp.lt.u32", left, n), Taken: &ptxir.Block{}}
	guard.Code = w.Code
	_, loop := f.copied(slices.Repeat(iteration, copies), 0)
	w.Code = loop.Code
	w.Emit("sub.s32", left, left, n)
	loop.Test = w.Compute(ptxir.Pred, "setp.ge.u32", left, n)
	loop.Code, loop.NoUnroll, loop.Taken, loop.Next, guard.Next = w.Code, true, loop, guard.Taken, loop
	blocks := []*ptxir.Block{guard, loop, guard.Taken}
	for copies /= 2; copies > 0; copies /= 2 {
		guard, w.Code = guard.Taken, nil
		guard.Test = w.Compute(ptxir.Pred, "setp.eq.b32", w.Compute(ptxir.B32, "and.b32", left, ptxir.Int(int64(copies))), ptxir.Int(0))
		_, some := f.copied(slices.Repeat(iteration, copies), 0)
		guard.Code, guard.Taken, guard.Next = w.Code, &ptxir.Block{}, some
		some.Next, blocks = guard.Taken, append(blocks, some, guard.Taken)
	}
	return blocks
}

// apart divides an iteration's instructions. Those set aside are pure, share no register that
// changes with the rest, and carry only induction variables from one iteration to the next.
func (t trace) apart(strides map[ptxir.Reg]stride) (kept, aside trace) {
	t = slices.DeleteFunc(slices.Clone(t), func(s step) bool { return s.exit != nil })
	written, set, needed := t.written(), map[ptxir.Reg]bool{}, map[ptxir.Reg]bool{}
	registers := make([][]ptxir.Reg, len(t))
	for i, s := range t {
		for o := range s.Reads() {
			r := o.Reg()
			_, counts := strides[r]
			needed[r], registers[i] = needed[r] || written[r] && !set[r] && !counts, append(registers[i], r)
		}
		for o := range s.Writes() {
			set[o.Reg()], registers[i] = true, append(registers[i], o.Reg())
		}
	}
	keeps := make([]bool, len(t))
	for more := true; more; {
		more = false
		for i, s := range t {
			if keeps[i] {
				continue
			}
			if keeps[i] = s.kind != pure || slices.ContainsFunc(registers[i], func(r ptxir.Reg) bool { return needed[r] }); keeps[i] {
				for _, r := range registers[i] {
					needed[r], more = written[r], true
				}
			}
		}
	}
	for i, s := range t {
		if keeps[i] {
			kept = append(kept, s)
		} else {
			aside = append(aside, s)
		}
	}
	return kept, aside
}
