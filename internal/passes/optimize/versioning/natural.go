package versioning

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A loop has one way in and one way round, and may branch within.
type loop struct {
	header, latch *ptxir.Block
	blocks        map[*ptxir.Block]bool
}

// headers returns the blocks that a search comes back to, among which is every loop's. Most that have two ways in are not.
func (f *function) headers() map[*ptxir.Block]bool {
	headers, seen, open := map[*ptxir.Block]bool{}, make([]bool, len(f.blocks)), make([]bool, len(f.blocks))
	var visit func(b *ptxir.Block)
	visit = func(b *ptxir.Block) {
		switch {
		case b == nil:
		case open[b.Index]:
			headers[b] = true
		case !seen[b.Index]:
			seen[b.Index], open[b.Index] = true, true
			visit(b.Taken)
			visit(b.Next)
			open[b.Index] = false
		}
	}
	visit(f.blocks[0])
	return headers
}

// newLoop returns nil unless a branch from latch to header closes a loop that is not too large.
func newLoop(entry, header, latch *ptxir.Block) *loop {
	const mostBlocks = 96
	l := &loop{header, latch, map[*ptxir.Block]bool{header: true}}
	for work := []*ptxir.Block{latch}; len(work) > 0; work = work[1:] {
		if b := work[0]; !l.blocks[b] {
			if len(b.Predecessors) == 0 || b == entry || len(l.blocks) > mostBlocks {
				return nil
			}
			l.blocks[b], work = true, append(work, b.Predecessors...)
		}
	}
	if slices.ContainsFunc(header.Predecessors, func(b *ptxir.Block) bool { return b != latch && l.blocks[b] }) {
		return nil
	}
	return l
}

// after returns the blocks that can follow one in the same iteration, without passing through another.
func (l *loop) after(from, stop *ptxir.Block) (found []*ptxir.Block) {
	seen := map[*ptxir.Block]bool{l.header: true, stop: true}
	for work := from.Successors(); len(work) > 0; work = work[1:] {
		if b := work[0]; l.blocks[b] && !seen[b] {
			seen[b], found, work = true, append(found, b), append(work, b.Successors()...)
		}
	}
	return found
}

// runsOnce reports whether each whole iteration passes through a block just once.
func (l *loop) runsOnce(b *ptxir.Block) bool {
	return (b == l.latch || !slices.Contains(l.after(l.header, b), l.latch)) && !slices.Contains(l.after(b, nil), b)
}

// wayOn returns a block's one successor in the loop, or nil.
func (l *loop) wayOn(b *ptxir.Block) *ptxir.Block {
	if ways := slices.DeleteFunc(b.Successors(), func(s *ptxir.Block) bool { return !l.blocks[s] }); len(ways) == 1 {
		return ways[0]
	}
	return nil
}

// traceOf returns an iteration. What may run more or less often than once is in its place, as fixed instructions with no tests.
func (f *function) traceOf(l *loop) (t trace) {
	// A search finds each of these before those that it leads to.
	once := slices.DeleteFunc(l.after(l.header, nil), func(b *ptxir.Block) bool { return !l.runsOnce(b) })
	once = slices.Insert(once, 0, l.header)
	for i, b := range once {
		t = f.extend(t, b, l.wayOn(b))
		for _, other := range l.after(b, once[(i+1)%len(once)]) {
			for _, s := range f.extend(nil, other, nil) {
				s.kind = fixed
				t = append(t, s)
			}
		}
	}
	return t
}

// exits returns the block by which a thread must leave the loop unless the launch fails, or nil, and the number of ways to fail.
func (l *loop) exits(endsLaunch func(string) bool) (end *ptxir.Block, checks int) {
	for b := range l.blocks {
		for _, s := range b.Successors() {
			if l.blocks[s] {
				continue
			} else if _, fatal := fatalReads(s, endsLaunch); fatal {
				checks++
				continue
			} else if end != nil {
				return nil, 0
			}
			end = b
		}
	}
	return end, checks
}

// fatalReads reports whether a block goes straight on to end the launch, and returns the registers that it reads on the way.
func fatalReads(b *ptxir.Block, endsLaunch func(string) bool) (reads []ptxir.Reg, fatal bool) {
	const mostBlocks = 6
	for range mostBlocks {
		for _, in := range b.Code {
			if in.Kind != ptxir.Instruction {
				continue
			}
			for r := range in.Reads() {
				reads = append(reads, r.Reg())
			}
			switch call, isCall := in.Call(); {
			case in.Guard != nil:
				return nil, false
			case in.Op.Name == "trap", isCall && endsLaunch(call.Callee.Symbol()):
				return reads, true
			case in.Effects() != 0 && in.Op.Space != ptxir.ParamSpace:
				return nil, false
			}
		}
		if b.Taken != nil || b.Next == nil {
			break
		}
		b = b.Next
	}
	return nil, false
}
