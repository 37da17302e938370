package ptxsim

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A pendingCopy is a cp.async that its thread has not waited for. Until then, its destination is unset.
type pendingCopy struct {
	to    *memory
	at    int
	bytes memory
	group int
}

// asyncCopies are those of one thread.
type asyncCopies struct {
	pending []pendingCopy
	groups  int // how many have been committed
}

// finish completes the copies of all groups but the latest few.
func (a *asyncCopies) finish(except int) {
	a.pending = slices.DeleteFunc(a.pending, func(p pendingCopy) bool {
		if p.group >= a.groups-except {
			return false
		}
		copy(p.to.data[p.at:], p.bytes.data)
		copy(p.to.unset[p.at:], p.bytes.unset)
		return true
	})
}

func (c *compiler) copyAsync() step {
	c.oneOf(".async")
	switch c.anyOf(".commit_group", ".wait_group", ".wait_all") {
	case ".commit_group":
		return func(t *thread) { t.copies.groups++ }
	case ".wait_group":
		except := int(c.operand(0).Value)
		return func(t *thread) { t.copies.finish(except) }
	case ".wait_all":
		return func(t *thread) {
			t.copies.groups++
			t.copies.finish(0)
		}
	}
	c.oneOf(".global")
	to, from, size := c.address(0, c.space()), c.address(1, ptxir.GlobalSpace), int(c.operand(2).Value)
	if size != 4 && size != 8 && size != 16 {
		return c.unknown()
	}
	taken := c.constant(uint64(size))
	if len(c.in.Operands) > 3+int(bit(c.has(".L2::cache_hint"))) {
		if o := c.operand(3); o.Kind == ptxir.Register && o.Local.Type == pred {
			ignore := c.read(o, pred)
			taken = c.computed(func(t *thread) value { return value{(1 - t.regs[ignore].bits) * uint64(size), t.regs[ignore].unset} })
		} else {
			taken = c.read(o, u32)
		}
	}
	return func(t *thread) {
		p, n := pendingCopy{bytes: zeroed(size), group: t.copies.groups}, int(t.regs[taken].known("a size"))
		if n > size {
			fail(ErrOutOfBounds, "it takes %d bytes for a copy of %d", n, size)
		} else if address := t.regs[from.base].bits + from.offset; n > 0 && address%uint64(size) != 0 {
			fail(ErrMisaligned, "%d bytes at %s", size, t.describe(address))
		}
		for i, source := 0, from; i < n; i, source.offset = i+1, source.offset+1 {
			m, at := source.locate(t, 1, reading)
			p.bytes.store(i, 1, m.load(at, 1))
		}
		p.to, p.at = to.locate(t, size, writing)
		fill(p.to.unset[p.at:p.at+size], 0xff)
		t.copies.pending = append(t.copies.pending, p)
	}
}
