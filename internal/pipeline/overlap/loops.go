package overlap

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Limits of unrolling.
const (
	mostCopies = 4
	// mostLoads is enough to fill the path to memory, and more would cost registers.
	mostLoads = 8
	// mostUnrolled is in instructions. A longer loop has other work to hide a load behind.
	mostUnrolled = 240
)

// unrollLoops puts a quick loop, which does several turns at once, before each loop where that pays.
func (f *function) unrollLoops() (changed bool) {
	for _, header := range f.blocks {
		for _, latch := range header.predecessors {
			if len(header.predecessors) < 2 {
				break
			}
			if blocks := loopOf(header, latch); blocks != nil && f.unroll(blocks) {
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

func (f *function) unroll(blocks []*block) bool {
	header := blocks[0]
	var turn trace
	for i, b := range blocks {
		turn = turn.extend(b, blocks[(i+1)%len(blocks)])
	}
	loads := turn.count(farLoad)
	// After a store that may be to the same place, the next turn's loads must wait in any case.
	if loads == 0 || header.noUnroll || header.index == 0 || !header.returns || turn.count(farEffect, matrix, fixed) > 0 {
		return false
	}
	xc, _ := strconv.Atoi(os.Getenv("XCOPIES"))
	copies := min(max(xc, mostCopies), mostLoads/loads, mostUnrolled/len(turn))
	all := slices.Repeat(turn, copies)
	ahead := all.toLastLoad()
	if copies < 2 || ahead.exits() == 0 || ahead.foreseeable() < len(ahead) || isCounted(turn) {
		return false
	}
	quick := &block{noUnroll: true, returns: true, taken: header}
	quick.instructions, quick.test = f.foresee(ahead)
	body, last := all.copied(len(ahead))
	quick.next, last.next = body[0], quick
	for _, b := range header.predecessors {
		if slices.Contains(blocks, b) {
			continue
		}
		if b.taken == header {
			b.taken = quick
		}
		if b.next == header {
			b.next = quick
		}
	}
	for _, s := range turn {
		if s.exit != nil {
			s.exit.predecessors = append(s.exit.predecessors, quick)
		}
	}
	// It goes last, since a .loc may refer only to those above it.
	final := slices.MaxFunc(blocks, func(a, b *block) int { return a.index - b.index })
	final.followers = append(append(final.followers, quick), body...)
	header.noUnroll = true
	return true
}

// isCounted reports whether a loop has one exit and a constant step. ptxas unrolls those itself.
func isCounted(turn trace) bool {
	for i, needed := range turn.slice() {
		if s := turn[i]; needed && s.exit == nil && strings.HasPrefix(s.statement(), "add.") && turn.exits() == 1 {
			if text := s.statement(); !strings.Contains(text[strings.LastIndexByte(text, ',')+1:], "%") {
				return true
			}
		}
	}
	return false
}
