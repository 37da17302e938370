package versioning

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Limits of one run of checks, all of whose addresses are in registers at once.
const (
	mostChecks = 16
	// fewestChecks is for a run with no load in it, where all that is saved is the branches.
	fewestChecks = 3
	mostSteps    = 600
)

// hoistChecks makes the checks that lead up to some loads before the first of them. A
// check is a branch to code that never returns.
func (f *function) hoistChecks() (changed bool) {
	seen := map[*ptxir.Block]bool{}
	for _, b := range f.blocks {
		var t trace
		for b != nil && f.returns[b] && !seen[b] {
			next := f.onlyWayOn(b)
			if seen[b], t = true, f.extend(t, b, next); next != nil && len(next.Predecessors) != 1 {
				break
			}
			b = next
		}
		if len(t) == 0 || f.remainders[t[0].block] {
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
func (f *function) onlyWayOn(b *ptxir.Block) *ptxir.Block {
	ways := slices.DeleteFunc(b.Successors(), func(s *ptxir.Block) bool { return !f.returns[s] })
	if len(ways) != 1 {
		return nil
	}
	return ways[0]
}

// runs returns the stretches of a trace whose checks are better made at once. Each ends with a check.
func (t trace) runs() (runs []trace) {
	for {
		first := slices.IndexFunc(t, func(s step) bool { return s.is(farLoad) || s.exit != nil })
		if first < 0 {
			return runs
		}
		t = t[first:]
		run := t[:min(len(t), mostSteps)]
		run = run[:run.speculable()].beforeWait().toLastLoad()
		for len(run) > 0 && run[len(run)-1].exit == nil {
			run = run[:len(run)-1]
		}
		if run.count(farLoad) > 0 || run.exits() >= fewestChecks {
			runs = append(runs, run)
		}
		t = t[max(len(run), 1):]
	}
}

// beforeWait ends the trace where no later load could start early.
func (t trace) beforeWait() trace {
	checks, loads := 0, false
	for i, s := range t {
		// Those that come before the first load have their addresses in registers as it is.
		if loads = loads || s.is(farLoad); loads && s.exit != nil {
			checks++
		}
		if checks > mostChecks || s.is(farEffect) {
			return t[:i]
		}
	}
	return t
}

// hoist rewrites a run, which ends with a check.
func (f *function) hoist(run trace) {
	slow, last := f.copied(run, 0)
	last.Code = []*ptxir.Statement{ptxir.NewInstruction("trap")} // one check or another fails
	w := f.newWriter()
	fails, exact := w.speculateTests(run)
	var makeSure []*ptxir.Block
	if !exact {
		makeSure = f.testInTurn(run, slow[0])
	}
	for _, s := range run {
		if s.exit != nil {
			s.block.Next, s.block.Taken = f.onlyWayOn(s.block), nil
		}
	}
	first := run[0].block
	at := len(first.Code)
	if run[0].exit == nil {
		at = slices.Index(first.Code, run[0].Statement)
	}
	rest := &ptxir.Block{Code: first.Code[at:], Test: first.Test, Taken: first.Taken, Next: first.Next}
	if !exact {
		makeSure[len(makeSure)-1].Next, slow = rest, append(makeSure, slow...)
	}
	first.Code, first.Test, first.Taken, first.Next = slices.Concat(first.Code[:at], w.Code), fails, slow[0], rest
	f.returns[rest], f.followers[rest], f.followers[first] = true, f.followers[first], []*ptxir.Block{rest}
	final := f.blocks[len(f.blocks)-1]
	f.followers[final] = append(f.followers[final], slow...)
}

// testInTurn returns blocks that make a run's tests on spare registers, one by one so as to need few. The last has no Next yet.
func (f *function) testInTurn(run trace, failed *ptxir.Block) (blocks []*ptxir.Block) {
	w := f.newWriter()
	for i, needed := range run.slice() {
		if s := run[i]; s.exit != nil {
			b := &ptxir.Block{Code: w.Code, Test: w.current(s.leaves()), Taken: failed}
			if len(blocks) > 0 {
				blocks[len(blocks)-1].Next = b
			}
			blocks, w.Code = append(blocks, b), nil
		} else if needed {
			w.speculate(s.Statement)
		}
	}
	return blocks
}
