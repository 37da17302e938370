package versioning

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Limits of unrolling.
const (
	mostCopies = 4
	// mostLoads is enough to fill the path to memory, and more would cost registers.
	mostLoads = 8
	// mostUnrolled is in instructions. A longer loop has other work to hide a load behind.
	mostUnrolled = 240
)

// versionLoops puts a fast version before each loop where that pays.
func (f *function) versionLoops() (changed bool) {
	for _, header := range f.blocks {
		if len(header.Predecessors) < 2 {
			continue
		}
		for _, latch := range header.Predecessors {
			if blocks := loopOf(header, latch); blocks != nil && f.version(blocks) {
				changed = true
				break
			}
		}
	}
	return changed
}

// loopOf returns the blocks of a loop that has one path and one way in, or nil.
func loopOf(header, latch *ptxir.Block) []*ptxir.Block {
	const mostBlocks = 16
	blocks := []*ptxir.Block{latch}
	for b := latch; b != header; blocks = append(blocks, b) {
		if len(b.Predecessors) != 1 || len(blocks) > mostBlocks {
			return nil
		}
		b = b.Predecessors[0]
	}
	slices.Reverse(blocks)
	return blocks
}

// version puts the fast loop before one, which is left to do the iterations that remain.
func (f *function) version(blocks []*ptxir.Block) bool {
	header := blocks[0]
	var iteration trace
	for i, b := range blocks {
		iteration = f.extend(iteration, b, blocks[(i+1)%len(blocks)])
	}
	if header.NoUnroll || header.Index == 0 || !f.returns[header] || iteration.exits() == 0 || iteration.count(fixed) > 0 {
		return false
	}
	fast := f.countedVersion(iteration, header)
	if fast == nil {
		fast = f.unrolledVersion(iteration, header)
	}
	if fast == nil {
		return false
	}
	for _, b := range header.Predecessors {
		if slices.Contains(blocks, b) {
			continue
		}
		if b.Taken == header {
			b.Taken = fast[0]
		}
		if b.Next == header {
			b.Next = fast[0]
		}
	}
	for _, s := range iteration {
		if s.exit != nil {
			s.exit.Predecessors = append(s.exit.Predecessors, fast[0])
		}
	}
	// It goes last, since a .loc may refer only to those above it.
	final := slices.MaxFunc(blocks, func(a, b *ptxir.Block) int { return a.Index - b.Index })
	f.followers[final] = append(f.followers[final], fast...)
	header.NoUnroll, f.remainders[header], f.returns[fast[0]] = true, true, true
	return true
}

// unrolledVersion makes a loop that does several iterations at once, for one that cannot be counted without dividing.
func (f *function) unrolledVersion(iteration trace, header *ptxir.Block) []*ptxir.Block {
	loads := iteration.count(farLoad)
	// After a store that may be to the same place, the next iteration's loads must wait in any case.
	if loads == 0 || iteration.count(farEffect)+iteration.count(matrix) > 0 {
		return nil
	}
	copies := min(mostCopies, mostLoads/loads, mostUnrolled/len(iteration))
	all := slices.Repeat(iteration, copies)
	ahead := all.toLastLoad()
	if copies < 2 || ahead.exits() == 0 || ahead.speculable() < len(ahead) {
		return nil
	}
	w := f.newWriter()
	leaves, _ := w.speculateTests(ahead)
	entry := &ptxir.Block{NoUnroll: true, Test: leaves, Taken: header}
	body, last := f.copied(all, len(ahead))
	entry.Code, entry.Next, last.Next = w.Code, body[0], entry
	return append([]*ptxir.Block{entry}, body...)
}
