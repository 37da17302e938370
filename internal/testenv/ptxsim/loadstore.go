package ptxsim

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// space returns the one that the instruction names. It allows the modifiers for caches and for the order
// of accesses, which mean nothing where one thread runs at a time.
func (c *compiler) space() ptxir.Space {
	c.allow(".weak", ".volatile", ".relaxed", ".acquire", ".release", ".acq_rel", ".mmio", ".cta", ".cluster", ".gpu", ".sys",
		".ca", ".cg", ".cs", ".lu", ".cv", ".wb", ".wt", ".nc", ".v2", ".v4", ".v8")
	for _, m := range c.op.Modifiers {
		if base, _, _ := strings.Cut(m, "::"); base == string(c.op.Space) || base == ".L1" || base == ".L2" {
			c.allow(m)
		}
	}
	return c.op.Space
}

// A piece is up to eight bytes of an access, with the slot that they come from or go to.
type piece struct {
	slot         slot
	offset, size int
	extension    extension
}

// pieces splits the data of a load, a store or an atomic operation, and returns its whole size.
func (c *compiler) pieces(operand int, isResult bool) (pieces []piece, size int) {
	t, elements := c.typeAt(-1), c.elements(operand)
	each := int(t.Size())
	if len(elements) != c.op.Lanes || each == 0 {
		fail(ErrUnsupported, "its data does not fit its type")
	}
	for i, o := range elements {
		p := piece{offset: i * each, size: min(each, 8), extension: extensionTo(o, t)}
		if !isResult {
			p.slot = c.read(o, t)
		} else if p.slot = c.written(o); o.Kind == ptxir.Register {
			c.checkWidth(o, t)
		}
		if pieces = append(pieces, p); each == 16 {
			p.slot, p.offset = p.slot+1, p.offset+8
			pieces = append(pieces, p)
		}
	}
	return pieces, each * len(elements)
}

// paramAt checks an access to a .param variable that lies in slots. It reports false for any other.
func (c *compiler) paramAt(operand, size int) (first slot, offset int, ok bool) {
	o := c.operand(operand)
	if o.Kind == ptxir.Expression {
		o = evaluateAddress(o)
	}
	l := o.Local
	if _, onStack := c.onStack[o.Reg()]; onStack || o.Kind != ptxir.Address || l == nil || l.Space != ptxir.ParamSpace || c.kernelParam(l) >= 0 {
		return 0, 0, false
	}
	switch {
	case c.op.Space != ptxir.ParamSpace:
		fail(ErrWrongSpace, "a %s access to the parameter %s", spaceName(c.op.Space), l.Name)
	case c.op.Name == "ld" && o.Value >= 0 && o.Value < l.Size && o.Value+int64(size) <= (l.Size+7)&^7 && o.Value%int64(size) == 0 && l.Align >= size:
		// LLVM widens a load into the padding that its alignment leaves, whose bits are unset.
	case o.Value < 0 || o.Value+int64(size) > l.Size:
		fail(ErrOutOfBounds, "%d bytes at offset %d of %s, which has %d", size, o.Value, l.Name, l.Size)
	case o.Value%int64(size) != 0 || l.Align < size:
		fail(ErrMisaligned, "%d bytes at offset %d of %s, which is aligned to %d", size, o.Value, l.Name, l.Align)
	}
	return c.variable(o.Reg()).first, int(o.Value), true
}

func (c *compiler) load() step {
	space := c.space()
	pieces, size := c.pieces(0, true)
	if first, offset, ok := c.paramAt(1, size); ok {
		return func(t *thread) {
			for _, p := range pieces {
				at := offset + p.offset
				t.regs[p.slot] = p.extension.of(t.regs[first+slot(at>>3)].field(at&7*8, p.size*8))
			}
		}
	}
	from, cost, freezes := c.address(1, space), 0, size == 4 && c.swapped[placeOf(c.operand(1))]
	if c.op.Effects&ptxir.Ordered != 0 {
		cost = pollCost
	} else if len(pieces) == 1 && !freezes {
		d, extension := pieces[0].slot, pieces[0].extension
		return func(t *thread) {
			m, at := from.locate(t, size, reading)
			t.regs[d] = extension.of(m.load(at, size))
		}
	}
	return func(t *thread) {
		m, at := from.locate(t, size, reading)
		if freezes {
			m.freeze(at)
		}
		for _, p := range pieces {
			t.regs[p.slot] = p.extension.of(m.load(at+p.offset, p.size))
		}
		if m != &t.stack.memory {
			t.fuel -= cost
		}
	}
}

func (c *compiler) store() step {
	space := c.space()
	pieces, size := c.pieces(1, false)
	if first, offset, ok := c.paramAt(0, size); ok {
		return func(t *thread) {
			for _, p := range pieces {
				at := offset + p.offset
				word, mask := &t.regs[first+slot(at>>3)], ones(p.size*8)
				*word = word.and(^(mask << (at & 7 * 8))).join(t.regs[p.slot].and(mask).shiftLeft(at & 7 * 8))
			}
		}
	}
	to := c.address(0, space)
	return func(t *thread) {
		m, at := to.locate(t, size, writing)
		for i := range pieces {
			p := &pieces[i]
			t.store(m, at+p.offset, p.size, t.regs[p.slot])
		}
	}
}

// convertAddress checks nothing, since a compiler may convert an address that it will not use.
func (c *compiler) convertAddress() step {
	space := c.space()
	if c.op.Name == "isspacep" {
		d, a := c.resultOf(pred), c.source(1, u64)
		return func(t *thread) {
			in := spaceOf(t.regs[a].bits)
			// The ISA puts the window of a kernel's parameters inside the global one.
			t.regs[d] = spread(bit(in == space || in == ptxir.ParamSpace && space == ptxir.GlobalSpace), t.regs[a].unset, 1)
		}
	}
	if c.scalarType().Bits() != 64 {
		return c.unknown()
	}
	d, a, offset := c.resultOf(u64), c.source(1, u64), window(space)
	if c.has(".to") {
		offset = -offset
	}
	return func(t *thread) { t.regs[d] = carried(t.regs[a].bits+offset, t.regs[a].unset, ones(64)) }
}

func (c *compiler) dynamicStack() step {
	kind := c.scalarType()
	if c.op.Name == "stackrestore" {
		a := c.source(0, kind)
		return func(t *thread) {
			top := t.regs[a].known("the stack pointer") - localBase
			if top > uint64(t.stack.top) || top < uint64(t.top) {
				fail(ErrOutOfBounds, "the stack pointer is not one that this call saved")
			}
			if len(t.function.variables) == 0 || int(top) >= t.locals+len(t.function.variables) {
				t.stack.top = int(top)
				return
			}
			// A pointer into one of the call's own variables lends what is below to its callees. Here they only count against it.
			t.room, t.isBounded = 0, true
			for at := int(top) - 1; at >= t.locals && t.stack.inUse[at]; at-- {
				t.room++
			}
		}
	}
	d := c.resultOf(kind)
	if c.op.Name == "stacksave" {
		return func(t *thread) { t.regs[d] = value{bits: localBase + uint64(t.stack.top)} }
	}
	c.allow(".local")
	size, align := c.source(1, kind), 8
	if len(c.in.Operands) > 2 {
		align = max(align, int(min(c.operand(2).Value, mostStackBytes)))
	}
	return func(t *thread) {
		inUse, at := withVariable(nil, int(min(t.regs[size].known("a size"), mostStackBytes)), align)
		t.regs[d] = value{bits: localBase + uint64(t.stack.push(inUse, 2*align)+at)}
	}
}

func (c *compiler) move() step {
	kind, to, from := c.typeAt(0), c.elements(0), c.elements(1)
	width := widthOf(kind)
	if c.anyOf(".v2", ".v4"); len(to) == 1 && len(from) == 1 && width <= 64 {
		d, a := c.resultOf(kind), c.read(from[0], kind)
		return func(t *thread) { t.regs[d] = t.regs[a] }
	}
	// Both sides are cut into fields of the narrower one's width.
	whole := width * c.op.Lanes
	field := min(whole/max(len(to), len(from), 1), 64)
	if field < 8 || whole/field > 4 || len(to) == 0 || len(from) == 0 {
		return c.unknown()
	}
	type part struct {
		slot  slot
		shift int
	}
	parts := func(operands []ptxir.Operand, slotOf func(ptxir.Operand, ptxir.Type) slot) (all []part) {
		each := whole / len(operands)
		for _, o := range operands {
			t := ptxir.Untyped(each)
			if each == width {
				t = kind
			}
			for first, at := slotOf(o, t), 0; at < each; at += field {
				all = append(all, part{first + slot(at/64), at % 64})
			}
		}
		return all
	}
	sources, results := parts(from, c.read), parts(to, func(o ptxir.Operand, _ ptxir.Type) slot { return c.written(o) })
	if len(sources) != len(results) {
		return c.unknown()
	}
	return func(t *thread) {
		var fields [4]value
		for i, p := range sources {
			fields[i] = t.regs[p.slot].field(p.shift, field)
		}
		for i, p := range results {
			t.regs[p.slot] = t.regs[p.slot].and(ones(p.shift)).join(fields[i].shiftLeft(p.shift))
		}
	}
}
