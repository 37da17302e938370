// Package wrappers makes CUDA's cooperative groups callable from Rust and C.
//
// Cooperative groups are a C++ template library. This package holds one table
// of plain functions over that library, and generates from it the CUDA source
// that defines them, a C header, and no_std Rust bindings. Package link compiles
// and inlines the functions that a kernel calls, so most users need only the
// bindings.
//
// A symbol is named cg_GROUP_METHOD, where METHOD is the C++ name. A method that
// is generic in C++ ends in the type (cg_tile32_reduce_add_f32), and one that
// returns a dim3 is three functions (cg_block_thread_index_x). No function keeps
// state or allocates: a group is either implied by the calling thread, or passed
// as one integer.
package wrappers

import (
	"slices"
	"strings"
	"sync"
)

// A Function is one symbol of the wrapper.
type Function struct {
	// Name is the symbol.
	Name string
	// Group is the kind of group: grid, cluster, block, tile1 to tile32, or coalesced.
	Group string
	// MinSM is the first architecture that has the function: 90 for sm_90.
	MinSM int

	group  *group
	method *method
	value  scalar // what stands for the method's generic type
	axis   string // which part of the method's dim3
}

// Groups returns the names of the kinds of group.
func Groups() []string {
	var names []string
	for _, g := range groups() {
		names = append(names, g.name)
	}
	return names
}

// Functions returns the functions of the named kinds of group, or of all if none
// is named, in a fixed order.
func Functions(groupNames ...string) []Function {
	var all []Function
	for _, g := range groups() {
		if len(groupNames) == 0 || slices.Contains(groupNames, g.name) {
			all = append(all, g.functions()...)
		}
	}
	return all
}

// Lookup returns the function that a symbol names. It is quick for other
// symbols, so a linker may ask about every name it sees.
func Lookup(symbol string) (Function, bool) {
	if !strings.HasPrefix(symbol, "cg_") && symbol != bareThisGrid && symbol != bareSync && symbol != bareIsValid {
		return Function{}, false
	}
	for _, g := range groups() {
		// Only the grid has symbols that start with another word.
		if g.name != "grid" && !strings.HasPrefix(symbol, "cg_"+g.name+"_") {
			continue
		}
		functions := g.functions()
		if i := slices.IndexFunc(functions, func(f Function) bool { return f.Name == symbol }); i >= 0 {
			return functions[i], true
		}
	}
	return Function{}, false
}

// expanded holds the table once it is needed, and each group's functions once
// they are: a link that uses one group does not pay to list a thousand names.
var expanded struct {
	once   sync.Once
	groups []*group
}

func groups() []*group {
	expanded.once.Do(func() { expanded.groups = table() })
	return expanded.groups
}

func (g *group) functions() []Function {
	g.once.Do(func() {
		for _, m := range g.methods {
			g.expanded = append(g.expanded, instantiate(g, m)...)
		}
		for _, f := range g.expanded {
			if f.Name = f.method.bareName; f.Name != "" {
				g.expanded = append(g.expanded, f)
			}
		}
	})
	return g.expanded
}

// instantiate returns the functions that stand for one method of a group.
func instantiate(g *group, m *method) []Function {
	base := Function{Name: "cg_" + g.name + "_" + m.name, Group: g.name, MinSM: max(baseSM, g.minSM, m.minSM), group: g, method: m}
	if m.constructor {
		base.Name = "cg_" + m.name
	}
	var all []Function
	switch {
	case m.family != nil:
		for _, value := range m.family.types {
			f := base
			f.Name, f.value = f.Name+"_"+value.rust, value
			all = append(all, f)
		}
	case m.result == dim3:
		for _, axis := range []string{"x", "y", "z"} {
			f := base
			f.Name, f.axis = f.Name+"_"+axis, axis
			all = append(all, f)
		}
	default:
		all = append(all, base)
	}
	return all
}

func (f Function) isBare() bool { return f.Name == f.method.bareName }

// params returns the symbol's parameters, the group's handle first.
func (f Function) params() []param {
	var params []param
	if f.group.handle != none && !f.method.constructor {
		params = append(params, param{"handle", f.group.handle})
	}
	for _, p := range f.method.params {
		params = append(params, param{p.name, f.concrete(p.typ)})
	}
	return params
}

func (f Function) result() scalar { return f.concrete(f.method.result) }

func (f Function) concrete(t scalar) scalar {
	if t == generic {
		return f.value
	}
	return t
}
