package ptxir

import (
	"iter"
	"slices"

	"github.com/ptxlink/ptxlink/internal/support/graph"
)

// A CallGraph says what the functions of a module call, by name and through pointers. It parses no body.
type CallGraph struct {
	*Module
	Kernels []*Symbol
	// Callees holds the functions that each symbol calls by name.
	Callees map[*Symbol][]*Symbol
	// Takers holds the functions and variables that take each function's address.
	Takers map[*Symbol][]*Symbol
	// Targets holds the functions whose addresses are taken, by their layout.
	Targets map[Layout][]*Symbol
}

// An Edge is all the calls that one function has of another, by their names.
type Edge struct{ Caller, Callee string }

// CallGraph needs a module that has been indexed since it last changed.
func (m *Module) CallGraph() *CallGraph {
	g := &CallGraph{Module: m, Callees: map[*Symbol][]*Symbol{}, Takers: map[*Symbol][]*Symbol{}, Targets: map[Layout][]*Symbol{}}
	lastCaller := map[*Symbol]*Symbol{}
	for _, s := range m.Symbols {
		if s.Kind == Kernel && s.Defined {
			g.Kernels = append(g.Kernels, s)
		}
		if aliasee := m.byName[s.aliasOf]; aliasee != nil {
			g.Callees[s] = []*Symbol{aliasee}
		}
		for name, called := range s.Uses() {
			switch used := m.byName[name]; {
			case used == nil || used.Kind != Function:
			case called && lastCaller[used] != s:
				lastCaller[used], g.Callees[s] = s, append(g.Callees[s], used)
			case !called && (len(g.Takers[used]) == 0 || g.Takers[used][len(g.Takers[used])-1] != s):
				g.Takers[used] = append(g.Takers[used], s)
			}
		}
	}
	for _, s := range g.Taken() {
		g.Targets[s.Layout()] = append(g.Targets[s.Layout()], s)
	}
	return g
}

// Taken returns the functions whose addresses are taken.
func (g *CallGraph) Taken() []*Symbol {
	return slices.DeleteFunc(slices.Clone(g.Symbols), func(s *Symbol) bool { return len(g.Takers[s]) == 0 })
}

// Recursive returns the functions that can come to call themselves by name.
func (g *CallGraph) Recursive() map[*Symbol]bool {
	recursive := map[*Symbol]bool{}
	for _, component := range graph.Components(g.Symbols, func(s *Symbol) iter.Seq[*Symbol] { return slices.Values(g.Callees[s]) }) {
		for _, s := range component {
			if len(component) > 1 || slices.Contains(g.Callees[s], s) {
				recursive[s] = true
			}
		}
	}
	return recursive
}

// LeadTo returns the symbols that pick chooses, and all that can come to call one of them by name.
func (g *CallGraph) LeadTo(pick func(*Symbol) bool) map[*Symbol]bool {
	ends := slices.DeleteFunc(slices.Clone(g.Symbols), func(s *Symbol) bool { return !pick(s) })
	return graph.LeadTo(ends, g.Symbols, func(s *Symbol) []*Symbol { return g.Callees[s] })
}

// Reach yields some symbols and all that they use, except those in seen, to which it adds.
// It goes no further from those that stop picks, if that is set.
func (m *Module) Reach(seen map[*Symbol]bool, stop func(*Symbol) bool, starts ...*Symbol) iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
			s := queue[0]
			if seen[s] {
				continue
			}
			if seen[s] = true; !yield(s) {
				return
			}
			if stop == nil || !stop(s) {
				for _, name := range s.Refs {
					queue = append(queue, m.byName[name])
				}
			}
		}
	}
}
