package overlap

import (
	"slices"
)

// Limits of unrolling.
const (
	mostCopies = 4
	// mostLoads is enough to fill the path to memory, and more would cost registers.
	mostLoads = 8
	// mostUnrolled is in instructions. A longer loop has other work to hide a load behind.
	mostUnrolled = 240
)

// quickenLoops puts a quick loop before each loop where that pays.
func (f *function) quickenLoops() (changed bool) {
	for _, header := range f.blocks {
		for _, latch := range header.predecessors {
			if len(header.predecessors) < 2 {
				break
			}
			if blocks := loopOf(header, latch); blocks != nil && f.quicken(blocks) {
				changed = true
				break
			}
		}
	}
	return changed
}

// loopOf returns the blocks of a loop that has one path and one way in, or nil.
func loopOf(header, latch *block) []*block {
	const mostBlocks = 16
	blocks := []*block{latch}
	for b := latch; b != header; blocks = append(blocks, b) {
		if len(b.predecessors) != 1 || len(blocks) > mostBlocks {
			return nil
		}
		b = b.predecessors[0]
	}
	slices.Reverse(blocks)
	return blocks
}

// quicken puts the quick loop before one, which is left to do what turns remain.
func (f *function) quicken(blocks []*block) bool {
	header := blocks[0]
	var turn trace
	for i, b := range blocks {
		turn = turn.extend(b, blocks[(i+1)%len(blocks)])
	}
	if header.noUnroll || header.index == 0 || !header.returns || turn.exits() == 0 || turn.count(fixed) > 0 {
		return false
	}
	quick := f.count(turn, header)
	if quick == nil {
		quick = f.unroll(turn, header)
	}
	if quick == nil {
		return false
	}
	for _, b := range header.predecessors {
		if slices.Contains(blocks, b) {
			continue
		}
		if b.taken == header {
			b.taken = quick[0]
		}
		if b.next == header {
			b.next = quick[0]
		}
	}
	for _, s := range turn {
		if s.exit != nil {
			s.exit.predecessors = append(s.exit.predecessors, quick[0])
		}
	}
	// It goes last, since a .loc may refer only to those above it.
	final := slices.MaxFunc(blocks, func(a, b *block) int { return a.index - b.index })
	final.followers = append(final.followers, quick...)
	header.noUnroll, header.remains = true, true
	return true
}

// unroll makes a loop that does several turns at once, for one whose turns cannot be counted without dividing.
func (f *function) unroll(turn trace, header *block) []*block {
	loads := turn.count(farLoad)
	// After a store that may be to the same place, the next turn's loads must wait in any case.
	if loads == 0 || turn.count(farEffect, matrix) > 0 {
		return nil
	}
	copies := min(mostCopies, mostLoads/loads, mostUnrolled/len(turn))
	all := slices.Repeat(turn, copies)
	ahead := all.toLastLoad()
	if copies < 2 || ahead.exits() == 0 || ahead.foreseeable() < len(ahead) {
		return nil
	}
	w := &writer{function: f}
	entry := &block{noUnroll: true, returns: true, test: w.foresee(ahead), taken: header}
	body, last := all.copied(len(ahead))
	entry.instructions, entry.next, last.next = w.code, body[0], entry
	return append([]*block{entry}, body...)
}
