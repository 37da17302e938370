package overlap

import (
	"slices"
	"strings"
)

// A trace is one path through some blocks, with the ways out of it.
type trace []step

// A step is an instruction of a block, or, if that is nil, the block's test.
type step struct {
	*instruction
	block *block
	// exit is where the test leaves the trace for.
	exit *block
}

// extend adds a block, after which the trace goes on to next.
func (t trace) extend(b, next *block) trace {
	for _, in := range b.instructions {
		t = append(t, step{instruction: in, block: b})
	}
	switch {
	case b.taken == nil || next == nil || b.taken == b.next:
		return t
	case b.taken == next:
		return append(t, step{block: b, exit: b.next})
	}
	return append(t, step{block: b, exit: b.taken})
}

func (s step) is(kinds ...kind) bool { return s.instruction != nil && slices.Contains(kinds, s.kind) }

func (t trace) count(kinds ...kind) (n int) {
	for _, s := range t {
		if s.is(kinds...) {
			n++
		}
	}
	return n
}

// leaves returns the predicate under which a test leaves the trace.
func (s step) leaves() string {
	if s.exit == s.block.taken {
		return s.block.test
	}
	return strings.TrimPrefix("!"+s.block.test, "!!")
}

func predicate(test string) string { return strings.TrimPrefix(test, "!") }

// foreseeable returns how much of the trace has only tests that can be made at
// its start, since they depend on no load. It ends before an instruction that cannot be copied.
func (t trace) foreseeable() int {
	unknown := map[string]bool{}
	for i, s := range t {
		if s.is(fixed) || s.exit != nil && unknown[predicate(s.block.test)] {
			return i
		} else if s.exit != nil {
			continue
		}
		results, sources := s.operands()
		late := s.kind != pure
		for name := range names(sources) {
			late = late || unknown[name]
		}
		for name := range names(results) {
			unknown[name] = late
		}
	}
	return len(t)
}

// toLastLoad cuts the trace after its last far load. Later tests hold nothing up.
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
	needed, wanted := make([]bool, len(t)), map[string]bool{}
	for i, s := range slices.Backward(t) {
		if s.exit != nil {
			needed[i], wanted[predicate(s.block.test)] = true, true
			continue
		}
		results, sources := s.operands()
		for name := range names(results) {
			needed[i], wanted[name] = needed[i] || wanted[name], false
		}
		for name := range names(sources) {
			wanted[name] = wanted[name] || needed[i]
		}
	}
	return needed
}

// copied returns new blocks that do what the trace does, and the last of them,
// which has no successor yet. The tests before the step firstTest are left out.
func (t trace) copied(firstTest int) (blocks []*block, last *block) {
	last = &block{}
	blocks = append(blocks, last)
	location := ""
	for i, s := range t {
		if s.exit == nil {
			in := *s.instruction
			if in.before = ""; in.location != location {
				in.before, location = in.location, in.location
			}
			last.instructions = append(last.instructions, &in)
		} else if i >= firstTest {
			last.test, last.taken, last.next = s.leaves(), s.exit, &block{}
			last = last.next
			blocks = append(blocks, last)
		}
	}
	return blocks, last
}
