package seeded

import (
	"fmt"
	"strings"
)

// A function has no effects, and calls only those declared before it.
type function struct {
	name   string
	params []*rustType
	result *rustType
}

func (g *generator) inlining() string {
	return g.pick("#[inline(never)]", "#[inline(never)]", "#[inline]", "#[inline(always)]", "#[cold]", "")
}

// parameters starts a scope with count new variables, and returns their types and
// their declarations.
func (g *generator) parameters(count int) ([]*rustType, string) {
	g.scope = nil
	types, declared := make([]*rustType, count), make([]string, count)
	for i := range types {
		types[i] = g.anyType()
		declared[i] = g.declare(g.unique("p"), types[i])
	}
	return types, strings.Join(declared, ", ")
}

// declare brings a variable into scope, and returns "name: type".
func (g *generator) declare(name string, t *rustType) string {
	g.scope = append(g.scope, variable{name, t})
	return name + ": " + t.name
}

func (g *generator) declareFunction() string {
	f := function{name: g.unique("function"), result: g.anyType()}
	var declared string
	f.params, declared = g.parameters(g.between(1, 4))
	body := g.statements(g.between(0, 2)) + "    " + g.expr(f.result, 2)
	g.functions = append(g.functions, f)
	return fmt.Sprintf("\n%s\npub %sfn %s(%s) -> %s {\n%s\n}\n", g.inlining(), g.pick("", "", `extern "C" `), f.name, declared, f.result.name, body)
}

func (g *generator) call(f function, depth int) string {
	return fmt.Sprintf("%s(%s)", f.name, g.list(f.params, min(depth, 1)))
}

// statements each bring a new variable into scope.
func (g *generator) statements(count int) string {
	text := ""
	for range count {
		name, t := g.unique("v"), g.anyType()
		value := g.expr(t, 2)
		text += fmt.Sprintf("    let mut %s = %s;\n", g.declare(name, t), value)
		switch g.IntN(5) {
		case 0:
			text += fmt.Sprintf("    for _ in 0..%s %% %d { %s = %s; }\n", g.leaf(g.types["u8"]), g.between(2, 6), name, g.expr(t, 2))
		case 1:
			text += fmt.Sprintf("    match %s %% 5 { 0 => %s = %s, 1 | 3 => %[2]s = %[4]s, _ => {} }\n", g.leaf(g.types["u32"]), name, g.expr(t, 1), g.expr(t, 1))
		case 2:
			if t.kind == structure {
				i := g.IntN(len(t.fields))
				text += fmt.Sprintf("    %s.f%d = %s;\n", name, i, g.expr(t.fields[i], 2))
			}
		}
	}
	return text
}
