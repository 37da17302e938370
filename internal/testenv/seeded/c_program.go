package seeded

import (
	_ "embed" // for the prelude
	"fmt"
	"slices"
	"strings"
)

//go:embed prelude.h
var cPrelude string

// A cProgram writes the C that a wide program calls: a header, and one or two files that share it.
//
// Each function has the thread's index, and a variable sum that takes in all that it computes. A
// thread writes only its own part of a static variable, and only in statements, whose order is fixed.
type cProgram struct {
	dice
	cuda     bool // whether nvcc compiles it, so that it must be C++ too
	header   string
	files    []string
	features []string

	records   []*cType
	functions []cFunction
	lastID    int
	hasTable  bool

	file  int      // that of the function being written
	scope []cPlace // its variables, sum first
}

// A cFunction is a function, or a table of them.
type cFunction struct {
	name   string
	params []*cType // after the thread
	result *cType
	table  int // how many pointers it has
}

func newCProgram(d dice, cuda bool) *cProgram {
	c := &cProgram{dice: d, cuda: cuda, header: cPrelude, files: make([]string, d.between(1, 2))}
	if cuda {
		c.files = make([]string, 2)
	}
	return c
}

func (c *cProgram) uses(feature string) { c.features = append(c.features, feature) }

func (c *cProgram) unique(stem string) string {
	c.lastID++
	return fmt.Sprint(stem, c.lastID)
}

func (c *cProgram) inlining() string { return c.pick("NOINLINE", "", "") }

// write returns the function for Rust to call, which reaches all the others.
func (c *cProgram) write() cFunction {
	for range c.between(1, 3) {
		c.declareRecord()
	}
	for range c.between(1, 2) {
		c.file = c.IntN(len(c.files))
		if c.cuda && len(c.functions) == 0 {
			c.file = 1 // so that there is a call between files to inline
		}
		if c.oneIn(3) && len(c.functions) == 0 {
			c.declareTables()
		} else {
			f := c.signature(c.anyType)
			c.define(f, c.between(1, 3), nil)
			c.functions = append(c.functions, f)
		}
	}
	c.file = 0
	entry := c.signature(func() *cType {
		for {
			if t := c.anyType(); t.isNumber() || t.repr != "" {
				return t
			}
		}
	})
	if entry.result.bits < 32 && entry.result.isNumber() && c.oneIn(2) {
		entry.result = cU64
	}
	c.define(entry, c.between(1, 3), c.functions)
	return entry
}

func (c *cProgram) signature(pick func() *cType) cFunction {
	f := cFunction{name: c.unique("c_function"), result: pick()}
	for range c.between(1, 3) {
		f.params = append(f.params, pick())
	}
	return f
}

// declareTables adds tables of function pointers, whose signatures differ in one type.
func (c *cProgram) declareTables() {
	c.uses("c_function_pointers")
	f := c.signature(c.anyType)
	for range 2 {
		f.params = slices.Clone(f.params)
		if c.oneIn(2) {
			f.result = c.anyType()
		} else {
			f.params[0] = c.anyType()
		}
		names := []string{c.unique("c_function"), c.unique("c_function")}
		for _, f.name = range names {
			c.define(f, 0, nil)
		}
		table := cFunction{name: c.unique("pointers"), params: f.params, result: f.result, table: len(names)}
		c.header += fmt.Sprintf("static DEVICE %s (*%s %s[])(%s) = {%s};\n",
			f.result.name, c.pick("const", "volatile"), table.name, f.parameters(), strings.Join(names, ", "))
		c.functions = append(c.functions, table)
	}
}

func (f cFunction) parameters() string {
	text := "u32 thread"
	for i, t := range f.params {
		text += fmt.Sprintf(", %s p%d", t.name, i)
	}
	return text
}

// define writes f, with count random statements and a call of each of callees.
func (c *cProgram) define(f cFunction, count int, callees []cFunction) {
	c.scope = []cPlace{{"sum", cU64}}
	body := fmt.Sprintf("  u64 sum = mix(thread, %s);\n", c.literal())
	for i, t := range f.params {
		p := cPlace{fmt.Sprint("p", i), t}
		c.scope, body = append(c.scope, p), body+absorb(p.digest())
	}
	body += c.statements(count, 2)
	for _, callee := range callees {
		body += c.call(callee) + c.statements(c.IntN(2), 1)
	}
	result := "make_" + f.result.name + "(sum)"
	if f.result.isNumber() {
		result = f.result.from("sum")
	}
	prototype := fmt.Sprintf("%s %s(%s)", f.result.name, f.name, f.parameters())
	c.header += "EXPORT " + prototype + ";\n"
	c.files[c.file] += fmt.Sprintf("\nEXPORT %s %s {\n%s  return %s;\n}\n", c.inlining(), prototype, body, result)
}

func (c *cProgram) hostSource() string { return c.header + strings.Join(c.files, "") }

// units says how each file is compiled for the GPU.
func (c *cProgram) units(s Settings) []Unit {
	lineInfo := c.oneIn(2)
	switch {
	case !c.cuda:
		c.uses("c")
	case lineInfo:
		c.uses("cuda_lineinfo")
	default:
		c.uses("cuda")
	}
	var units []Unit
	for i, file := range c.files {
		u := Unit{Name: fmt.Sprint("unit", i, ".c"), Source: c.header + file}
		if c.cuda {
			// The second is often PTX, which takes nvcc a quarter of the time.
			u.Name, u.Flags = u.Name+"u", []string{"-arch=" + s.Arch, "-rdc=true", "-c"}
			if i > 0 && !c.oneIn(4) {
				u.Flags[2] = "-ptx"
			}
			if lineInfo {
				u.Flags = append(u.Flags, "-lineinfo")
			}
		} else {
			u.Flags = []string{"-march=" + s.Arch, c.pick("-O0", "-O1", "-O2", "-O2", "-O3", "-Os")}
			if s.Opt == "0" && c.oneIn(2) {
				u.Flags[1] = "-O0"
			}
			if s.DebugInfo > 0 && c.oneIn(2) {
				u.Flags = append(u.Flags, "-g")
			}
		}
		units = append(units, u)
	}
	return units
}
