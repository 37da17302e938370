package ptxsim

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A relation is a set of the ways in which two values may compare.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	unordered
)

var relations = map[string]relation{
	".eq": equal, ".ne": less | greater, ".lt": less, ".le": less | equal, ".gt": greater, ".ge": greater | equal,
	".lo": less, ".ls": less | equal, ".hi": greater, ".hs": greater | equal,
	".equ": unordered | equal, ".neu": unordered | less | greater, ".ltu": unordered | less, ".leu": unordered | less | equal,
	".gtu": unordered | greater, ".geu": unordered | greater | equal, ".num": less | equal | greater, ".nan": unordered,
}

// comparison returns what compares two values of a type that is not a pair.
func (c *compiler) comparison(kind ptxir.Type) func(x, y value) value {
	if len(c.op.Modifiers) == 0 || relations[c.op.Modifiers[0]] == 0 {
		c.unknown()
	}
	wanted := relations[c.oneOf(c.op.Modifiers[0])]
	if kind.IsFloat() {
		m := c.floatMode(formatOf(kind))
		return func(x, y value) value {
			found := unordered
			switch a, b := m.source(x.bits), m.source(y.bits); {
			case a < b:
				found = less
			case a == b:
				found = equal
			case a > b:
				found = greater
			}
			return spread(bit(found&wanted != 0), x.unset|y.unset, 1)
		}
	}
	bias := bit(kind.IsSigned()) << max(kind.Bits()-1, 0) // which puts signed numbers in the order of unsigned ones
	return func(x, y value) value {
		a, b := x.bits^bias, y.bits^bias
		r := value{bits: bit(wanted>>(bit(a >= b)+bit(a > b))&1 != 0)}
		if x.unset|y.unset != 0 {
			// The result is set if it is the same whatever the unset bits are.
			possible := relation(bit(a&^x.unset < b|y.unset))*less | relation(bit(a|x.unset > b&^y.unset))*greater |
				relation(bit((a^b)&^(x.unset|y.unset) == 0))*equal
			r.unset = bit(possible&wanted != 0 && possible&^wanted != 0)
		}
		return r
	}
}

func (c *compiler) compare() step {
	kind := c.typeAt(-1)
	if kind.Bits() == 0 || kind.Bits() > 64 {
		return c.unknown()
	}
	test, a, b := c.comparison(elementOf(kind)), c.source(1, kind), c.source(2, kind)
	combine, other := and, c.constant(1)
	if name := c.anyOf(".and", ".or", ".xor"); name != "" {
		combine, other = logicNamed(name[1:]), c.source(3, pred)
	} else if c.op.Name == "setp" && c.operand(0).Kind == ptxir.Register && !isPair(kind) {
		d := c.resultOf(pred)
		return func(t *thread) { t.regs[d] = test(t.regs[a], t.regs[b]) }
	}
	// The second answer is for the upper halves of pairs, and otherwise for the opposite test.
	pair, half := isPair(kind), kind.Bits()/2
	both := func(t *thread) (p, q value) {
		if x, y := t.regs[a], t.regs[b]; pair {
			p, q = test(x.field(0, half), y.field(0, half)), test(x.field(half, half), y.field(half, half))
		} else {
			p = test(x, y)
			q = xor(p, value{bits: 1})
		}
		return combine(p, t.regs[other]), combine(q, t.regs[other])
	}
	if c.op.Name == "setp" {
		d := c.results()
		return func(t *thread) { t.regs[d[0]], t.regs[d[1]] = both(t) }
	}
	result := c.typeAt(0)
	d, truth := c.resultOf(result), ones(result.Bits()>>bit(pair))
	if result.IsFloat() {
		truth = formatOf(result).encode(inexact{near: 1}, nearestEven)
	}
	return func(t *thread) {
		p, q := both(t)
		r := p.signExtend(1).and(truth)
		if pair {
			r = r.join(q.signExtend(1).and(truth).shiftLeft(half))
		}
		t.regs[d] = r
	}
}

func (c *compiler) choose() step {
	kind := c.typeAt(0)
	if c.op.Name == "selp" {
		d, s := c.resultOf(c.scalarType()), c.sources(kind, kind, pred)
		return func(t *thread) { t.regs[d] = blend(t.regs[s[2]].signExtend(1), t.regs[s[0]], t.regs[s[1]]) }
	}
	by := c.typeAt(1)
	d, s, m := c.resultOf(kind), c.sources(kind, kind, by), c.floatMode(single)
	return func(t *thread) {
		z := t.regs[s[2]]
		first := by == ptxir.F32 && m.source(z.bits) >= 0 || by != ptxir.F32 && int32(z.bits) >= 0
		t.regs[d] = blend(spread(-bit(first), z.unset, ones(64)), t.regs[s[0]], t.regs[s[1]])
	}
}
