package seeded

import (
	"fmt"
	"slices"
	"strings"
)

// declareCallOfC returns a module that calls entry, and has Rust's side of the structs that it takes and returns.
func (g *generator) declareCallOfC(c *cProgram, entry cFunction) string {
	m := module{feature: "c_called_from_rust", name: g.unique("foreign")}
	var declared, structs string
	m.params, declared = g.parameters(g.between(1, 2))
	thread := g.declare("thread", g.types["usize"])
	for _, t := range c.records {
		if t != entry.result && !slices.Contains(entry.params, t) {
			continue
		}
		c.uses("c_struct_from_rust")
		structs += fmt.Sprintf("#[repr(%s)]\npub struct %s { %s }\n", t.repr, t.name, t.rustFields(func(f cField) string {
			if f.length > 0 {
				return fmt.Sprintf("[%s; %d]", f.typ.name, f.length)
			}
			return f.typ.name
		}))
	}
	params, args, digest := "thread: u32", "thread as u32", "1"
	for _, t := range entry.params {
		params, args = params+", _: "+t.name, args+", "+g.valueForC(t)
	}
	for _, p := range (cPlace{"result", entry.result}).numbers(g.IntN) {
		digest = fmt.Sprintf("mix(%s, { %s }.digest())", digest, p.name)
	}
	g.modules = append(g.modules, m)
	return fmt.Sprintf(callOfC, m.name, structs, entry.name, params, entry.result.name, g.inlining(), thread, declared, args, digest)
}

const callOfC = `
pub mod %s {
use super::*;
%sunsafe extern "C" { fn %s(%s) -> %s; }

%s
pub fn run(%s, out: &mut Out, %s) {
    let result = unsafe { %[3]s(%[9]s) };
    out.int(%s);
}
}
`

func (t *cType) rustFields(each func(cField) string) string {
	fields := make([]string, len(t.fields))
	for i, f := range t.fields {
		fields[i] = fmt.Sprintf("f%d: %s", i, each(f))
	}
	return strings.Join(fields, ", ")
}

// valueForC returns a Rust expression of type t.
func (g *generator) valueForC(t *cType) string {
	switch {
	case !t.isNumber():
		return t.name + " { " + t.rustFields(func(f cField) string {
			if f.length > 0 {
				return "[" + g.list(slices.Repeat([]*rustType{g.types[f.typ.name]}, f.length), 0) + "]"
			}
			return g.valueForC(f.typ)
		}) + " }"
	case t.isFloat():
		return g.leaf(g.types["i16"]) + " as " + t.name
	}
	return g.leaf(g.types[t.name])
}
