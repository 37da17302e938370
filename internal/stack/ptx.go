package stack

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// FromPTX returns the graph of a module, given the size of each function's frame.
func FromPTX(calls *ptxir.CallGraph, frameOf func(*ptxir.Symbol) int64) *Graph {
	g, functions := newGraph(), map[*ptxir.Symbol]*function{}
	for _, s := range calls.Symbols {
		if s.Kind == ptxir.Variable || !s.Defined {
			continue
		}
		f := g.add(s.Name, frameOf(s))
		functions[s], f.isKernel = f, s.Kind == ptxir.Kernel
		f.learn(s)
	}
	defined := func(symbols []*ptxir.Symbol) (found []*function) {
		for _, s := range symbols {
			if f := functions[s]; f != nil {
				found = append(found, f)
			}
		}
		return found
	}
	targets, taken := map[ptxir.Layout][]*function{}, defined(calls.Taken())
	for layout, symbols := range calls.Targets {
		targets[layout] = defined(symbols)
	}
	for _, s := range calls.Symbols {
		f := functions[s]
		if f == nil {
			continue
		}
		for _, callee := range defined(calls.Callees[s]) {
			f.call(callee)
		}
		for _, layout := range s.IndirectCalls {
			g.callThrough(f, string(layout), targets[layout])
		}
		if s.OpaqueCalls {
			g.callThrough(f, "", taken)
		}
	}
	return g
}

// AddCopies adds to a cubin's graph the private copies of functions that ptxas -ewp has put within
// the kernels of some units. The cubin has neither their frames nor their calls of each other.
func (g *Graph) AddCopies(calls *ptxir.CallGraph, units []ptxir.Unit, frameOf func(*ptxir.Symbol) int64) {
	linked := map[string]*function{}
	for _, f := range g.functions {
		linked[f.name] = f
	}
	for _, unit := range units {
		copies := map[*ptxir.Symbol]*function{}
		for _, s := range unit.Copies {
			copies[s] = g.add(s.Name, frameOf(s))
			copies[s].learn(s)
		}
		for _, s := range slices.Concat(unit.Own, unit.Copies) {
			for _, callee := range calls.Callees[s] {
				if from, to := cmp.Or(copies[s], linked[s.Name]), cmp.Or(copies[callee], linked[callee.Name]); from != nil && to != nil {
					from.call(to)
				}
			}
		}
	}
}

// learn takes from a function's PTX what its machine code does not say.
func (f *function) learn(s *ptxir.Symbol) {
	if f.dispatches = s.Dispatches; s.Allocates {
		f.isOpen, f.frame = true, f.frame+perAlloca
	}
}

// MayBeOpen reports false if ptxas can surely tell what all of a module's kernels need. It takes no call graph.
func MayBeOpen(m *ptxir.Module) bool {
	for _, s := range m.Symbols {
		if s.Allocates || s.CallsIndirectly() || s.Kind == ptxir.Function && s.Effects&ptxir.Calls != 0 {
			return true
		}
	}
	return false
}

// Estimate returns what a function's frame is unlikely to exceed, if it may use so many registers.
// Only ptxas knows how many a function saves for its caller, and how many it spills.
func Estimate(s *ptxir.Symbol, registers int) int64 {
	const (
		perCall   = 64  // the return address, alignment, and the arguments that it keeps
		mostSaved = 224 // more bytes; the largest functions of core save 188
		// Below so many registers, ptxas spills much more.
		comfortable, mostSpilt = 128, 1024
	)
	size := int64(s.Instructions)
	frame := s.FrameSize + perCall + min(size/2, mostSaved) + min(size/16, mostSpilt)
	if registers < comfortable {
		frame += min(size/2, mostSpilt)
	}
	if s.Kind == ptxir.Function {
		frame += max(ArgumentBytes(s)-inRegisters, 0)
	}
	return frame
}

// inRegisters is the bytes of arguments that surely take no stack, as ArgumentBytes counts them.
const inRegisters = 48

// ArgumentBytes is the most that a call of a function could put on the stack.
func ArgumentBytes(s *ptxir.Symbol) (size int64) {
	for _, params := range [...][]ptxir.Param{s.Results, s.Params} {
		for _, p := range params {
			align := int64(max(p.Align, 8))
			size = (size+align-1)/align*align + p.Size
		}
	}
	return size
}
