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

// Functions returns every function of the wrapper, in a fixed order.
func Functions() []Function {
	var all []Function
	for _, g := range groups() {
		for _, m := range g.methods {
			all = append(all, instantiate(g, m)...)
		}
	}
	for _, f := range all {
		if f.method.bareName != "" {
			f.Name = f.method.bareName
			all = append(all, f)
		}
	}
	return all
}

var index struct {
	once   sync.Once
	byName map[string]Function
}

// Lookup returns the function that a symbol names. It is quick for other
// symbols, so a linker may ask about every name it sees.
func Lookup(symbol string) (Function, bool) {
	if !strings.HasPrefix(symbol, "cg_") && symbol != bareThisGrid && symbol != bareSync && symbol != bareIsValid {
		return Function{}, false
	}
	index.once.Do(func() {
		all := Functions()
		index.byName = make(map[string]Function, len(all))
		for _, f := range all {
			index.byName[f.Name] = f
		}
	})
	f, ok := index.byName[symbol]
	return f, ok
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
