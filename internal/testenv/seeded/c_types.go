package seeded

import (
	"fmt"
	"strings"
)

// A cType is a number, a struct or a union of generated C. Numbers have Rust's names.
type cType struct {
	name   string
	bits   int // of a number
	fields []cField
	union  bool   // its members are as long as each other, and have no padding
	repr   string // of the same struct in Rust, if it has only numbers and arrays of them
}

type cField struct {
	typ    *cType
	length int // of an array
	width  int // of a bit field
}

var (
	cU64      = &cType{name: "u64", bits: 64}
	cUnsigned = []*cType{{name: "u8", bits: 8}, {name: "u16", bits: 16}, {name: "u32", bits: 32}, cU64}
	cIntegers = append([]*cType{{name: "i8", bits: 8}, {name: "i16", bits: 16}, {name: "i32", bits: 32}, {name: "i64", bits: 64}}, cUnsigned...)
	cNumbers  = append([]*cType{{name: "f32", bits: 32}, {name: "f64", bits: 64}, {name: "u128", bits: 128}}, cIntegers...)
)

func (t *cType) isNumber() bool { return t.bits > 0 }
func (t *cType) isFloat() bool  { return t.name[0] == 'f' }

// A cPlace is a variable, or a part of one.
type cPlace struct {
	name string
	typ  *cType
}

// numbers lists the numbers in p. Of a union it takes the member that choose gives.
func (p cPlace) numbers(choose func(members int) int) []cPlace {
	if p.typ.isNumber() {
		return []cPlace{p}
	}
	var all []cPlace
	member := -1
	if p.typ.union {
		member = choose(len(p.typ.fields))
	}
	for i, f := range p.typ.fields {
		if member >= 0 && i != member {
			continue
		}
		for element := range max(f.length, 1) {
			name := fmt.Sprint(p.name, ".f", i)
			if f.length > 0 {
				name += fmt.Sprintf("[%d]", element)
			}
			all = append(all, cPlace{name, f.typ}.numbers(choose)...)
		}
	}
	return all
}

// load returns a number as a u64. Floats only ever hold small integers.
func (p cPlace) load() string {
	switch {
	case p.typ.isFloat():
		return "(u64)(i64)" + p.name
	case p.typ.bits == 128:
		return fmt.Sprintf("(u64)(%s ^ %[1]s >> 67)", p.name)
	}
	return "(u64)" + p.name
}

// from converts a u64 to the number t.
func (t *cType) from(value string) string {
	switch {
	case t.isFloat():
		return fmt.Sprintf("(%s)(i16)%s", t.name, value)
	case t.bits == 128:
		return fmt.Sprintf("(u128)%s * 0xfedcba9876543211ull", value)
	}
	return fmt.Sprintf("(%s)%s", t.name, value)
}

func (c *cProgram) anyType() *cType {
	if c.oneIn(2) {
		return oneOf(c.dice, c.records)
	}
	return oneOf(c.dice, cNumbers)
}

// declareRecord adds a struct or a union, with functions that make one from a u64 and sum it up in one.
func (c *cProgram) declareRecord() {
	t, keyword, attribute := &cType{name: c.unique("Record")}, "struct", ""
	switch c.IntN(8) {
	case 0:
		c.uses("c_empty_struct")
	case 1:
		c.uses("c_union")
		keyword, t.union = "union", true
		bits := 32 << c.IntN(2)
		for range c.between(2, 3) {
			member := oneOf(c.dice, cIntegers)
			for member.bits > bits {
				member = oneOf(c.dice, cIntegers)
			}
			t.fields = append(t.fields, cField{typ: member, length: bits / member.bits})
		}
	default:
		attribute, t.repr = c.layout()
		for range c.between(1, 4) {
			f := c.field()
			if t.fields = append(t.fields, f); f.width > 0 || !f.typ.isNumber() {
				t.repr = ""
			}
		}
	}
	var members, stores strings.Builder
	for i, f := range t.fields {
		fmt.Fprintf(&members, " %s f%d", f.typ.name, i)
		if f.length > 0 {
			fmt.Fprintf(&members, "[%d]", f.length)
		} else if f.width > 0 {
			fmt.Fprintf(&members, " : %d", f.width)
		}
		members.WriteString(";")
	}
	for i, p := range (cPlace{"v", t}).numbers(c.IntN) {
		fmt.Fprintf(&stores, " %s = %s;", p.name, p.typ.from(fmt.Sprintf("(n >> %d)", i*5%48)))
	}
	digest := "1"
	for _, p := range (cPlace{"v", t}).numbers(c.IntN) {
		digest = fmt.Sprintf("mix(%s, %s)", digest, p.load())
	}
	c.header += fmt.Sprintf("\ntypedef %s %s{%s } %s;\n", keyword, attribute, &members, t.name) +
		fmt.Sprintf("static %s DEVICE %s make_%[2]s(u64 n) { %[2]s v;%s return v; }\n", c.inlining(), t.name, &stores) +
		fmt.Sprintf("static %s DEVICE u64 digest_%s(%[2]s v) { return %s; }\n", c.inlining(), t.name, digest)
	c.records = append(c.records, t)
}

// layout returns a struct's attribute, and Rust's repr for it.
func (c *cProgram) layout() (attribute, repr string) {
	switch c.IntN(6) {
	case 0, 1:
		c.uses("c_packed")
		return "__attribute__((packed)) ", "C, packed"
	case 2:
		align := c.pick("8", "16")
		return "__attribute__((aligned(" + align + "))) ", "C, align(" + align + ")"
	}
	return "", "C"
}

func (c *cProgram) field() cField {
	switch c.IntN(10) {
	case 0, 1:
		c.uses("c_bit_fields")
		t := oneOf(c.dice, cIntegers)
		return cField{typ: t, width: c.between(1, t.bits-1)}
	case 2:
		return cField{typ: oneOf(c.dice, cIntegers), length: c.between(1, 3)}
	case 3:
		if len(c.records) > 0 {
			return cField{typ: c.records[0]}
		}
	}
	return cField{typ: oneOf(c.dice, cNumbers)}
}
