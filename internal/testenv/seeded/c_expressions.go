package seeded

import (
	"fmt"
	"strings"
)

// expr returns a u64 that needs no more brackets. It has no effects and no undefined behaviour:
// what may overflow is done in an unsigned type that C does not promote.
func (c *cProgram) expr(depth int) string {
	if depth <= 0 {
		return c.number().load()
	}
	t := oneOf(c.dice, cIntegers)
	a, b := c.expr(depth-1), c.expr(c.IntN(depth))
	if c.oneIn(4) {
		b = c.literal()
	}
	form := c.pick(
		"(T)((U)A + (U)B)", "(T)((U)A - (U)B)", "(T)((U)A * (U)B)", "(T)(A ^ B)", "(T)(A & B)", "(T)(A | B)",
		"(T)-(U)A", "(T)-(U)(T)A", "(T)~A", "(T)((T)A < 0 ? -(U)A : (U)A)",
		"(T)((U)A << N)", "((T)A >> N)", "((T)A >> (B & 7))", "(T)((U)((T)A >> N) << N)",
		"((T)A / (T)((B & 63) + 1))", "((T)A % (T)((B & 63) + 1))",
		"((T)A < (T)B)", "((T)A > (T)B ? (T)A : (T)B)", "((u64)(T)A * (u64)(T)B)",
		"(T)bits_of_f64((f64)(T)A)", "(u32)bits_of_f64((f64)A)", "(T)bits_of_f32((f32)(T)A)",
	)
	shift := oneOf(c.dice, []int{t.bits - 1, c.IntN(t.bits)})
	return "(u64)" + strings.NewReplacer("T", t.name, "U", fmt.Sprint("u", max(t.bits, 32)), "A", a, "B", b, "N", fmt.Sprint(shift)).Replace(form)
}

func (c *cProgram) literal() string {
	return fmt.Sprintf("%#xull", c.Uint64()>>oneOf(c.dice, []int{0, 32, 56, 61}))
}

func (c *cProgram) condition() string {
	if c.oneIn(2) {
		return fmt.Sprintf("%s & %d", c.expr(1), 1<<c.IntN(5))
	}
	return fmt.Sprintf("(%s)%s %s (%[1]s)%[4]s", oneOf(c.dice, cIntegers).name, c.expr(1), c.pick("<", ">=", "!="), c.expr(0))
}

// number returns a number that is in scope.
func (c *cProgram) number() cPlace {
	for {
		if all := oneOf(c.dice, c.scope).numbers(c.IntN); len(all) > 0 {
			return oneOf(c.dice, all)
		}
	}
}

// value returns an expression of type t.
func (c *cProgram) value(t *cType) string {
	for _, v := range c.scope {
		if v.typ == t && c.oneIn(2) {
			return v.name
		}
	}
	if t.isNumber() {
		return t.from(c.expr(c.between(1, 2)))
	}
	return fmt.Sprintf("make_%s(mix(sum, %s))", t.name, c.expr(0))
}

// digest returns a u64 that depends on all of p.
func (p cPlace) digest() string {
	if p.typ.isNumber() {
		return p.load()
	}
	return fmt.Sprintf("digest_%s(%s)", p.typ.name, p.name)
}
