package ptxsim

import (
	"math"
)

// A floatMode is a format with the modifiers that apply to an operation's sources and result.
type floatMode struct {
	format
	rounding                 rounding
	ftz, sat, relu, toFinite bool
}

func (c *compiler) floatMode(f format) *floatMode {
	modes := map[string]rounding{".rna": nearestAway, ".rz": towardZero, ".rm": down, ".rp": up}
	return &floatMode{f, modes[c.anyOf(".rn", ".rna", ".rz", ".rm", ".rp")], c.has(".ftz"), c.has(".sat"), c.has(".relu"), c.has(".satfinite")}
}

func (m *floatMode) flushed(x uint64) uint64 {
	if m.ftz {
		return m.flush(x)
	}
	return x
}

func (m *floatMode) source(x uint64) float64 { return m.decode(m.flushed(x)) }

func (m *floatMode) result(x inexact) uint64 { return m.clamp(m.encode(x, m.rounding)) }

// product is result for a multiplication or a division. Those flush what is below the least
// normal number when it is rounded to all its digits, which twice that number has room for.
func (m *floatMode) product(x inexact) uint64 {
	if m.ftz && m.encode(inexact{2 * x.near, x.side}, m.rounding)&^m.sign() < 2<<m.fraction {
		x = inexact{near: math.Copysign(0, x.near)}
	}
	return m.result(x)
}

func (m *floatMode) clamp(r uint64) uint64 {
	switch r = m.flushed(r); {
	case m.sat && (m.isNaN(r) || r&m.sign() != 0), m.relu && !m.isNaN(r) && r&m.sign() != 0:
		return 0
	case m.sat:
		return min(r, ones(m.exponent-1)<<m.fraction)
	case m.toFinite && r&^m.sign() == m.infinity():
		return r - 1
	}
	return r
}

func (m *floatMode) add(a, b, _ uint64) uint64 {
	return m.result(m.fused(m.source(a), 1, m.source(b), m.rounding))
}

// floatArithmetic never fuses a product with a sum, as ptxas may where neither names its rounding.
func (c *compiler) floatArithmetic() step {
	kind := c.scalarType()
	m := c.floatMode(formatOf(kind))
	switch c.op.Name {
	case "add":
		return c.packed(kind, 2, m.add)
	case "sub":
		return c.packed(kind, 2, func(a, b, _ uint64) uint64 { return m.add(a, b^m.sign(), 0) })
	case "mul":
		return c.packed(kind, 2, func(a, b, _ uint64) uint64 {
			x, y := m.source(a), m.source(b)
			return m.product(m.fused(x, y, math.Copysign(0, x*y), m.rounding))
		})
	case "fma", "mad":
		return c.packed(kind, 3, func(a, b, z uint64) uint64 {
			return m.product(m.fused(m.source(a), m.source(b), m.source(z), m.rounding))
		})
	case "div":
		approximate := c.anyOf(".approx", ".full") == ".approx"
		return c.packed(kind, 2, func(a, b, _ uint64) uint64 {
			x, y := m.source(a), m.source(b)
			if approximate && math.Abs(y) > 0x1p126 { // it multiplies by a reciprocal, which is then flushed
				y *= math.Inf(1)
			}
			return m.product(quotient(x, y, m.rounding))
		})
	case "neg":
		return c.packed(kind, 1, func(a, _, _ uint64) uint64 { return m.flushed(a) ^ m.sign() })
	case "abs":
		return c.packed(kind, 1, func(a, _, _ uint64) uint64 { return m.flushed(a) &^ m.sign() })
	case "copysign":
		return c.permutation(kind, 2, 0, func(a, b, _, _ uint64) uint64 { return a&m.sign() | b&^m.sign() })
	case "min", "max":
		return c.packed(kind, 2, c.extreme(m))
	}
	f := c.floatFunction(m)
	if m.format == double && m.ftz { // these forms see only the upper word, and give only that
		return c.packed(kind, 1, func(a, _, _ uint64) uint64 {
			if r := m.result(f(m.source(a &^ ones(32)))); !m.isNaN(r) {
				return r &^ ones(32)
			}
			return ones(31) << 32
		})
	}
	return c.packed(kind, 1, func(a, _, _ uint64) uint64 { return m.result(f(m.source(a))) })
}

// floatFunction gives an .approx form the nearest result, which is within any error that the ISA allows.
func (c *compiler) floatFunction(m *floatMode) func(float64) inexact {
	c.allow(".approx")
	switch c.op.Name {
	case "rcp":
		return func(x float64) inexact { return quotient(1, x, m.rounding) }
	case "sqrt":
		return func(x float64) inexact { return root(x, m.rounding) }
	}
	f := map[string]func(float64) float64{
		"rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
		"ex2":   math.Exp2, "lg2": math.Log2, "sin": math.Sin, "cos": math.Cos, "tanh": math.Tanh,
	}[c.op.Name]
	return func(x float64) inexact { return inexact{near: f(x)} }
}

func (c *compiler) extreme(m *floatMode) func(a, b, _ uint64) uint64 {
	greatest, keepsNaN, xorSign := c.op.Name == "max", c.has(".NaN"), c.has(".xorsign") && c.has(".abs")
	return func(a, b, _ uint64) uint64 {
		var sign uint64
		if a, b = m.flushed(a), m.flushed(b); xorSign {
			sign, a, b = (a^b)&m.sign(), a&^m.sign(), b&^m.sign()
		}
		if keepsNaN && (m.isNaN(a) || m.isNaN(b)) {
			return m.nan()
		} else if r := m.extreme(a, b, greatest); !m.isNaN(r) {
			return r | sign
		}
		return m.nan()
	}
}

// extreme prefers a number to a NaN, and puts -0 below +0.
func (f format) extreme(a, b uint64, greatest bool) uint64 {
	x, y := f.decode(a), f.decode(b)
	if less := x < y || x == y && a > b; f.isNaN(a) || !f.isNaN(b) && less == greatest {
		return b
	}
	return a
}

func (c *compiler) classify() step {
	kind := c.scalarType()
	f, class := formatOf(kind), c.oneOf(".finite", ".infinite", ".number", ".notanumber", ".normal", ".subnormal")
	return c.pure(pred, func(a, _, _ uint64) uint64 {
		switch a &^= f.sign(); class {
		case ".finite":
			return bit(a < f.infinity())
		case ".infinite":
			return bit(a == f.infinity())
		case ".number":
			return bit(!f.isNaN(a))
		case ".notanumber":
			return bit(f.isNaN(a))
		case ".normal": // which the ISA says that zero is
			return bit(a < f.infinity() && f.flush(a) == a)
		}
		return bit(f.flush(a) != a)
	}, kind)
}
