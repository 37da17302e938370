package ptxsim

import (
	"math"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

func (c *compiler) convert() step {
	to, from := c.typeAt(0), c.typeAt(1)
	if len(c.op.Types) > 2 || min(to.Bits(), from.Bits()) == 0 || max(to.Bits(), from.Bits()) > 64 || isPair(from) {
		return c.unknown()
	}
	d, widen := c.resultOf(to), extensionTo(c.operand(0), to)
	fromMask, toMask := ones(from.Bits()), ones(elementOf(to).Bits())
	if to.IsInteger() && from.IsInteger() && !c.has(".sat") {
		a, extend := c.sources(from)[0], extensionTo(ptxir.Operand{}, from)
		extend.mask = toMask
		return func(t *thread) { t.regs[d] = widen.of(extend.of(t.regs[a].and(fromMask))) }
	}
	f := c.conversion(elementOf(to), from)
	one := func(x value) value { return spread(f(x.bits&fromMask), x.unset&fromMask, toMask) }
	if isPair(to) {
		s := c.sources(from, from)
		return func(t *thread) { t.regs[d] = one(t.regs[s[0]]).shiftLeft(16).join(one(t.regs[s[1]])) }
	}
	a := c.sources(from)[0]
	return func(t *thread) { t.regs[d] = widen.of(one(t.regs[a])) }
}

// limits returns the least and the greatest value of n.
func (n integer) limits() (int64, uint64) {
	if n.signed {
		return -1 << (n.width - 1), ones(n.width - 1)
	}
	return 0, ones(n.width)
}

func (c *compiler) conversion(to, from ptxir.Type) func(uint64) uint64 {
	source := integerOf(from)
	switch {
	case from.IsInteger() && to.IsInteger():
		least, most := integerOf(to).limits()
		return func(a uint64) uint64 {
			if source.less(a, 0) {
				return uint64(max(int64(source.extend(a)), least))
			}
			return min(a, most)
		}
	case from.IsInteger():
		m := c.floatMode(formatOf(to))
		return func(a uint64) uint64 {
			negative := source.less(a, 0)
			if negative {
				a = -source.extend(a)
			}
			return m.clamp(m.round(negative, a, 0, m.rounding))
		}
	}
	// Here .ftz is only about numbers of 32 bits.
	in := floatMode{format: formatOf(from), ftz: c.has(".ftz") && from == ptxir.F32}
	whole := map[string]func(float64) float64{
		".rni": math.RoundToEven, ".rzi": math.Trunc, ".rmi": math.Floor, ".rpi": math.Ceil, "": func(x float64) float64 { return x },
	}[c.anyOf(".rni", ".rzi", ".rmi", ".rpi")]
	if to.IsInteger() {
		c.allow(".sat")
		return floatToInteger(integerOf(to), in, whole)
	}
	if to == ".tf32" {
		m := c.floatMode(tensor)
		return func(a uint64) uint64 {
			return m.result(inexact{near: in.source(a)}) << (single.fraction - tensor.fraction)
		}
	}
	m := c.floatMode(formatOf(to))
	m.ftz = m.ftz && to == ptxir.F32
	return func(a uint64) uint64 {
		if in.isNaN(a) && !m.sat && (in.format == double || m.format == double) {
			return m.keepPayload(in.format, a)
		} else if in.format == brain && m.format == single && !m.ftz {
			return a << 16
		}
		return m.result(inexact{near: whole(in.source(a))})
	}
}

// keepPayload converts a NaN as the unit for doubles does.
func (f format) keepPayload(from format, nan uint64) uint64 {
	payload := nan << (64 - from.fraction) >> (64 - f.fraction)
	return bit(nan&from.sign() != 0)*f.sign() | f.infinity() | 1<<(f.fraction-1) | payload
}

func floatToInteger(to integer, in floatMode, whole func(float64) float64) func(uint64) uint64 {
	least, most := to.limits()
	return func(a uint64) uint64 {
		switch x := whole(in.source(a)); {
		case math.IsNaN(x):
			return bit(in.format == double || to.width == 64) << (to.width - 1)
		case x <= float64(least):
			return uint64(least)
		case x >= float64(most):
			return most
		case x < 0:
			return uint64(int64(x))
		default:
			return uint64(x)
		}
	}
}
