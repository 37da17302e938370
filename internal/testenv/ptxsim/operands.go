package ptxsim

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

const (
	pred = ptxir.Pred
	u32  = ptxir.U32
	u64  = ptxir.B64
)

func widthOf(t ptxir.Type) int {
	switch t {
	case pred:
		return 1
	case ".e4m3x2", ".e5m2x2":
		return 16
	}
	return t.Bits()
}

// wordsOf returns how many slots a value of so many bits takes.
func wordsOf(width int) int { return (width + 63) / 64 }

// newSlots adds some that start unset.
func (c *compiler) newSlots(n, width int) slot {
	f := c.function
	first := slot(len(f.slots))
	for range n {
		f.slots = append(f.slots, value{unset: ones(min(width, 64))})
	}
	return first
}

func (c *compiler) constant(bits uint64) slot {
	s, ok := c.constants[bits]
	if !ok {
		s = c.newSlots(1, 64)
		c.constants[bits], c.function.slots[s] = s, value{bits: bits}
	}
	return s
}

// computed returns a slot that a step of its own fills, just before the current instruction.
func (c *compiler) computed(f func(*thread) value) slot {
	s := c.newSlots(1, 64)
	c.emit(func(t *thread) { t.regs[s] = f(t) })
	return s
}

// register returns the first slot of a register, or of the lane that o names.
func (c *compiler) register(o ptxir.Operand) slot {
	width := widthOf(o.Local.Type)
	s, ok := c.slots[o.Reg()]
	if !ok {
		s = c.newSlots(max(o.Local.Lanes*wordsOf(width), 1), width)
		c.slots[o.Reg()] = s
	}
	if o.Lane != 0 {
		lane := strings.IndexByte("xyzwrgba", o.Lane) % 4
		if lane < 0 || lane >= o.Local.Lanes {
			fail(ErrUnsupported, "%s has no lane %c", o.Local.Name, o.Lane)
		}
		s += slot(lane)
	}
	return s
}

func (c *compiler) operand(i int) ptxir.Operand {
	if i < 0 || i >= len(c.in.Operands) {
		fail(ErrUnsupported, "it has too few operands")
	}
	return c.in.Operands[i]
}

// elements returns the parts of a vector, a vector register or a pair, and else the operand alone.
func (c *compiler) elements(i int) []ptxir.Operand {
	o := c.operand(i)
	if o.Kind != ptxir.Register || o.Lane != 0 || o.Local.Lanes == 1 {
		return c.in.Values(i)
	}
	lanes := make([]ptxir.Operand, min(o.Local.Lanes, 4))
	for i := range lanes {
		lanes[i] = o
		lanes[i].Lane = "xyzw"[i]
	}
	return lanes
}

func (c *compiler) source(i int, t ptxir.Type) slot { return c.read(c.operand(i), t) }

// sources returns all operands after the first, which must have these types.
func (c *compiler) sources(types ...ptxir.Type) (slots [4]slot) {
	if len(c.in.Operands) != 1+len(types) {
		fail(ErrUnsupported, "it should have %d operands", 1+len(types))
	}
	for i := range slots {
		if slots[i] = c.constant(0); i < len(types) {
			slots[i] = c.source(1+i, types[i])
		}
	}
	return slots
}

// read returns the slot that holds o when the current instruction runs. A register may be wider than t.
func (c *compiler) read(o ptxir.Operand, t ptxir.Type) slot {
	mask := ones(min(widthOf(t), 64))
	switch o.Kind {
	case ptxir.Register:
		c.checkWidth(o, t)
		s := c.register(o)
		if o.Negated {
			return c.computed(func(t *thread) value { return value{t.regs[s].bits ^ 1, t.regs[s].unset} })
		}
		return s
	case ptxir.Special:
		get := specialRegister(o)
		return c.computed(func(t *thread) value { return value{bits: get(t) & mask} })
	case ptxir.Named:
		if o.Symbol() == "WARP_SZ" {
			return c.constant(warpSize)
		}
		return c.addressOf(o, uint64(o.Value), mask)
	case ptxir.Expression:
		o = evaluate(o)
	}
	bits, ok := o.Constant(t)
	if !ok || widthOf(t) > 64 {
		fail(ErrUnsupported, "an operand is not a value of type %s", t)
	}
	if t == pred {
		bits = bit(bits != 0)
	}
	return c.constant(bits & mask)
}

// checkWidth refuses what ptxas would, since a value must not have more bits than its instruction expects.
func (c *compiler) checkWidth(o ptxir.Operand, t ptxir.Type) {
	if have, want := widthOf(o.Local.Type), widthOf(t); have < want || have > want && !c.op.TakesWider() {
		fail(ErrUnsupported, "a register of type %s stands for a value of type %s", o.Local.Type, t)
	}
}

func (c *compiler) result(i int) slot { return c.written(c.operand(i)) }

// resultOf returns the first operand, which takes a value of a type.
func (c *compiler) resultOf(t ptxir.Type) slot {
	if o := c.operand(0); o.Kind == ptxir.Register {
		c.checkWidth(o, t)
	}
	return c.result(0)
}

func (c *compiler) written(o ptxir.Operand) slot {
	if o.Kind == ptxir.Sink {
		return c.newSlots(2, 64)
	} else if o.Kind != ptxir.Register {
		fail(ErrUnsupported, "its result is not a register")
	}
	return c.register(o)
}

// results returns the two of "a|b". The second may be left out.
func (c *compiler) results() []slot {
	pair := c.elements(0)
	if len(pair) == 2 {
		return []slot{c.written(pair[0]), c.written(pair[1])}
	}
	return []slot{c.result(0), c.newSlots(1, 1)}
}

// An extension widens a result of ld or cvt to its register.
type extension struct {
	shift uint8 // that brings the sign to the top, or 0 if there is none
	mask  uint64
}

func extensionTo(o ptxir.Operand, t ptxir.Type) extension {
	e := extension{mask: ones(min(max(o.Bits(), widthOf(t)), 64))}
	if t.IsSigned() {
		e.shift = uint8(64 - t.Bits())
	}
	return e
}

func (e extension) of(v value) value {
	n := e.shift & 63
	return value{uint64(int64(v.bits<<n)>>n) & e.mask, uint64(int64(v.unset<<n)>>n) & e.mask}
}

// addressOf returns a slot with the address of a name, in its own space.
func (c *compiler) addressOf(o ptxir.Operand, offset, mask uint64) slot {
	if o.Local == nil {
		address, _ := c.module.addressOf(o.Text)
		return c.constant((address + offset) & mask)
	}
	if i := c.kernelParam(o.Local); i >= 0 {
		return c.computed(func(t *thread) value { return value{bits: t.block.launch.params[i].start + offset} })
	}
	if _, ok := c.onStack[o.Reg()]; !ok && o.Local.Space != ptxir.LocalSpace {
		fail(ErrUnsupported, "it takes the address of %s", o.Local.Name)
	}
	offset += localBase + uint64(c.stackOffset(o.Reg()))
	return c.computed(func(t *thread) value { return value{bits: uint64(t.locals) + offset} })
}

// spaceOfName returns the space of the address that addressOf gives.
func (c *compiler) spaceOfName(o ptxir.Operand) ptxir.Space {
	switch {
	case o.Local == nil:
		return c.module.symbol(o.Text).Space
	case c.kernelParam(o.Local) >= 0:
		return ptxir.ParamSpace
	}
	return ptxir.LocalSpace
}

func (c *compiler) stackOffset(r ptxir.Reg) int {
	at, ok := c.onStack[r]
	if !ok {
		if r.Local.Size > mostStackBytes || r.Local.Align > mostStackBytes {
			fail(ErrOutOfBounds, "%s is too large for the stack", r.Local.Name)
		}
		f, align := c.function, max(r.Local.Align, 1)
		f.variables, at = withVariable(f.variables, int(r.Local.Size), align)
		c.onStack[r], f.align = at, max(f.align, 2*align)
		f.declared += int(r.Local.Size)
	}
	return at
}

// An address is an operand in brackets.
type address struct {
	space        ptxir.Space
	base         slot
	offset, mask uint64
}

func (c *compiler) address(i int, space ptxir.Space) address {
	o := c.operand(i)
	if o.Kind == ptxir.Expression {
		o = evaluateAddress(o)
	}
	a := address{space: space, offset: uint64(o.Value), mask: ones(64)}
	switch {
	case o.Kind != ptxir.Address:
		fail(ErrUnsupported, "operand %d is not an address", i)
	case o.HasRegister():
		a.base, a.mask = c.register(o), ones(widthOf(o.Local.Type))
	case o.Local == nil && o.Text == "":
		a.base = c.constant(0)
	default:
		if a.base = c.addressOf(o, 0, ones(64)); space == ptxir.Generic {
			a.offset += window(c.spaceOfName(o))
		}
	}
	return a
}

func (a *address) locate(t *thread, size int, how access) (*memory, int) {
	address := (t.regs[a.base].known("an address") + a.offset) & a.mask
	// Most accesses of unoptimised code are generic ones to the stack.
	if at := address - (localWindow + localBase); at < spaceBytes && a.space == ptxir.Generic && how != atomically &&
		address&uint64(size-1) == 0 && t.stack.holds(int(at), size) {
		return &t.stack.memory, int(at)
	}
	return t.locate(a.space, address, size, how)
}
