package ptxsim

// A barrier is one of a block's sixteen. It counts whole warps, however many of their lanes are live.
type barrier struct {
	arrived  int // threads
	expected int // or 0 for all of the block that have not exited
	waiting  []*warp
}

// The operands of a barrier's rendezvous.
const (
	barrierName = iota
	barrierCount
	barrierVote
)

func (c *compiler) barrier() step {
	if c.has(".warp") {
		c.allow(".sync")
		return c.withMembers(0, &rendezvous{complete: func(*warp, uint32) {}})
	}
	c.allow(".cta", ".aligned")
	r := &rendezvous{op: c.op, company: liveLanes, aligned: c.op.Name == "bar" || c.has(".aligned"), complete: arrive}
	r.in = []slot{0, c.constant(0), c.constant(0)}
	first, end := 0, len(c.in.Operands)
	if c.oneOf(".sync", ".arrive", ".red") == ".red" {
		c.oneOf(".popc", ".and", ".or")
		first, end = 1, end-1
		r.out, r.in[barrierVote] = []slot{c.result(0)}, c.source(end, pred)
	}
	if r.in[barrierName] = c.source(first, u32); end > first+1 {
		r.in[barrierCount] = c.source(first+1, u32)
	}
	return r.wait
}

func arrive(w *warp, group uint32) {
	first := w.first(group)
	name, expected := first.in(barrierName).known("a barrier"), int(first.in(barrierCount).known("a barrier's count"))
	for t := range w.each(group) {
		if t.in(barrierName) != first.in(barrierName) {
			fail(ErrDeadlock, "lanes %d and %d of a warp wait at different barriers", first.lane, t.lane)
		}
	}
	if name >= uint64(len(w.block.barriers)) || expected%warpSize != 0 {
		fail(ErrOutOfBounds, "there is no barrier %d for %d threads", name, expected)
	}
	b := &w.block.barriers[name]
	if b.arrived > 0 && b.expected != expected {
		fail(ErrDivergent, "warps disagree on how many threads barrier %d is for: %d and %d", name, b.expected, expected)
	}
	if b.expected, b.arrived = expected, b.arrived+warpSize; !first.waiting.op.Has(".arrive") {
		w.arrived, b.waiting = true, append(b.waiting, w)
	}
	if b.arrived == b.expected {
		b.open()
	}
}

// openBarriers opens those that are for the whole block, which a warp's exit may complete.
func (b *block) openBarriers() (opened bool) {
	live := 0
	for _, w := range b.warps {
		if w.live != 0 {
			live += warpSize
		}
	}
	for i := range b.barriers {
		if bar := &b.barriers[i]; bar.arrived > 0 && bar.expected == 0 && bar.arrived >= live {
			bar.open()
			opened = true
		}
	}
	return opened
}

func (b *barrier) open() {
	var threads, votes, unset uint64
	for _, w := range b.waiting {
		for t := range w.each(w.live) {
			vote := t.in(barrierVote)
			threads, votes, unset = threads+1, votes+vote.bits, unset|vote.unset
		}
	}
	for _, w := range b.waiting {
		for t := range w.each(w.live) {
			switch op := t.waiting.op; {
			case len(t.waiting.out) == 0:
			case op.Has(".popc"):
				t.out(0, spread(votes, unset, ones(32)))
			case op.Has(".and"):
				t.out(0, value{bit(votes == threads), unset})
			default:
				t.out(0, value{bit(votes > 0), unset})
			}
		}
		w.arrived = false
		w.release(w.live)
	}
	*b = barrier{}
}
