package ptxsim

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// withMembers finishes an instruction that has its mask of lanes at an operand.
func (c *compiler) withMembers(operand int, r *rendezvous) step {
	r.op, r.company, r.mask = c.op, members, c.source(operand, u32)
	return r.wait
}

// gather returns the first source of each lane of a group, before any result is written. The other lanes' are unset.
func (w *warp) gather(group uint32) (values [warpSize]value) {
	for lane := range values {
		if values[lane].unset = ones(32); group>>lane&1 != 0 {
			values[lane] = w.lanes[lane].in(0)
		}
	}
	return values
}

func (c *compiler) collective() step {
	r := &rendezvous{op: c.op, company: converged, out: c.results()}
	switch c.op.Name {
	case "activemask":
		r.complete = func(w *warp, group uint32) { w.broadcast(group, value{bits: uint64(group)}) }
		return r.wait
	case "elect":
		r.complete = func(w *warp, group uint32) {
			for t := range w.each(group) {
				t.out(0, value{bits: uint64(w.first(group).lane)})
				t.out(1, value{bits: bit(t == w.first(group))})
			}
		}
	case "shfl":
		r.in, r.complete = []slot{c.source(1, u32), c.source(2, u32), c.source(3, u32)}, c.shuffle()
	case "vote":
		r.in, r.complete = []slot{c.source(1, pred)}, c.vote()
	case "match":
		r.in, r.complete = []slot{c.source(1, c.scalarType())}, c.match()
	default:
		r.in, r.complete = []slot{c.source(1, u32)}, c.reduce(c.scalarType())
	}
	c.oneOf(".sync")
	return c.withMembers(1+len(r.in), r)
}

func (w *warp) broadcast(group uint32, v value) {
	for t := range w.each(group) {
		t.out(0, v)
	}
}

func (c *compiler) shuffle() func(*warp, uint32) {
	mode := c.oneOf(".up", ".down", ".bfly", ".idx")
	return func(w *warp, group uint32) {
		values := w.gather(group)
		for t := range w.each(group) {
			b, bounds := t.in(1).and(31), t.in(2).and(0x1f1f)
			by, segment := int(b.bits), int(bounds.bits>>8)
			limit := t.lane&segment | int(bounds.bits&31)&^segment
			var from int
			switch mode {
			case ".up":
				from = t.lane - by
			case ".down":
				from = t.lane + by
			case ".bfly":
				from = t.lane ^ by
			default:
				from = t.lane&segment | by&^segment
			}
			inRange := mode == ".up" && from >= limit || mode != ".up" && from <= limit
			if !inRange {
				from = t.lane
			}
			unset := b.unset | bounds.unset
			t.out(0, values[from].join(spread(0, unset, ones(32))))
			t.out(1, spread(bit(inRange), unset, 1))
		}
	}
}

func (c *compiler) vote() func(*warp, uint32) {
	mode := c.oneOf(".all", ".any", ".uni", ".ballot")
	return func(w *warp, group uint32) {
		ballot, all, some := value{}, value{bits: 1}, value{}
		for t := range w.each(group) {
			ballot, all, some = ballot.join(t.in(0).shiftLeft(t.lane)), and(all, t.in(0)), or(some, t.in(0))
		}
		switch mode {
		case ".all":
			ballot = all
		case ".any":
			ballot = some
		case ".uni":
			ballot = or(all, xor(some, value{bits: 1}))
		}
		w.broadcast(group, ballot)
	}
}

func (c *compiler) match() func(*warp, uint32) {
	all := c.oneOf(".any", ".all") == ".all"
	return func(w *warp, group uint32) {
		values, unset := w.gather(group), uint64(0)
		for t := range w.each(group) {
			unset |= values[t.lane].unset
		}
		for t := range w.each(group) {
			same := w.where(group, func(u *thread) bool { return values[u.lane].bits == values[t.lane].bits })
			if all && same != group {
				same = 0
			}
			t.out(0, spread(uint64(same), unset, ones(32)))
			t.out(1, spread(bit(same != 0), unset, 1))
		}
	}
}

func (c *compiler) reduce(kind ptxir.Type) func(*warp, uint32) {
	combine := c.atomicUpdate(c.oneOf(".add", ".min", ".max", ".and", ".or", ".xor"), kind)
	return func(w *warp, group uint32) {
		total := w.first(group).in(0)
		for t := range w.each(group & (group - 1)) {
			total = combine(total, t.in(0), false).and(ones(32))
		}
		w.broadcast(group, total)
	}
}
