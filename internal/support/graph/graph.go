// Package graph finds the cycles of a directed graph, and what leads to some of its nodes.
package graph

import (
	"iter"
	"slices"
)

// Components returns the strongly connected components, each after all those that it leads to.
func Components[Node comparable](nodes []Node, successors func(Node) iter.Seq[Node]) (components [][]Node) {
	type state struct {
		order, low int
		done       bool
	}
	states := make(map[Node]*state, len(nodes))
	var pending []Node
	var visit func(Node) *state
	visit = func(n Node) *state {
		if s := states[n]; s != nil {
			return s
		}
		s, start := &state{order: len(states), low: len(states)}, len(pending)
		states[n], pending = s, append(pending, n)
		for next := range successors(n) {
			if to := visit(next); !to.done {
				s.low = min(s.low, to.low)
			}
		}
		if s.low == s.order {
			for _, member := range pending[start:] {
				states[member].done = true
			}
			components, pending = append(components, slices.Clone(pending[start:])), pending[:start]
		}
		return s
	}
	for _, n := range nodes {
		visit(n)
	}
	return components
}

// LeadTo returns some ends, and all the nodes from which one of them can be reached.
func LeadTo[Node comparable](ends, nodes []Node, successors func(Node) []Node) map[Node]bool {
	predecessors := map[Node][]Node{}
	for _, n := range nodes {
		for _, next := range successors(n) {
			predecessors[next] = append(predecessors[next], n)
		}
	}
	found := map[Node]bool{}
	for work := slices.Clip(ends); len(work) > 0; work = work[1:] {
		if n := work[0]; !found[n] {
			found[n], work = true, append(work, predecessors[n]...)
		}
	}
	return found
}
