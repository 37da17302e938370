package ptxsim

import (
	"math"
	"math/bits"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// An integer is a type's width and sign.
type integer struct {
	width  int
	signed bool
}

func integerOf(t ptxir.Type) integer { return integer{t.Bits(), t.IsSigned()} }

// extend returns x in 64 bits.
func (n integer) extend(x uint64) uint64 {
	if n.signed {
		return uint64(signExtend(x, n.width))
	}
	return x & ones(n.width)
}

func (n integer) less(a, b uint64) bool {
	if n.signed {
		return signExtend(a, n.width) < signExtend(b, n.width)
	}
	return a < b
}

func (n integer) min(a, b uint64) uint64 {
	if n.less(b, a) {
		return b
	}
	return a
}

func (n integer) max(a, b uint64) uint64 { return a ^ b ^ n.min(a, b) }

// high returns the upper half of a product.
func (n integer) high(a, b uint64) uint64 {
	if n.width < 64 {
		return n.extend(a) * n.extend(b) >> n.width & ones(n.width)
	}
	hi, _ := bits.Mul64(a, b)
	if n.signed {
		hi -= a>>63*b + b>>63*a
	}
	return hi
}

func saturate32(x int64) uint64 { return uint64(min(max(x, math.MinInt32), math.MaxInt32)) }

// pure compiles an instruction whose result is all unset if any bit of a source is.
func (c *compiler) pure(result ptxir.Type, f func(a, b, c uint64) uint64, sources ...ptxir.Type) step {
	d, s, mask := c.resultOf(result), c.sources(sources...), ones(widthOf(result))
	return func(t *thread) {
		x, y, z := t.regs[s[0]], t.regs[s[1]], t.regs[s[2]]
		t.regs[d] = spread(f(x.bits, y.bits, z.bits), x.unset|y.unset|z.unset, mask)
	}
}

// packed is pure for a type that may hold two values side by side.
func (c *compiler) packed(kind ptxir.Type, arity int, f func(a, b, c uint64) uint64) step {
	sources := []ptxir.Type{kind, kind, kind}[:arity]
	if !isPair(kind) {
		return c.pure(kind, f, sources...)
	}
	d, s, half := c.resultOf(kind), c.sources(sources...), kind.Bits()/2
	return func(t *thread) {
		var r value
		for at := 0; at <= half; at += half {
			x, y, z := t.regs[s[0]].field(at, half), t.regs[s[1]].field(at, half), t.regs[s[2]].field(at, half)
			r = r.join(spread(f(x.bits, y.bits, z.bits), x.unset|y.unset|z.unset, ones(half)).shiftLeft(at))
		}
		t.regs[d] = r
	}
}

func isPair(t ptxir.Type) bool          { return strings.HasSuffix(string(t), "x2") }
func elementOf(t ptxir.Type) ptxir.Type { return ptxir.Type(strings.TrimSuffix(string(t), "x2")) }

func (c *compiler) integerArithmetic() step {
	name := c.op.Name
	if name == "dp4a" || name == "dp2a" {
		return c.dotProduct()
	}
	kind := c.scalarType()
	n := integerOf(elementOf(kind))
	if kind.IsFloat() || kind == pred {
		return c.unknown()
	} else if c.has(".cc") || name == "addc" || name == "subc" || name == "madc" {
		return c.withCarry(kind)
	}
	switch name {
	case "add", "sub":
		return c.add(kind)
	case "mul", "mad":
		return c.multiply(kind)
	case "div", "rem":
		return c.divide(kind)
	case "neg":
		return c.packed(kind, 1, func(a, _, _ uint64) uint64 { return -a })
	case "abs":
		return c.packed(kind, 1, func(a, _, _ uint64) uint64 { return n.max(a, -a&ones(n.width)) })
	case "min", "max":
		pick, relu := n.min, c.has(".relu")
		if name == "max" {
			pick = n.max
		}
		return c.packed(kind, 2, func(a, b, _ uint64) uint64 {
			if relu {
				return n.max(pick(a, b), 0)
			}
			return pick(a, b)
		})
	case "sad":
		return c.packed(kind, 3, func(a, b, z uint64) uint64 { return z + n.max(a, b) - n.min(a, b) })
	}
	// What is left is mul24 and mad24.
	n.width = 24
	shift, saturate := 16*bit(c.oneOf(".lo", ".hi") == ".hi"), c.has(".sat")
	return c.packed(kind, 2+int(bit(name == "mad24")), func(a, b, z uint64) uint64 {
		product := n.extend(a) * n.extend(b) >> shift
		if saturate {
			return saturate32(signExtend(product, 32) + signExtend(z, 32))
		}
		return product + z
	})
}

func (c *compiler) add(kind ptxir.Type) step {
	sign := 1 - 2*bit(c.op.Name == "sub")
	if c.has(".sat") {
		return c.pure(kind, func(a, b, _ uint64) uint64 { return saturate32(signExtend(a, 32) + int64(sign)*signExtend(b, 32)) }, kind, kind)
	} else if isPair(kind) {
		return c.packed(kind, 2, func(a, b, _ uint64) uint64 { return a + sign*b })
	}
	d, s, mask := c.resultOf(kind), c.sources(kind, kind), ones(kind.Bits())
	a, b := s[0], s[1]
	return func(t *thread) {
		x, y := t.regs[a], t.regs[b]
		if x.unset|y.unset == 0 {
			t.regs[d] = value{bits: (x.bits + sign*y.bits) & mask}
		} else {
			t.regs[d] = partialSum(x, y, sign != 1).and(mask)
		}
	}
}

// partialSum finds the unset bits of a sum from its least and its greatest value, since compilers add to join fields.
func partialSum(x, y value, subtract bool) value {
	xLeast, xMost, yLeast, yMost := x.bits&^x.unset, x.bits|x.unset, y.bits&^y.unset, y.bits|y.unset
	if subtract {
		return value{x.bits - y.bits, x.unset | y.unset | ((xLeast - yMost) ^ (xMost - yLeast))}
	}
	return value{x.bits + y.bits, x.unset | y.unset | ((xLeast + yLeast) ^ (xMost + yMost))}
}

// partialProduct is the low bits of a product. A factor's low zeros move the other's unset bits up.
func partialProduct(x, y value) value {
	if x.unset|y.unset == 0 {
		return value{bits: x.bits * y.bits}
	}
	if y.unset == 0 && y.bits&(y.bits-1) == 0 {
		return value{x.bits * y.bits, x.unset * y.bits}
	}
	return carried(x.bits*y.bits, x.unset<<bits.TrailingZeros64(y.bits|y.unset)|y.unset<<bits.TrailingZeros64(x.bits|x.unset), ones(64))
}

func (c *compiler) multiply(kind ptxir.Type) step {
	n, part, result := integerOf(kind), c.oneOf(".lo", ".hi", ".wide"), kind
	if part == ".wide" {
		result = ptxir.Untyped(2 * n.width)
	}
	types := []ptxir.Type{kind, kind, result}[:2+bit(c.op.Name == "mad")]
	switch {
	case result.Bits() > 64:
		return c.unknown()
	case part == ".hi" && c.has(".sat"):
		return c.pure(kind, func(a, b, z uint64) uint64 { return saturate32(signExtend(n.high(a, b), 32) + signExtend(z, 32)) }, types...)
	case part == ".hi":
		return c.pure(kind, func(a, b, z uint64) uint64 { return n.high(a, b) + z }, types...)
	}
	d, s, mask, widen := c.resultOf(result), c.sources(types...), ones(result.Bits()), extensionTo(c.operand(0), kind)
	widen.mask = mask
	return func(t *thread) {
		t.regs[d] = partialSum(partialProduct(widen.of(t.regs[s[0]]), widen.of(t.regs[s[1]])), t.regs[s[2]], false).and(mask)
	}
}

func (c *compiler) divide(kind ptxir.Type) step {
	n, d, s, remainder := integerOf(kind), c.resultOf(kind), c.sources(kind, kind), c.op.Name == "rem"
	return func(t *thread) {
		x, y := t.regs[s[0]], t.regs[s[1]]
		a, b := n.extend(x.bits), n.extend(y.bits)
		var q uint64
		switch {
		case b == 0: // the ISA leaves the result to the machine
			y.unset = 1
		case n.signed:
			q = uint64(int64(a) / int64(b))
		default:
			q = a / b
		}
		if remainder {
			q = a - q*b
		}
		t.regs[d] = spread(q, x.unset|y.unset, ones(n.width))
	}
}

func (c *compiler) withCarry(kind ptxir.Type) step {
	name, n := c.op.Name, integerOf(kind)
	carryIn, carryOut, multiplies := len(name) == len("addc"), c.has(".cc"), strings.HasPrefix(name, "mad")
	high, subtracts := multiplies && c.oneOf(".lo", ".hi") == ".hi", strings.HasPrefix(name, "sub")
	d, s, mask := c.resultOf(kind), c.sources([]ptxir.Type{kind, kind, kind}[:2+bit(multiplies)]...), ones(n.width)
	return func(t *thread) {
		x, y, carry := t.regs[s[0]], t.regs[s[1]], value{}
		if carryIn {
			carry = t.carry
		}
		if high {
			x, y = spread(n.high(x.bits, y.bits), x.unset|y.unset, mask), t.regs[s[2]]
		} else if multiplies {
			x, y = partialProduct(x, y).and(mask), t.regs[s[2]]
		}
		sum, out := bits.Add64(x.bits, y.bits, carry.bits)
		if subtracts {
			sum, out = bits.Sub64(x.bits, y.bits, carry.bits)
		}
		unset := x.unset | y.unset | carry.unset
		if t.regs[d] = carried(sum, unset, mask); carryOut {
			t.carry = spread(out|sum>>n.width, unset, 1)
		}
	}
}

func (c *compiler) dotProduct() step {
	x, y, count, from := integer{8, c.typeAt(0).IsSigned()}, integer{8, c.typeAt(1).IsSigned()}, 4, 0
	if c.op.Name == "dp2a" {
		x.width, count, from = 16, 2, 16*int(bit(c.oneOf(".lo", ".hi") == ".hi"))
	}
	return c.pure(u32, func(a, b, sum uint64) uint64 {
		for i := range count {
			sum += x.extend(a>>(i*x.width)) * y.extend(b>>(from+i*8))
		}
		return sum
	}, u32, u32, u32)
}
