package seeded

import (
	"fmt"
	"strings"
)

// absorb returns a statement that adds a u64 to sum.
func absorb(value string) string { return fmt.Sprintf("  sum = mix(sum, %s);\n", value) }

// statements may nest depth deep, and end the scope of what they declare.
func (c *cProgram) statements(count, depth int) string {
	outer, text := len(c.scope), ""
	for range count {
		text += c.statement(depth)
	}
	for _, v := range c.scope[outer:] {
		text += absorb(v.digest())
	}
	c.scope = c.scope[:outer]
	return text
}

func (c *cProgram) statement(depth int) string {
	switch kind := c.IntN(20); {
	case kind < 2 && depth > 0:
		return fmt.Sprintf("  if (%s) {\n%s  } else {\n%s  }\n", c.condition(), c.statements(1, depth-1), c.statements(c.IntN(2), depth-1))
	case kind < 4 && depth > 0:
		i := c.unique("round")
		return fmt.Sprintf("  for (u32 %s = %s %% %d; %[1]s > 0; %[1]s--) {\n%[4]s  }\n", i, c.expr(0), c.between(3, 6), c.statements(c.between(1, 2), depth-1))
	case kind < 8:
		return c.asmStatement() + c.pick("", absorb(c.expr(2)))
	case kind < 10:
		return c.search()
	case kind < 11:
		return c.atomic()
	case kind < 13:
		return c.moveBytes()
	case kind < 14 && !c.hasTable:
		return c.lookUp()
	case kind < 16:
		return c.storeAndLoad()
	case kind < 18:
		v := cPlace{c.unique("v"), c.anyType()}
		text := fmt.Sprintf("  %s %s = %s;\n", v.typ.name, v.name, c.value(v.typ))
		c.scope = append(c.scope, v)
		return text + c.assignment()
	}
	return c.assignment() + absorb(c.expr(3))
}

func (c *cProgram) assignment() string {
	p := c.number()
	if p.name == "sum" {
		return absorb(c.expr(2))
	}
	return fmt.Sprintf("  %s = %s;\n", p.name, p.typ.from(c.expr(2)))
}

func (c *cProgram) call(f cFunction) string {
	callee, args := f.name, "thread"
	if f.table > 0 {
		callee += fmt.Sprintf("[%s %% %d]", c.pick("thread", "thread / 32", "sum"), f.table)
	}
	for _, t := range f.params {
		args += ", " + c.value(t)
	}
	v := cPlace{c.unique("v"), f.result}
	c.scope = append(c.scope, v)
	return fmt.Sprintf("  %s %s = %s(%s);\n", v.typ.name, v.name, callee, args) + absorb(v.digest())
}

// static declares a variable before the function that is being written, and returns its name.
func (c *cProgram) static(prefix, stem, suffix string) string {
	name := c.unique(stem)
	c.files[c.file] += fmt.Sprintf("static %s %s%s;\n", prefix, name, suffix)
	return name
}

func (c *cProgram) atomic() string {
	c.uses("c_atomics")
	cells := c.static("DEVICE u32", "cells", "[THREADS]")
	text := ""
	for _, operation := range c.sample(2, "fetch_add, atomicAdd", "fetch_sub, atomicSub", "fetch_xor, atomicXor", "fetch_max, atomicMax", "exchange_n, atomicExch") {
		text += absorb(fmt.Sprintf("ATOMIC(__atomic_%s, &%s[thread], (u32)%s)", operation, cells, c.expr(1)))
		if c.oneIn(2) {
			text += c.asmStatement()
		}
	}
	return text
}

// storeAndLoad takes a record through an array, in which a packed one lies at any address.
func (c *cProgram) storeAndLoad() string {
	t := oneOf(c.dice, c.records)
	array, declaration := c.unique("array"), ""
	if c.oneIn(2) {
		declaration = fmt.Sprintf("  %s %s[2];\n", t.name, array)
	} else {
		array = c.static("DEVICE "+t.name, "array", "[THREADS][2]") + "[thread]"
	}
	text := declaration + fmt.Sprintf("  %s[0] = %s;\n  %[1]s[1] = %[3]s;\n", array, c.value(t), c.value(t))
	if numbers := (cPlace{array + "[thread & 1]", t}).numbers(c.IntN); len(numbers) > 0 {
		p := oneOf(c.dice, numbers)
		text += fmt.Sprintf("  %s = %s;\n", p.name, p.typ.from(c.expr(1)))
	}
	return text + absorb(cPlace{array + "[sum & 1]", t}.digest())
}

// moveBytes copies between two buffers, in any two state spaces, or within one.
func (c *cProgram) moveBytes() string {
	c.uses("c_memmove")
	text := ""
	buffer := func() string {
		var name string
		switch c.IntN(4) {
		case 0:
			name = c.unique("bytes")
			text += fmt.Sprintf("  u8 %s[24];\n", name)
		case 1:
			name = c.static(c.pick("DEVICE", "GLOBAL")+" u8", "bytes", "[THREADS][24]") + "[thread]"
		case 2:
			name = c.static("GLOBAL u8", "bytes", "[THREADS][24]") + "[thread]"
		default:
			name = c.static("SHARED u8", "bytes", "[BLOCK][24]") + "[thread % BLOCK]"
		}
		text += fmt.Sprintf("  for (u32 i = 0; i < 24; i++) %s[i] = (u8)((sum >> i) + %d);\n", name, c.IntN(256))
		return name
	}
	to, function := buffer(), "__builtin_memmove"
	from := to
	if c.cuda || !c.oneIn(3) {
		from = buffer()
	}
	if c.cuda || from != to && c.oneIn(4) { // CUDA has no memmove
		function = "MEMCPY"
	}
	offset := func() string { return c.pick("0", "3", "(thread & 7)") }
	text += fmt.Sprintf("  %s(%s + %s, %s + %s, %s);\n", function, to, offset(), from, offset(), c.pick("sum % 17", "sum % 17", "16", "7"))
	punned := cPlace{c.unique("word"), oneOf(c.dice, cIntegers)}
	text += fmt.Sprintf("  %s %s;\n  MEMCPY(&%[2]s, %s + %s, sizeof %[2]s);\n", punned.typ.name, punned.name, to, offset())
	return text + absorb(punned.load()) + absorb(to+"[sum % 24]")
}

// lookUp reads a table of over 64 kB, and at times of over 1 MiB. Its rows repeat, so that it packs small.
func (c *cProgram) lookUp() string {
	c.uses("c_large_table")
	c.hasTable = true
	t, members, bytes := &cType{name: c.unique("Entry")}, "", 0
	for i := range c.between(2, 4) {
		number := oneOf(c.dice, cNumbers)
		t.fields, bytes = append(t.fields, cField{typ: number}), bytes+number.bits/8
		members += fmt.Sprintf(" %s f%d;", number.name, i)
	}
	least, words := 64<<10, ""
	if c.oneIn(3) {
		words = c.static("DEVICE const u32", "words", fmt.Sprintf("[] = {(u32)%s, 5, 6}", c.literal()))
		members, bytes = members+" const u32 *word;", bytes+8
	} else if !c.cuda && bytes >= 12 && c.oneIn(2) {
		least = 1 << 20
	}
	entry := func() string {
		var values []string
		for _, f := range t.fields {
			values = append(values, f.typ.from(c.literal()))
		}
		if words != "" {
			values = append(values, fmt.Sprintf("&%s[%d]", words, c.IntN(3)))
		}
		return "{" + strings.Join(values, ", ") + "}"
	}
	period := c.between(3, 5)
	row := entry()
	for range period - 1 {
		row += ", " + entry()
	}
	rows := least/(bytes*period) + 1
	initializer := fmt.Sprintf("[0 ... %d] = {%s}", rows-1, row)
	if c.cuda { // which has no such ranges
		for initializer, rows = "{"+row+"}", 1; rows*bytes*period < least; rows *= 2 {
			initializer = "TWICE(" + initializer + ")"
		}
	}
	attribute, _ := c.layout()
	if c.cuda && words != "" { // nvcc cannot put an address at an odd offset
		attribute = ""
	}
	c.files[c.file] += fmt.Sprintf("typedef struct %s{%s } %s;\n", attribute, members, t.name)
	table := c.static("DEVICE "+c.pick("const ", "")+t.name, "table", fmt.Sprintf("[][%d] = {%s, {%s}}", period, initializer, strings.Repeat(entry()+", ", period)))
	index := c.unique("row")
	text := fmt.Sprintf("  u32 %s = thread & 32 ? %d - thread %% 2 : sum %% %[2]d;\n", index, rows)
	found := cPlace{fmt.Sprintf("%s[%s][thread %% %d]", table, index, period), t}
	for _, p := range found.numbers(c.IntN) {
		text += absorb(p.load())
	}
	if words != "" {
		text += absorb("*" + found.name + ".word")
	}
	return text
}
