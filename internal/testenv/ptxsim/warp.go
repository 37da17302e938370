package ptxsim

import (
	"iter"
	"math/bits"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

const warpSize = 32

type warp struct {
	block *block
	index int
	lanes [warpSize]*thread
	live  uint32 // the lanes that exist and have not exited
	// arrived is set while it waits at a barrier for other warps.
	arrived bool
	// patience counts the turns for which lanes have waited for others to converge.
	patience int
}

// A company says which lanes an instruction waits for.
type company uint8

const (
	members   company = iota // those in its mask, at any instruction that has the same opcode
	converged                // those that happen to come
	liveLanes                // all that have not exited
	allLanes                 // all 32
)

// A rendezvous is an instruction that lanes run together.
type rendezvous struct {
	op      *ptxir.Opcode
	company company
	aligned bool
	mask    slot
	in, out []slot
	address address
	// complete runs it for a group of lanes, each of which has its own operands in its own rendezvous.
	complete func(w *warp, group uint32)
}

func (r *rendezvous) wait(t *thread) {
	t.waiting = r
	t.stop()
}

func (t *thread) in(i int) value     { return t.regs[t.waiting.in[i]] }
func (t *thread) out(i int, v value) { t.regs[t.waiting.out[i]] = v }

func (t *thread) members() uint32 { return uint32(t.regs[t.waiting.mask].known("a mask of lanes")) }

// each yields the lanes of a mask, in order.
func (w *warp) each(mask uint32) iter.Seq[*thread] {
	return func(yield func(*thread) bool) {
		for mask != 0 && yield(w.first(mask)) {
			mask &= mask - 1
		}
	}
}

func (w *warp) first(mask uint32) *thread { return w.lanes[bits.TrailingZeros32(mask)] }

// where returns the lanes of a mask of which something is true.
func (w *warp) where(mask uint32, is func(*thread) bool) (found uint32) {
	for t := range w.each(mask) {
		if is(t) {
			found |= 1 << t.lane
		}
	}
	return found
}

// turn runs each lane that can run, and then each instruction that has its lanes. It reports whether anything moved.
func (w *warp) turn() (moved bool) {
	if w.arrived {
		return false
	}
	for t := range w.each(w.live) {
		if t.waiting == nil {
			w.block.launch.give(t)
			moved = true
		}
	}
	waiting := w.where(w.live, func(t *thread) bool { return t.waiting != nil })
	return waiting != 0 && (w.meetMembers(waiting) || w.meetConverged(waiting) || w.meetAll(waiting)) || moved
}

func (w *warp) complete(group uint32) {
	first := w.first(group)
	w.block.launch.current = first
	if first.waiting.complete(w, group); !w.arrived {
		w.release(group)
	}
}

func (w *warp) release(group uint32) {
	for t := range w.each(group) {
		t.waiting = nil
	}
}

func (w *warp) meetMembers(waiting uint32) (met bool) {
	for left := w.where(waiting, func(t *thread) bool { return t.waiting.company == members }); left != 0; {
		t := w.first(left)
		w.block.launch.current = t
		mask := t.members()
		if mask>>t.lane&1 == 0 {
			fail(ErrDivergent, "lane %d is not in its own mask, %#08x", t.lane, mask)
		}
		group := w.where(left&mask, func(u *thread) bool { return u.waiting.op.Text == t.waiting.op.Text && u.members() == mask })
		if left &^= group; group == mask&w.live {
			w.complete(group)
			met = true
		}
	}
	return met
}

// meetConverged lets the group go that is furthest behind, since it may yet join the others, as it would on a GPU.
func (w *warp) meetConverged(waiting uint32) bool {
	const mostTurns = 64 // the lanes that still run may be waiting for these
	candidates := w.where(waiting, func(t *thread) bool { return t.waiting.company == converged })
	if candidates == 0 {
		return false
	}
	if w.patience++; waiting != w.live && w.patience < mostTurns {
		return false
	}
	last := w.first(candidates)
	for t := range w.each(candidates) {
		if comparePlaces(t, last) < 0 {
			last = t
		}
	}
	w.patience = 0
	w.complete(w.where(candidates, func(t *thread) bool { return comparePlaces(t, last) == 0 }))
	return true
}

// meetAll runs a barrier or a matrix instruction, once no lane can do anything else.
func (w *warp) meetAll(waiting uint32) bool {
	if waiting != w.live {
		return false
	}
	if aligned := w.where(waiting, func(t *thread) bool { return t.waiting.aligned }); aligned != 0 {
		t := w.first(aligned)
		w.block.launch.current = t
		for u := range w.each(waiting) {
			// Lanes may come to one barrier by different calls, as ptxlink's own have them do. A function
			// with a matrix instruction is different: ptxas is free to inline it, and so to copy that.
			if u.waiting == t.waiting && t.waiting.company == allLanes && comparePlaces(t, u) != 0 {
				fail(ErrDivergent, "the instruction is aligned, but lane %d came to it through other calls", u.lane)
			} else if u.waiting != t.waiting {
				fail(ErrDivergent, "the instruction is aligned, but lane %d is at another: %s in %s", u.lane, u.instruction(), u.function.symbol.Name)
			}
		}
		if t.waiting.company == allLanes && ^waiting != 0 {
			fail(ErrDivergent, "the instruction needs a whole warp, but lanes %#08x miss it", ^waiting)
		}
	} else if w.where(waiting, func(t *thread) bool { return t.waiting.company == liveLanes }) != waiting {
		return false
	}
	w.complete(waiting)
	return true
}
