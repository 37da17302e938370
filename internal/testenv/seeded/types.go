package seeded

import (
	"fmt"
	"slices"
	"strings"
)

type kind int

const (
	integer kind = iota
	float
	boolean
	niche // char or NonZero, which leave values for an enum's tag
	structure
	enumeration
	tuple
	array
	option
)

// A rustType is Copy, and has the support crate's trait Value.
type rustType struct {
	name   string
	kind   kind
	bits   int         // of an integer or a float
	fields []*rustType // an enumeration has a variant for each, and one without a payload

	leaves   int  // how many scalars it holds
	hasFloat bool // so that printing it is slow to assemble
	aligned  bool // by repr(align), which no packed struct may hold
}

func (t *rustType) signed() bool  { return t.name[0] == 'i' }
func (t *rustType) numeric() bool { return t.kind == integer || t.kind == float }

// maxLeaves bounds the size of a field, and so the code that copies a value.
const maxLeaves = 7

func (g *generator) addScalars() {
	add := func(name string, k kind, bits int) {
		t := &rustType{name: name, kind: k, bits: bits, leaves: 1, hasFloat: k == float}
		g.types[name], g.scalars = t, append(g.scalars, t)
	}
	for _, sign := range []string{"i", "u"} {
		for bits := 8; bits <= 128; bits *= 2 {
			add(fmt.Sprint(sign, bits), integer, bits)
		}
		add(sign+"size", integer, 64)
	}
	for bits := 16; bits <= 64; bits *= 2 {
		if bits > 16 || !g.stable {
			add(fmt.Sprint("f", bits), float, bits)
		}
	}
	add("bool", boolean, 0)
	add("char", niche, 0)
	add("NonZero<u16>", niche, 0)
}

func (g *generator) scalarWhere(accept func(*rustType) bool) *rustType {
	for {
		if t := oneOf(g.dice, g.scalars); accept(t) {
			return t
		}
	}
}

func (g *generator) scalarOf(k kind) *rustType {
	return g.scalarWhere(func(t *rustType) bool { return t.kind == k })
}

func (g *generator) numericType() *rustType {
	if g.oneIn(4) {
		return g.scalarOf(float)
	}
	return g.scalarOf(integer)
}

func (g *generator) anyType() *rustType {
	if len(g.compounds) > 0 && g.oneIn(2) {
		return oneOf(g.dice, g.compounds)
	}
	return oneOf(g.dice, g.scalars)
}

func (g *generator) typeWhere(accept func(*rustType) bool) *rustType {
	for {
		if t := g.anyType(); accept(t) {
			return t
		}
	}
}

func (g *generator) fieldTypes(count int) []*rustType {
	fields := make([]*rustType, count)
	for i := range fields {
		fields[i] = g.typeWhere(func(t *rustType) bool { return t.leaves <= maxLeaves })
	}
	return fields
}

func (g *generator) addCompound(name string, k kind, fields []*rustType) *rustType {
	t := &rustType{name: name, kind: k, fields: fields}
	for _, field := range fields {
		t.leaves += field.leaves
		t.hasFloat, t.aligned = t.hasFloat || field.hasFloat, t.aligned || field.aligned
	}
	g.types[name], g.compounds = t, append(g.compounds, t)
	return t
}

// declareType adds a struct or an enum, and a type that needs no declaration.
func (g *generator) declareType() string {
	switch g.IntN(3) {
	case 0:
		element, length := oneOf(g.dice, g.scalars), g.between(1, maxLeaves)
		g.addCompound(fmt.Sprintf("[%s; %d]", element.name, length), array, slices.Repeat([]*rustType{element}, length))
	case 1:
		pair := g.fieldTypes(2)
		g.addCompound(fmt.Sprintf("(%s, %s)", pair[0].name, pair[1].name), tuple, pair)
	default:
		payload := g.fieldTypes(1)
		g.addCompound(fmt.Sprintf("Option<%s>", payload[0].name), option, payload)
	}
	if g.oneIn(3) {
		return g.declareEnum()
	}
	return g.declareStruct()
}

// declaration takes a repr, a keyword, a name, and the bodies of the type, make and digest.
const declaration = `
#[derive(Clone, Copy, Debug)]
#[repr(%s)]
pub %s %s { %s}

impl Value for %[3]s {
    #[inline]
    fn make(seed: u64) -> Self { %[5]s }
    %s
    fn digest(self) -> u64 { %s }
}
`

func (g *generator) declareStruct() string {
	t := g.addCompound(g.unique("Struct"), structure, g.fieldTypes(g.between(1, 4)))
	reprs := []string{"Rust", "Rust", "C", "C", "C, align(16)"}
	if !t.aligned {
		reprs = append(reprs, "C, packed", "packed", "C, packed(2)")
	}
	repr := g.pick(reprs...)
	t.aligned = t.aligned || strings.Contains(repr, "align")
	body, values, digest := "", "", "1"
	for i, field := range t.fields {
		body += fmt.Sprintf("pub f%d: %s, ", i, field.name)
		values += fmt.Sprintf("f%d: Value::make(mix(seed, %[1]d)), ", i)
		digest = fmt.Sprintf("mix(%s, self.f%d.digest())", digest, i)
	}
	return fmt.Sprintf(declaration, repr, "struct", t.name, body, "Self { "+values+"}", g.inlining(), digest)
}

func (g *generator) declareEnum() string {
	t := g.addCompound(g.unique("Enum"), enumeration, g.fieldTypes(g.between(1, 3)))
	body, values, digests := "Empty, ", "", ""
	for i, field := range t.fields {
		body += fmt.Sprintf("V%d(%s), ", i, field.name)
		values += fmt.Sprintf("%d => Self::V%[1]d(Value::make(seed >> 2)), ", i)
		digests += fmt.Sprintf("Self::V%d(payload) => mix(%[1]d, payload.digest()), ", i)
	}
	return fmt.Sprintf(declaration, g.pick("Rust", "Rust", "Rust", "u8", "C"), "enum", t.name, body,
		"match seed % 4 { "+values+"_ => Self::Empty }", g.inlining(), "match self { "+digests+"Self::Empty => 7 }")
}
