package ptxsim

import (
	"fmt"
	"math"
	"math/big"
	"sort"
	"strings"
	"testing"
)

// searchFor rounds a number that is not zero by looking among all floats for the two around it.
func searchFor(f format, x *big.Float, mode string) uint64 {
	size, negative := new(big.Float).Abs(x), x.Sign() < 0
	at := func(i uint64) *big.Float {
		if i == f.infinity() { // as if the exponent went on
			return new(big.Float).SetMantExp(exactly(1), 1<<(f.exponent-1))
		}
		return exactly(f.decode(i))
	}
	r := uint64(sort.Search(int(f.infinity()), func(i int) bool { return at(uint64(i)).Cmp(size) > 0 })) - 1
	middle := exactly(0).Add(at(r), at(r+1))
	side := size.Cmp(middle.Quo(middle, exactly(2)))
	if mode == "rn" && (side > 0 || side == 0 && r&1 == 1) || at(r).Cmp(size) != 0 && (mode == "rp" && !negative || mode == "rm" && negative) {
		r++
	}
	return r | pick(negative, f.sign(), 0)
}

func TestRoundingMatchesExactArithmetic(t *testing.T) {
	type number = *big.Float
	operations := []struct {
		name    string
		sources int
		exact   func(a, b, c number) number
		special func(a, b, c float64) float64 // where a source is not finite, or the result is zero
	}{
		{"add", 2, func(a, b, _ number) number { return a.Add(a, b) }, func(a, b, _ float64) float64 { return a + b }},
		{"mul", 2, func(a, b, _ number) number { return a.Mul(a, b) }, func(a, b, _ float64) float64 { return a * b }},
		{"fma", 3, func(a, b, c number) number { return a.Add(a.Mul(a, b), c) }, math.FMA},
		{"div", 2, func(a, b, _ number) number { return a.Quo(a, b) }, func(a, b, _ float64) float64 { return a / b }},
		{"sqrt", 1, func(a, _, _ number) number { return a.SetPrec(200).Sqrt(a) }, func(a, _, _ float64) float64 { return math.Sqrt(a) }},
	}
	for name, f := range map[string]format{"f16": half, "bf16": brain, "f32": single, "f64": double} {
		for i, op := range operations {
			for _, mode := range []string{"rn", "rz", "rm", "rp"} {
				if f.width() == 16 && (mode != "rn" || i > 2) {
					continue
				}
				operands := strings.ReplaceAll("d#, a#, b#, c#"[:2+4*op.sources], "#", fmt.Sprint(f.width()))
				form{fmt.Sprintf("%s.%s.%s %s", op.name, mode, name, operands), f}.check(t, f, alone(func(a, b, c uint64) uint64 {
					var x [3]float64
					for i, bits := range []uint64{a, b, c}[:op.sources] {
						x[i] = f.decode(bits & ones(f.width()))
					}
					r := op.special(x[0], x[1], x[2])
					if finite(x[0]) && finite(x[1]) && finite(x[2]) && !math.IsNaN(r) && (op.name != "div" || x[1] != 0) {
						if exact := op.exact(exactly(x[0]), exactly(x[1]), exactly(x[2])); exact.Sign() != 0 {
							return searchFor(f, exact, mode)
						} else if mode == "rm" && op.name == "add" {
							r = -(-x[0] - x[1])
						} else if mode == "rm" && op.name == "fma" {
							r = -math.FMA(-x[0], x[1], -x[2])
						}
					}
					return f.encode(inexact{near: r}, nearestEven)
				}))
			}
		}
	}
}

func TestConversionsRoundExactly(t *testing.T) {
	for name, f := range map[string]format{"f16": half, "bf16": brain, "f32": single} {
		for _, mode := range []string{"rn", "rz", "rm", "rp"} {
			start := fmt.Sprintf("cvt.%s.%s.%%s d%d, a64", mode, name, f.width())
			form{fmt.Sprintf(start, "f64"), double}.check(t, f, alone(func(a, _, _ uint64) uint64 {
				if x := math.Float64frombits(a); !finite(x) || x == 0 {
					return f.encode(inexact{near: x}, nearestEven)
				}
				return searchFor(f, exactly(math.Float64frombits(a)), mode)
			}))
			form{code: fmt.Sprintf(start, "s64")}.check(t, f, alone(func(a, _, _ uint64) uint64 {
				return pick(a == 0, 0, searchFor(f, new(big.Float).SetInt64(int64(a)), mode))
			}))
		}
	}
	for bits, want := range map[uint64]float64{0x3c00: 1, 0xc100: -2.5, 0x7bff: 65504, 1: 0x1p-24, 0xfc00: math.Inf(-1)} {
		if got := half.decode(bits); got != want {
			t.Errorf("the half %#x is %g, want %g", bits, got, want)
		}
	}
}

func TestFloatInstructionsMatchGo(t *testing.T) {
	bits := func(x float32) uint64 { return uint64(math.Float32bits(x)) }
	isNaN := func(x float32) bool { return math.IsNaN(float64(x)) }
	flush := func(x float32) float32 {
		if math.Abs(float64(x)) < 0x1p-126 {
			return x * 0
		}
		return x
	}
	for code, want := range map[string]func(a, b float32) uint64{
		"mul.rn.ftz.f32 d32, a32, b32": func(a, b float32) uint64 {
			if exact := float64(flush(a)) * float64(flush(b)); math.Abs(float64(float32(2*exact))) < 0x1p-125 {
				return bits(float32(math.Copysign(0, exact)))
			}
			return bits(flush(a) * flush(b))
		},
		"sub.ftz.f32 d32, a32, b32":       func(a, b float32) uint64 { return bits(flush(flush(a) - flush(b))) },
		"mul.sat.f32 d32, a32, b32":       func(a, b float32) uint64 { return pick(isNaN(a*b), 0, bits(min(max(a*b, 0), 1))) },
		"add.f32 d32, a32, 0f3FC00000":    func(a, _ float32) uint64 { return bits(a + 1.5) },
		"rcp.rn.f32 d32, a32":             func(a, _ float32) uint64 { return bits(1 / a) },
		"min.NaN.f32 d32, a32, b32":       func(a, b float32) uint64 { return bits(min(a, b)) },
		"max.f32 d32, a32, b32":           func(a, b float32) uint64 { return pick(isNaN(a), bits(b), pick(isNaN(b), bits(a), bits(max(a, b)))) },
		"copysign.f32 d32, a32, b32":      func(a, b float32) uint64 { return bits(a)&(1<<31) | bits(b)&^(1<<31) },
		"ex2.approx.f32 d32, a32":         func(a, _ float32) uint64 { return bits(float32(math.Pow(2, float64(a)))) },
		"setp.ne.f32 p, a32, b32":         func(a, b float32) uint64 { return pick(a < b || a > b, 1, 0) },
		"setp.geu.ftz.f32 p, a32, b32":    func(a, b float32) uint64 { return pick(flush(a) < flush(b), 0, 1) },
		"testp.finite.f32 p, a32":         func(a, _ float32) uint64 { return pick(isNaN(a*0), 0, 1) },
		"cvt.rni.f32.f32 d32, a32":        func(a, _ float32) uint64 { return bits(float32(math.RoundToEven(float64(a)))) },
		"cvt.rz.bf16x2.f32 d32, b32, 0.0": func(_, b float32) uint64 { return pick(isNaN(b), 0x7fff<<16, bits(b)&^0xffff) },
		"cvt.rmi.s16.f32 d32, a32": func(a, _ float32) uint64 {
			return pick(isNaN(a), 0, low(int32(math.Floor(float64(min(max(a, -32768), 32767))))))
		},
	} {
		form{code, single}.check(t, single, alone(func(a, b, _ uint64) uint64 {
			return want(math.Float32frombits(uint32(a)), math.Float32frombits(uint32(b)))
		}))
	}
}
