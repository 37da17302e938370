package seeded

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
)

//go:embed features/*.tmpl
var featureFiles embed.FS

// A feature is one of the templates under features/.
type feature struct {
	name   string
	weight int // low for those that are slow to compile or assemble
	heap   bool
	panics bool
	stable bool // whether it needs the device crate
}

var features = []feature{
	{name: "arithmetic", weight: 20},
	{name: "maths", weight: 14},
	{name: "slices", weight: 12},
	{name: "closures", weight: 10},
	{name: "function_table", weight: 10},
	{name: "interpreter", weight: 8},
	{name: "trait_objects", weight: 10},
	{name: "static_pointers", weight: 12},
	{name: "static_cycle", weight: 5},
	{name: "own_atomics", weight: 12},
	{name: "shared_atomics", weight: 10},
	{name: "formatting", weight: 7},
	{name: "float_formatting", weight: 1},
	{name: "unstable_sort", weight: 3},
	{name: "stable_sort", weight: 5, heap: true},
	{name: "heap", weight: 18, heap: true},
	{name: "btree", weight: 3, heap: true},
	{name: "panics", weight: 24, panics: true},
	{name: "shared_memory", weight: 40, stable: true},
	{name: "constant_memory", weight: 32, stable: true},
	{name: "dynamic_shared", weight: 16, stable: true},
	{name: "barriers", weight: 20, stable: true},
	{name: "warps", weight: 26, stable: true},
	{name: "float_atomics", weight: 22, stable: true},
	{name: "block_atomics", weight: 18, stable: true},
	{name: "float_methods", weight: 16, stable: true},
	{name: "halves", weight: 18, stable: true},
	{name: "vectors", weight: 20, stable: true},
	{name: "indices", weight: 10, stable: true},
}

// slowFeatures take ptxas seconds, and stable programs do without them.
var slowFeatures = []string{"formatting", "float_formatting", "unstable_sort", "stable_sort", "btree"}

// A module is a feature with its holes filled. Kernels call its function run.
type module struct {
	name, feature string
	params        []*rustType // of run, after the thread and the output
	reports       bool        // whether it has a function report, for the last kernel
}

func (g *generator) pickFeature() string {
	var names []string
	for _, f := range features {
		if f.stable && !g.stable || g.stable && slices.Contains(slowFeatures, f.name) {
			continue
		}
		if (g.heap || !f.heap) && (g.handler != traps || !f.panics) {
			names = append(names, slices.Repeat([]string{f.name}, f.weight)...)
		}
	}
	return g.pick(names...)
}

func (g *generator) declareModule() string { return g.instantiate(g.pickFeature()) }

// runModule returns a kernel's call of m.
func (g *generator) runModule(m module) string {
	return fmt.Sprintf("    %s::run(case.thread as usize, out, %s);\n", m.name, g.list(m.params, 1))
}

// instantiate fills the holes of a feature's template.
func (g *generator) instantiate(feature string) string {
	m := module{feature: feature}
	m.name = g.unique(m.feature)
	templates := template.New("").Delims("«", "»").Funcs(g.choices()).Funcs(g.code(&m))
	template.Must(templates.ParseFS(featureFiles, "features/"+m.feature+".tmpl"))
	var body strings.Builder
	if err := templates.ExecuteTemplate(&body, m.feature+".tmpl", g.heap); err != nil {
		panic(err) // the templates are part of this package
	}
	g.modules = append(g.modules, m)
	return fmt.Sprintf("\npub mod %s {\nuse super::*;\n%s}\n", m.name, body.String())
}

// choices are what a template picks types and constants with. It knows a type by
// its name, and its dot says whether the program has a heap.
func (g *generator) choices() template.FuncMap {
	return template.FuncMap{
		"pick":     g.pick,
		"sample":   g.sample,
		"between":  g.between,
		"oneIn":    g.oneIn,
		"inlining": g.inlining,
		"unique":   g.unique,
		"since":    func(sm int) bool { return g.sm >= sm },
		"anyType":  func() string { return g.anyType().name },
		"numeric":  func() string { return g.numericType().name },
		"integer":  func() string { return g.scalarOf(integer).name },
		// An array of large values would overflow a GPU thread's stack.
		"smallType": func() string {
			return g.typeWhere(func(t *rustType) bool { return t.leaves <= 4 }).name
		},
		"floatless": func() string {
			return g.typeWhere(func(t *rustType) bool { return !t.hasFloat }).name
		},
		"atomicInteger": func() string {
			return g.scalarWhere(func(t *rustType) bool { return t.kind == integer && t.bits <= 64 }).name
		},
		"atomic":   func(t string) string { return "Atomic" + strings.ToUpper(t[:1]) + t[1:] },
		"ordering": func() string { return g.pick("Relaxed", "Acquire", "Release", "AcqRel", "SeqCst") },
		"literal":  func(t string) string { return g.literal(g.types[t]) },
		"leaves":   func(t string) int { return g.types[t].leaves },
	}
}

// code is what a template writes Rust with. Expressions use the variables declared
// since the last run or only.
func (g *generator) code(m *module) template.FuncMap {
	return template.FuncMap{
		"expr":       func(t string) string { return g.expr(g.types[t], 2) },
		"deepExpr":   func(t string) string { return g.expr(g.types[t], 4) },
		"statements": g.statements,
		"call":       func() string { return g.call(oneOf(g.dice, g.functions), 1) },
		// var declares one more variable, and forget ends the newest one's scope.
		"var": func(name, t string) string { return g.declare(name, g.types[t]) },
		"forget": func() string {
			g.scope = g.scope[:len(g.scope)-1]
			return ""
		},
		// only declares the first parameter of a function.
		"only": func(name, t string) string {
			g.scope = nil
			return g.declare(name, g.types[t])
		},
		// run and report are the signatures of those functions.
		"run": func() string {
			var declared string
			m.params, declared = g.parameters(g.between(1, 3))
			return fmt.Sprintf("%s\npub fn run(%s, out: &mut Out, %s)", g.inlining(), g.declare("thread", g.types["usize"]), declared)
		},
		"report": func() string {
			m.reports = true
			return "pub fn report(out: &mut Out)"
		},
	}
}
