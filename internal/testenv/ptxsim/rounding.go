package ptxsim

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

type rounding uint8

const (
	nearestEven rounding = iota
	nearestAway
	towardZero
	down
	up
)

// A format is a kind of binary float, by the widths of its fields.
type format struct{ exponent, fraction int }

var (
	half, brain, tensor = format{5, 10}, format{8, 7}, format{8, 10}
	single, double      = format{8, 23}, format{11, 52}
)

// formatOf returns that of a type, or of each half of a pair.
func formatOf(t ptxir.Type) format {
	switch elementOf(t) {
	case ".f16":
		return half
	case ".bf16":
		return brain
	case ptxir.F32:
		return single
	case ptxir.F64:
		return double
	}
	fail(ErrUnsupported, "%s is not a float that is known here", t)
	return format{}
}

func (f format) width() int       { return 1 + f.exponent + f.fraction }
func (f format) sign() uint64     { return 1 << (f.exponent + f.fraction) }
func (f format) infinity() uint64 { return ones(f.exponent) << f.fraction }

// leastExponent is that of the smallest subnormal number.
func (f format) leastExponent() int { return 2 - 1<<(f.exponent-1) - f.fraction }

func (f format) isNaN(x uint64) bool { return x&^f.sign() > f.infinity() }

// nan is the one that an operation gives.
func (f format) nan() uint64 {
	if f == double {
		return 0xfff8 << 48
	}
	return f.sign() - 1
}

// flush turns a subnormal number into a zero of its sign.
func (f format) flush(x uint64) uint64 {
	if x&f.infinity() == 0 {
		return x & f.sign()
	}
	return x
}

// split returns the magnitude of a finite x as mantissa × 2^exponent.
func (f format) split(x uint64) (mantissa uint64, exponent int) {
	mantissa, biased := x&ones(f.fraction), int(x&f.infinity()>>f.fraction)
	if biased == 0 {
		return mantissa, f.leastExponent()
	}
	return mantissa | 1<<f.fraction, f.leastExponent() + biased - 1
}

func (f format) decode(x uint64) float64 {
	switch {
	case f == double:
		return math.Float64frombits(x)
	case f.exponent == single.exponent:
		return float64(math.Float32frombits(uint32(x << (single.fraction - f.fraction))))
	case f.isNaN(x):
		return math.NaN()
	}
	magnitude := math.Inf(1)
	if x&f.infinity() != f.infinity() {
		mantissa, exponent := f.split(x)
		magnitude = math.Ldexp(float64(mantissa), exponent)
	}
	if x&f.sign() != 0 {
		return -magnitude
	}
	return magnitude
}

// round returns the float for ±mantissa × 2^exponent.
func (f format) round(negative bool, mantissa uint64, exponent int, mode rounding) uint64 {
	sign := bit(negative) * f.sign()
	if mantissa == 0 {
		return sign
	}
	unit := max(exponent+bits.Len64(mantissa)-1-f.fraction, f.leastExponent()) // the exponent of the result's last bit
	var kept, rest uint64                                                      // rest is a fraction of that bit
	switch dropped := unit - exponent; {
	case dropped <= 0:
		kept = mantissa << -dropped
	case dropped <= 64:
		kept, rest = mantissa>>dropped, mantissa<<(64-dropped)
	default:
		rest = 1
	}
	const halfway = 1 << 63
	outwards := mode == up && !negative || mode == down && negative
	if outwards && rest != 0 || mode == nearestAway && rest >= halfway || mode == nearestEven && rest|kept&1 > halfway {
		kept++
	}
	// A carry out of the fraction goes to the exponent, as it should.
	if above := uint64(unit - f.leastExponent()); above < ones(f.exponent) && above<<f.fraction+kept < f.infinity() {
		return sign | (above<<f.fraction + kept)
	}
	return sign | (f.infinity() - bit(!outwards && mode >= towardZero))
}

// An inexact is a real number, as the nearest float64 and the side of that on which it lies.
type inexact struct {
	near float64
	side int
}

func (f format) encode(x inexact, mode rounding) uint64 {
	b, negative := math.Float64bits(x.near), math.Signbit(x.near)
	switch {
	case math.IsNaN(x.near):
		return f.nan()
	case f == double && (mode == nearestEven || x.side == 0):
		return b
	case f == single && mode == nearestEven && x.side == 0:
		return uint64(math.Float32bits(float32(x.near)))
	case math.IsInf(x.near, 0) && x.side == 0:
		return bit(negative)*f.sign() | f.infinity()
	}
	if negative {
		x.side = -x.side
	}
	mantissa, exponent := double.split(b)
	return f.round(negative, mantissa<<2+uint64(x.side), exponent-2, mode)
}

func finite(x float64) bool { return x-x == 0 }

// exactly has room for any sum of a float64 and a product of two.
func exactly(x float64) *big.Float { return new(big.Float).SetPrec(4400).SetFloat64(x) }

// residue returns the sign of a × b + c - near, with no rounding.
func residue(a, b, c, near float64) int {
	if !finite(near) {
		return cmp.Compare(0, near)
	}
	r := exactly(a)
	return r.Mul(r, exactly(b)).Add(r, exactly(c)).Cmp(exactly(near))
}

// fused returns a × b + c, closely enough to be rounded to f.
func (f format) fused(a, b, c float64, mode rounding) inexact {
	r := inexact{near: math.FMA(a, b, c)}
	switch {
	case f == double && mode == nearestEven, !finite(a), !finite(b), !finite(c):
		return r
	case f == double:
		r.side = residue(a, b, c, r.near)
	default: // the product of narrower floats is exact, so this is the error of one sum
		product := float64(a * b)
		part := r.near - product
		r.side = cmp.Compare((product-(r.near-part))+(c-part), 0)
	}
	if r == (inexact{}) && mode == down { // what cancels is -0 in this mode alone
		r.near = -math.FMA(-a, b, -c)
	}
	return r
}

// quotient, like root, needs the side only to round in one direction. A float64 has over twice
// the digits of the narrower formats, so rounding to the nearest twice does no harm.
func quotient(a, b float64, mode rounding) inexact {
	r := inexact{near: a / b}
	switch {
	case mode == nearestEven || !finite(a) || !finite(b) || b == 0:
	case !finite(r.near):
		r.side = cmp.Compare(0, r.near)
	default:
		r.side = residue(-r.near, b, a, 0) * cmp.Compare(b, 0)
	}
	return r
}

func root(a float64, mode rounding) inexact {
	r := inexact{near: math.Sqrt(a)}
	if mode != nearestEven && finite(r.near) {
		r.side = residue(-r.near, r.near, a, 0)
	}
	return r
}
