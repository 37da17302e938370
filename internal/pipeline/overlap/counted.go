package overlap

import (
	"fmt"
	"maps"
	"slices"
)

// Limits of a counted loop.
const (
	// mostCounted is the longest turn, in instructions, for which a few tests matter.
	mostCounted = 160
	// mostRepeated bounds the instructions in its copies, and mostLoadsCounted their loads.
	mostRepeated, mostLoadsCounted = 96, 32
)

// count makes an unrolled loop with no test but a counter. It runs for as many turns as are sure to pass all the tests. It
// returns the new blocks, of which the first is the way in, or nil.
func (f *function) count(turn trace, header *block) []*block {
	if len(turn) > mostCounted || turn.count(farLoad) == 0 && turn.exits() < 2 {
		return nil
	}
	counters := turn.counters()
	tests := turn.motions(counters)
	for i, m := range tests {
		if !m.known && (m.test == nil || m.test.staysWhile(turn[i]) == "") {
			return nil
		}
	}
	kept, aside := turn.apart(counters)
	ahead := &writer{function: f}
	last := turn[len(turn)-1]
	// If all other ways out are panics, a thread either does all its turns quickly or fails.
	whole := tests[len(turn)-1].test != nil && !slices.ContainsFunc(turn[:len(turn)-1], func(s step) bool { return s.exit != nil && s.exit.returns })
	count := ahead.safeTurns
	if whole {
		count = ahead.allTurns
	}
	turns := count(ahead.limitsOf(turn, tests))
	if turn.count(matrix) > 0 {
		// The threads of a warp must stay together.
		mask, alike := f.spare("%r"), f.spare("%p")
		ahead.emit("activemask.b32", mask)
		ahead.emit("match.all.sync.b32", f.spare("%r")+"|"+alike, turns, mask)
		turns = ahead.compute("%r", "selp.b32", turns, "0", alike)
	}
	entry := &block{returns: true, test: ahead.compute("%p", "setp.lt.s32", turns, "1"), taken: header}
	entry.instructions = ahead.code

	loop := f.repeat(kept, turns)

	// What only the tests used catches up, and does its last turn.
	catchUp := &writer{function: f}
	others := catchUp.compute("%r", "add.s32", turns, "-1")
	for _, name := range slices.Sorted(maps.Keys(aside.written())) {
		if stride := counters[name]; stride != 0 && classOf(name) == "%rd" {
			catchUp.emit("mad.wide.s32", name, others, fmt.Sprint(stride), name)
		} else if stride != 0 {
			catchUp.emit("mad.lo.s32", name, others, fmt.Sprint(stride), name)
		}
	}
	_, after := aside.copied(len(aside))
	after.instructions, after.next = append(catchUp.code, after.instructions...), entry
	if whole {
		after.next = last.exit
	} else if last.exit != nil {
		after.test, after.taken = last.leaves(), last.exit
	}
	entry.next, loop[len(loop)-1].next = loop[0], after
	return slices.Concat([]*block{entry}, loop, []*block{after})
}

// repeat returns blocks that run some instructions as often as a register says: in
// a loop of several copies, and then for each bit of what remains. The last block is empty.
func (f *function) repeat(turn trace, times string) []*block {
	copies := 1
	for loads := turn.count(farLoad); 2*copies*max(loads, 1) <= mostLoadsCounted && 2*copies*len(turn) <= mostRepeated; {
		copies *= 2
	}
	if turn.count(farEffect) > 0 {
		copies = min(copies, 2) // no load can start before the last turn's store
	}
	w := &writer{function: f}
	left := w.compute("%r", "mov.b32", times)
	guard := &block{test: w.compute("%p", "setp.lt.u32", left, fmt.Sprint(copies)), taken: &block{}}
	guard.instructions = w.code
	_, loop := slices.Repeat(turn, copies).copied(0)
	w.code = loop.instructions
	w.emit("sub.s32", left, left, fmt.Sprint(copies))
	loop.test = w.compute("%p", "setp.ge.u32", left, fmt.Sprint(copies))
	loop.instructions, loop.noUnroll, loop.taken, loop.next, guard.next = w.code, true, loop, guard.taken, loop
	blocks := []*block{guard, loop, guard.taken}
	for copies /= 2; copies > 0; copies /= 2 {
		guard, w.code = guard.taken, nil
		guard.test = w.compute("%p", "setp.eq.b32", w.compute("%r", "and.b32", left, fmt.Sprint(copies)), "0")
		_, some := slices.Repeat(turn, copies).copied(0)
		guard.instructions, guard.taken, guard.next = w.code, &block{}, some
		some.next, blocks = guard.taken, append(blocks, some, guard.taken)
	}
	return blocks
}

// apart divides a turn's instructions. Those set aside are pure, share no register
// that changes with the rest, and carry only counters from one turn to the next.
func (t trace) apart(counters map[string]int64) (kept, aside trace) {
	written, set, needed := t.written(), map[string]bool{}, map[string]bool{}
	for _, s := range t {
		if s.exit != nil {
			continue
		}
		results, sources := s.operands()
		for name := range names(sources) {
			_, counts := counters[name]
			needed[name] = needed[name] || written[name] && !set[name] && !counts
		}
		for name := range names(results) {
			set[name] = true
		}
	}
	keeps := make([]bool, len(t))
	for more := true; more; {
		more = false
		for i, s := range t {
			if s.exit != nil || keeps[i] {
				continue
			}
			registers := slices.Collect(names(s.statement()))
			if keeps[i] = s.kind != pure || slices.ContainsFunc(registers, func(name string) bool { return needed[name] }); keeps[i] {
				for _, name := range registers {
					needed[name], more = written[name], true
				}
			}
		}
	}
	for i, s := range t {
		if keeps[i] {
			kept = append(kept, s)
		} else if s.exit == nil {
			aside = append(aside, s)
		}
	}
	return kept, aside
}
