package ptxsim

import (
	"math/bits"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// and is set where either side is a set 0, whatever the other is.
func and(x, y value) value {
	return value{x.bits & y.bits, (x.unset | y.unset) & (x.bits | x.unset) & (y.bits | y.unset)}
}

func or(x, y value) value {
	return value{x.bits | y.bits, (x.unset | y.unset) & (^x.bits | x.unset) & (^y.bits | y.unset)}
}

func xor(x, y value) value { return value{x.bits ^ y.bits, x.unset | y.unset} }

// blend takes x where which has ones, and y elsewhere. Where they agree, which does not matter.
func blend(which, x, y value) value {
	return value{
		which.bits&x.bits | ^which.bits&y.bits,
		which.bits&x.unset | ^which.bits&y.unset | which.unset&(x.unset|y.unset|(x.bits^y.bits)),
	}
}

func logicNamed(name string) func(x, y value) value {
	return map[string]func(x, y value) value{"and": and, "or": or, "xor": xor}[name]
}

func (c *compiler) logic() step {
	kind := c.scalarType()
	mask := ones(widthOf(kind))
	switch c.op.Name {
	case "cnot":
		return c.pure(kind, func(a, _, _ uint64) uint64 { return bit(a == 0) }, kind)
	case "not":
		d, a := c.resultOf(kind), c.sources(kind)[0]
		return func(t *thread) { t.regs[d] = xor(t.regs[a], value{bits: mask}) }
	case "lop3":
		d, s := c.resultOf(kind), c.sources(kind, kind, kind, u32)
		return func(t *thread) {
			var rows [8]value
			for i := range rows {
				rows[i].bits = -(t.regs[s[3]].bits >> i & 1)
			}
			for n, source := 4, 0; n > 0; n, source = n/2, source+1 {
				for i := range n {
					rows[i] = blend(t.regs[s[source]], rows[n+i], rows[i])
				}
			}
			t.regs[d] = rows[0].and(mask)
		}
	}
	d, s, f := c.resultOf(kind), c.sources(kind, kind), logicNamed(c.op.Name)
	a, b := s[0], s[1]
	return func(t *thread) { t.regs[d] = f(t.regs[a], t.regs[b]) }
}

// permutation compiles an instruction that only moves the bits of its first few sources, as the others direct.
// So it moves unset bits in the same way.
func (c *compiler) permutation(kind ptxir.Type, data, controls int, f func(a, b, p, q uint64) uint64) step {
	s := c.sources(append([]ptxir.Type{kind, kind}[:data], []ptxir.Type{u32, u32}[:controls]...)...)
	d, mask, zero := c.resultOf(kind), ones(kind.Bits()), c.constant(0)
	a, b, p, q := s[0], zero, s[data], s[data+1]
	if data == 2 {
		b = s[1]
	}
	return func(t *thread) {
		x, y, p, q := t.regs[a], t.regs[b], t.regs[p], t.regs[q]
		r := value{bits: f(x.bits, y.bits, p.bits, q.bits) & mask}
		if p.unset|q.unset != 0 {
			r.unset = mask
		} else if x.unset|y.unset != 0 {
			r.unset = f(x.unset, y.unset, p.bits, q.bits) & mask
		}
		t.regs[d] = r
	}
}

func (c *compiler) rearrange() step {
	kind := c.scalarType()
	n := integerOf(kind)
	switch c.op.Name {
	case "shl":
		return c.permutation(kind, 1, 1, func(a, _, by, _ uint64) uint64 { return a << by })
	case "shr":
		if n.signed {
			return c.permutation(kind, 1, 1, func(a, _, by, _ uint64) uint64 { return uint64(signExtend(a, n.width) >> by) })
		}
		return c.permutation(kind, 1, 1, func(a, _, by, _ uint64) uint64 { return a >> by })
	case "shf":
		left, limit := c.oneOf(".l", ".r") == ".l", c.countLimit()
		return c.permutation(kind, 2, 1, func(low, high, by, _ uint64) uint64 {
			if left {
				return (high<<32 | low) << limit(by) >> 32
			}
			return (high<<32 | low) >> limit(by)
		})
	case "bfe":
		return c.permutation(kind, 1, 2, func(a, _, from, length uint64) uint64 {
			if a = n.extend(a); n.signed {
				a = uint64(int64(a) >> (from & 0xff))
			} else {
				a >>= from & 0xff
			}
			return integer{int(min(length&0xff, 64)), n.signed}.extend(a)
		})
	case "bfi":
		return c.permutation(kind, 2, 2, func(a, b, from, length uint64) uint64 {
			field := ones(int(min(length&0xff, 64))) << (from & 0xff)
			return b&^field | a<<(from&0xff)&field
		})
	case "szext":
		limit := c.countLimit()
		return c.permutation(kind, 1, 1, func(a, _, width, _ uint64) uint64 { return integer{limit(width), n.signed}.extend(a) })
	case "bmsk":
		limit := c.countLimit()
		return c.pure(kind, func(from, length, _ uint64) uint64 { return ones(limit(length)) << limit(from) }, kind, kind)
	case "brev":
		return c.permutation(kind, 1, 0, func(a, _, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - n.width) })
	}
	return c.permuteBytes(kind)
}

// countLimit returns what brings a count of bits into range.
func (c *compiler) countLimit() func(uint64) int {
	if c.oneOf(".clamp", ".wrap") == ".clamp" {
		return func(n uint64) int { return int(min(n, 32)) }
	}
	return func(n uint64) int { return int(n & 31) }
}

func (c *compiler) permuteBytes(kind ptxir.Type) step {
	// Each mode is four selectors of the plain form.
	selectors, hasMode := map[string][4]uint64{
		".f4e": {0x3210, 0x4321, 0x5432, 0x6543}, ".b4e": {0x5670, 0x6701, 0x7012, 0x0123},
		".rc8": {0x0000, 0x1111, 0x2222, 0x3333}, ".rc16": {0x1010, 0x3232, 0x1010, 0x3232},
		".ecl": {0x3210, 0x3211, 0x3222, 0x3333}, ".ecr": {0x0000, 0x1110, 0x2210, 0x3210},
	}[c.anyOf(".f4e", ".b4e", ".rc8", ".rc16", ".ecl", ".ecr")]
	return c.permutation(kind, 2, 1, func(a, b, selector, _ uint64) (r uint64) {
		if hasMode {
			selector = selectors[selector&3]
		}
		for i := range 4 {
			digit := selector >> (4 * i)
			picked := (b<<32 | a) >> (digit & 7 * 8) & 0xff
			if digit&8 != 0 {
				picked = picked >> 7 * 0xff
			}
			r |= picked << (8 * i)
		}
		return r
	})
}

func (c *compiler) countBits() step {
	kind := c.scalarType()
	n := integerOf(kind)
	switch c.op.Name {
	case "popc":
		return c.pure(u32, func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }, kind)
	case "clz":
		return c.pure(u32, func(a, _, _ uint64) uint64 { return uint64(n.width - bits.Len64(a)) }, kind)
	case "bfind":
		asShift := c.has(".shiftamt")
		return c.pure(u32, func(a, _, _ uint64) uint64 {
			if n.less(a, 0) {
				a ^= ones(n.width)
			}
			if asShift && a != 0 {
				return uint64(n.width - bits.Len64(a))
			}
			return uint64(bits.Len64(a) - 1)
		}, kind)
	}
	return c.pure(u32, findNthSet, u32, u32, u32)
}

func findNthSet(mask, base, offset uint64) uint64 {
	left, direction := signExtend(offset, 32), uint64(1)
	if left < 0 {
		left, direction = -left, ones(64)
	} else if left == 0 && mask>>base&1 != 0 {
		return base
	}
	for at := base; at < 32 && left > 0; at += direction {
		if left -= int64(mask >> at & 1); left == 0 {
			return at
		}
	}
	return ones(32)
}
