package overlap

import (
	"slices"
	"strings"
)

// Limits of one run of checks, all of whose addresses are in registers at once.
const (
	mostChecks = 16
	// fewestChecks is for a run with no load in it, where all that is saved is the branches.
	fewestChecks = 3
	mostSteps    = 400
)

// hoistChecks makes the checks that lead up to some loads before the first of them. A
// check is a branch to code that never returns.
func (f *function) hoistChecks() (changed bool) {
	seen := map[*block]bool{}
	for _, b := range f.blocks {
		var t trace
		for b != nil && b.returns && !seen[b] {
			next := onlyWayOn(b)
			if seen[b], t = true, t.extend(b, next); next != nil && len(next.predecessors) != 1 {
				break
			}
			b = next
		}
		if len(t) == 0 || t[0].block.remains {
			continue
		}
		for _, run := range t.runs() {
			f.hoist(run)
			changed = true
		}
	}
	return changed
}

// onlyWayOn returns the one successor that can return, or nil.
func onlyWayOn(b *block) *block {
	ways := slices.DeleteFunc(b.successors(), func(s *block) bool { return !s.returns })
	if len(ways) != 1 {
		return nil
	}
	return ways[0]
}

// runs returns the parts of a trace whose checks are better made at once. Each ends with a check.
func (t trace) runs() (runs []trace) {
	for {
		first := slices.IndexFunc(t, func(s step) bool { return s.is(farLoad) || s.exit != nil })
		if first < 0 {
			return runs
		}
		t = t[first:]
		run := t[:min(len(t), mostSteps)]
		run = run[:run.foreseeable()].beforeWait().toLastLoad()
		for len(run) > 0 && run[len(run)-1].exit == nil {
			run = run[:len(run)-1]
		}
		if run.count(farLoad) > 0 || run.exits() >= fewestChecks {
			runs = append(runs, run)
		}
		t = t[max(len(run), 1):]
	}
}

// beforeWait cuts the trace where no later load could start early, or where a
// thread that is about to fail a check could no longer do alone what it must.
func (t trace) beforeWait() trace {
	checks, stores, matrices := 0, false, false
	for i, s := range t {
		if s.exit != nil {
			checks++
		}
		stores, matrices = stores || s.is(nearEffect), matrices || s.is(matrix)
		if checks > mostChecks || s.is(farEffect) || matrices && (stores || s.exit != nil && !onlyFails(s.exit, mostChecks)) {
			return t[:i]
		}
	}
	return t
}

// onlyFails reports whether code that never returns can show nothing that the thread has computed.
func onlyFails(b *block, depth int) bool {
	shows := func(in *instruction) bool {
		return in.kind != pure && in.statement() != "trap;" && in.statement() != "exit;" && !strings.Contains(in.text, " __ptxlink_panic")
	}
	return depth > 0 && !slices.ContainsFunc(b.instructions, shows) && b.taken == nil && (b.next == nil || onlyFails(b.next, depth-1))
}

// hoist rewrites a run, which ends with a check.
func (f *function) hoist(run trace) {
	// A thread cannot multiply matrices alone, and nothing will show the product.
	slow, last := slices.DeleteFunc(slices.Clone(run), func(s step) bool { return s.is(matrix) }).copied(0)
	last.instructions = []*instruction{{text: "\ttrap;\n"}} // one check or another fails
	w := &writer{function: f}
	fails := w.foresee(run)
	for _, s := range run {
		if s.exit != nil {
			s.block.next, s.block.taken = onlyWayOn(s.block), nil
		}
	}
	first := run[0].block
	at := len(first.instructions)
	if run[0].exit == nil {
		at = slices.Index(first.instructions, run[0].instruction)
	}
	rest := &block{instructions: first.instructions[at:], after: first.after, test: first.test, taken: first.taken, next: first.next, followers: first.followers, returns: true}
	first.instructions = slices.Concat(first.instructions[:at], w.code)
	first.after, first.test, first.taken, first.next, first.followers = "", fails, slow[0], rest, []*block{rest}
	final := f.blocks[len(f.blocks)-1]
	final.followers = append(final.followers, slow...)
}
