package stack

import (
	"iter"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/support/graph"
)

// A Graph is a program's functions, with their frames and their calls.
type Graph struct {
	functions []*function
	// pointers holds, for each prototype that is called through a pointer, a function with no frame that calls all its targets.
	pointers map[string]*function
}

func newGraph() *Graph { return &Graph{pointers: map[string]*function{}} }

type function struct {
	name  string
	index int
	frame int64
	calls []call

	isKernel bool
	// isOpen is set if it needs more than its frame and its calls show.
	isOpen bool
	// isPointer is set if it stands for a call through a pointer, and dispatches if it makes such calls by name.
	isPointer, dispatches bool
	component             int
}

type call struct {
	to *function
	// panics is set if a panic starts with it.
	panics bool
	// weight is what it counts for in the depth of recursion. Each cycle has a call where that is not 0.
	weight int
}

func (g *Graph) add(name string, frame int64) *function {
	f := &function{name: name, index: len(g.functions), frame: frame}
	g.functions = append(g.functions, f)
	return f
}

// isPanic knows Rust's names, in both manglings, Zig's, and that of the helper which takes the place of Rust's.
func isPanic(name string) bool {
	return hasAny(name, "4core9panicking", "rust_begin_unwind", "FullPanic", "defaultPanic", "panicExtra") || helper.IsPanicSite(name)
}

// startsPanic picks a call that starts a panic. In Zig that may be a failed check in the code that words another.
func startsPanic(caller, callee string) bool {
	return isPanic(callee) && !isPanic(caller) || hasAny(callee, "FullPanic") && hasAny(caller, "panicExtra")
}

// formats picks the methods of core::fmt's traits.
func formats(name string) bool {
	return hasAny(name, "3fmt", "9write_str", "10write_char", writeFmt)
}

func hasAny(name string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// writesText picks the functions of core::fmt that hand text to a dyn Write.
func writesText(name string) bool {
	return hasAny(name, "4core3fmt") && !hasAny(name, writeFmt) && hasAny(name, "9Formatter", "3fmt5float", "3fmt3num", "3fmt5write", "10PadAdapter")
}

const writeFmt = "9write_fmt"

func (f *function) isIndirect() bool { return f.isPointer || f.dispatches }

// TwinSuffix ends the name of the function by way of which another calls itself. A later link has only that to go by.
const TwinSuffix = "$again"

// isCopyOf reports whether f is a twin that does a level of the other's work, and does not merely call it back.
func (f *function) isCopyOf(other *function) bool {
	return f.name == other.name+TwinSuffix && f.frame == other.frame && len(f.calls) == len(other.calls)
}

func (f *function) call(to *function) {
	f.calls = append(f.calls, call{to: to, panics: !f.isIndirect() && !to.isIndirect() && startsPanic(f.name, to.name)})
}

// callThrough has f call any of the functions that have a prototype, and whose addresses are taken.
func (g *Graph) callThrough(f *function, prototype string, targets []*function) {
	pointer := g.pointers[prototype]
	if pointer == nil {
		pointer = g.add("", 0)
		g.pointers[prototype], pointer.isPointer = pointer, true
		for _, target := range targets {
			pointer.call(target)
		}
	}
	f.call(pointer)
}

// narrowWrites drops Write::write_fmt from the targets of core::fmt's calls of write_str, whose prototype it shares.
// Otherwise a number would seem to be formatted within a number, and the largest frames would recurse.
func (g *Graph) narrowWrites() {
	narrowed := map[*function]*function{}
	var narrow func(*function)
	narrow = func(f *function) {
		for i, c := range f.calls {
			if !c.to.isIndirect() {
				continue
			}
			if narrowed[c.to] == nil {
				twin := g.add(c.to.name, c.to.frame)
				narrowed[c.to], twin.isPointer, twin.dispatches = twin, c.to.isPointer, c.to.dispatches
				twin.calls = slices.DeleteFunc(slices.Clone(c.to.calls), func(c call) bool { return strings.Contains(c.to.name, writeFmt) })
				narrow(twin)
			}
			f.calls[i].to = narrowed[c.to]
		}
	}
	for _, f := range g.functions {
		if !f.isIndirect() && writesText(f.name) {
			narrow(f)
		}
	}
}

// components returns the strongly connected components of some of the calls, callees first, by Tarjan's algorithm.
func (g *Graph) components(counts func(call) bool) (components [][]*function) {
	components = graph.Components(g.functions, func(f *function) iter.Seq[*function] {
		return func(yield func(*function) bool) {
			for _, c := range f.calls {
				if counts(c) && !yield(c.to) {
					return
				}
			}
		}
	})
	for i, component := range components {
		for _, member := range component {
			member.component = i
		}
	}
	return components
}

// weighCycles gives a weight to the calls in a cycle that go through a pointer, and to those that close a cycle by name.
// It returns the components, in each of which a function comes after those that it calls with no weight.
func (g *Graph) weighCycles() [][]*function {
	components := g.components(func(c call) bool { return !c.panics })
	started, finished := make([]bool, len(g.functions)), make([]bool, len(g.functions))
	for i, component := range components {
		var sorted []*function
		var visit func(*function)
		visit = func(f *function) {
			started[f.index] = true
			for j := range f.calls {
				switch c := &f.calls[j]; {
				case c.panics || c.to.component != i:
				case f.isIndirect() && !c.to.isPointer && formats(c.to.name):
					c.weight = formattingWeight
				case f.isIndirect() && !c.to.isPointer || started[c.to.index] && !finished[c.to.index],
					f.isCopyOf(c.to), c.to.isCopyOf(f):
					c.weight = 1
				case !started[c.to.index]:
					visit(c.to)
				}
			}
			finished[f.index], sorted = true, append(sorted, f)
		}
		for _, f := range component {
			if !started[f.index] {
				visit(f)
			}
		}
		components[i] = sorted
	}
	return components
}
