package seeded

import (
	"fmt"
	"slices"
	"strings"
)

// A variable is a place that an expression can read.
type variable struct {
	name string
	typ  *rustType
}

// expr returns an expression of type t, about depth operations deep. It can take a
// method call or be an operand without more brackets.
func (g *generator) expr(t *rustType, depth int) string {
	if depth <= 0 {
		return g.leaf(t)
	}
	depth--
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("(if %s { %s } else { %s })", g.condition(depth), g.expr(t, depth), g.leaf(t))
	case 1, 2, 3:
		if callees := g.returning(t); len(callees) > 0 {
			return g.call(oneOf(g.dice, callees), depth)
		}
	case 4:
		if g.oneIn(3) {
			return fmt.Sprintf("black_box(%s)", g.expr(t, depth))
		}
	}
	switch t.kind {
	case integer:
		return g.intExpr(t, depth)
	case float:
		return g.floatExpr(t, depth)
	case boolean:
		return g.condition(depth)
	default:
		return g.construct(t, depth)
	}
}

func (g *generator) list(types []*rustType, depth int) string {
	values := make([]string, len(types))
	for i, t := range types {
		values[i] = g.expr(t, depth)
	}
	return strings.Join(values, ", ")
}

// place returns a variable, or a part of one.
func (g *generator) place() variable {
	v := oneOf(g.dice, g.scope)
	for len(v.typ.fields) > 0 && !g.oneIn(5) {
		i := g.IntN(len(v.typ.fields))
		switch v.typ.kind {
		case structure:
			v.name += fmt.Sprint(".f", i)
		case tuple:
			v.name += fmt.Sprint(".", i)
		case array:
			v.name += fmt.Sprintf("[%s.digest() as usize %% %d]", g.scope[0].name, len(v.typ.fields))
		default:
			return v
		}
		v.typ = v.typ.fields[i]
	}
	return v
}

func (g *generator) leaf(t *rustType) string {
	v := g.place()
	for tries := 2; tries > 0 && v.typ.name != t.name; tries-- {
		v = g.place()
	}
	switch {
	case v.typ.name == t.name:
		return v.name
	case v.typ.numeric() && t.numeric():
		return fmt.Sprintf("(%s as %s)", v.name, t.name)
	default:
		return fmt.Sprintf("<%s>::make(%s.digest())", t.name, v.name)
	}
}

// operand is a second argument, which is often a constant.
func (g *generator) operand(t *rustType, depth int) string {
	if g.oneIn(3) {
		return g.literal(t)
	}
	return g.expr(t, g.IntN(depth+1))
}

// literal returns a constant of a numeric type.
func (g *generator) literal(t *rustType) string {
	switch {
	case g.oneIn(5):
		return t.name + g.pick("::MIN", "::MAX")
	case t.kind == float:
		return "(" + g.pick("0.0", "-0.0", "1.0", "-1.5", "0.1", "37.0", "255.5", "1e-5", "6e4") + t.name + ")"
	default:
		return fmt.Sprintf("(%#xu64 as %s)", g.Uint64()>>oneOf(g.dice, []int{0, 32, 56, 61}), t.name)
	}
}

func (g *generator) intExpr(t *rustType, depth int) string {
	switch g.IntN(10) {
	case 0, 1:
		return fmt.Sprintf("(%s as %s)", g.expr(g.numericType(), depth), t.name)
	case 2:
		from := g.scalarOf(float)
		if g.oneIn(2) { // no integer becomes a NaN, so these bits need no guard
			return fmt.Sprintf("((%s as %s).to_bits() as %s)", g.expr(g.scalarOf(integer), depth), from.name, t.name)
		}
		return fmt.Sprintf("(%s.canonical().to_bits() as %s)", g.expr(from, depth), t.name)
	case 3:
		forms := []string{
			"(!%s)", "%s.wrapping_neg()", "%s.swap_bytes()", "%s.reverse_bits()",
			"(%s.count_ones() as T)", "(%s.leading_zeros() as T)", "(%s.trailing_zeros() as T)",
		}
		if t.signed() {
			forms = append(forms, "%s.wrapping_abs()", "%s.saturating_neg()", "%s.signum()", "(%s.unsigned_abs() as T)")
		}
		return fmt.Sprintf(g.form(t, forms...), g.expr(t, depth))
	case 4:
		shift := g.pick("wrapping_shl", "wrapping_shr", "rotate_left", "rotate_right", "unbounded_shr")
		return fmt.Sprintf("%s.%s(%s %% %d)", g.expr(t, depth), shift, g.operand(g.types["u32"], depth), t.bits+2)
	default:
		return fmt.Sprintf(g.form(t,
			"%s.wrapping_add(%s)", "%s.wrapping_sub(%s)", "%s.wrapping_mul(%s)", "(%s ^ %s)", "(%s ^ %s)", "(%s & %s)", "(%s | %s)",
			"%s.saturating_add(%s)", "%s.saturating_sub(%s)", "%s.min(%s)", "%s.max(%s)", "(%s.abs_diff(%s) as T)",
			"%s.checked_div(%s).unwrap_or(3)", "%s.checked_rem(%s).unwrap_or(5)", "%s.checked_mul(%s).unwrap_or(7)",
			"%s.checked_add(%s).unwrap_or(9)", "(%s.cmp(&{ %s }) as T)",
		), g.copied(t, depth), g.operand(t, depth))
	}
}

// copied is an expression that may be borrowed, which a packed struct's field may not.
func (g *generator) copied(t *rustType, depth int) string {
	e := g.expr(t, depth)
	if !strings.HasSuffix(e, ")") && strings.Contains(e, ".f") {
		return "({ " + e + " })"
	}
	return e
}

// form picks a format, and puts t's name for the T in it.
func (g *generator) form(t *rustType, forms ...string) string {
	return strings.ReplaceAll(g.pick(forms...), "T", t.name)
}

// floatExpr uses only operations that IEEE 754 defines to the last bit.
func (g *generator) floatExpr(t *rustType, depth int) string {
	switch g.IntN(8) {
	case 0, 1:
		return fmt.Sprintf("(%s as %s)", g.expr(g.numericType(), depth), t.name)
	case 2:
		return fmt.Sprintf("%s::from_bits(%s)", t.name, g.expr(g.types[fmt.Sprint("u", t.bits)], depth))
	case 3:
		return fmt.Sprintf(g.form(t,
			"(-%s)", "%s.abs()", "sqrtT(%s.abs())", "floorT(%s)", "ceilT(%s)", "truncT(%s)", "roundT(%s)", "round_ties_even_T(%s)",
		), g.expr(t, depth))
	default:
		forms := []string{
			"(%s + %s)", "(%s - %s)", "(%s * %s)", "(%s / %s)", "(%s %% %s)", "(%s * %s + 0.1)", "%s.copysign(%s.canonical())",
			// Adding zero hides which zero they pick.
			"(%s.canonical().min(%s.canonical()) + 0.0)", "(%s.canonical().max(%s.canonical()) + 0.0)",
		}
		if t.bits > 16 { // a CPU without f16 rounds this twice
			forms = append(forms, "fmaT(%s, %s, 0.1)")
		}
		return fmt.Sprintf(g.form(t, forms...), g.expr(t, depth), g.operand(t, depth))
	}
}

func (g *generator) condition(depth int) string {
	switch g.IntN(6) {
	case 0:
		return g.expr(g.scalarOf(float), depth) + g.pick(".is_nan()", ".is_finite()", ".is_normal()")
	case 1, 2:
		return fmt.Sprintf("(%s.digest() & %d == 0)", g.expr(g.anyType(), depth), 1<<g.IntN(4))
	default:
		t := g.numericType()
		return fmt.Sprintf("(%s %s %s)", g.expr(t, depth), g.pick("<", "<=", ">", ">=", "<", ">", "==", "!="), g.operand(t, depth))
	}
}

// construct builds a value that is not a number from its parts.
func (g *generator) construct(t *rustType, depth int) string {
	switch t.kind {
	case structure:
		fields := ""
		for i, field := range t.fields {
			fields += fmt.Sprintf("f%d: %s, ", i, g.expr(field, depth))
		}
		return fmt.Sprintf("(%s { %s})", t.name, fields)
	case enumeration:
		i := g.IntN(len(t.fields))
		return fmt.Sprintf("(if %s { %s::V%d(%s) } else { %s })", g.condition(0), t.name, i, g.expr(t.fields[i], depth), g.leaf(t))
	case tuple:
		return "(" + g.list(t.fields, depth) + ")"
	case array:
		return "[" + g.list(t.fields, 0) + "]"
	case option:
		return fmt.Sprintf("%s.then_some(%s)", g.condition(0), g.expr(t.fields[0], depth))
	default:
		return g.leaf(t)
	}
}

// returning lists the functions whose result is of type t.
func (g *generator) returning(t *rustType) []function {
	return slices.DeleteFunc(slices.Clone(g.functions), func(f function) bool { return f.result.name != t.name })
}
