package inline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A device link is closed: CUDA lets no function's address pass from one to another. So a call through a
// pointer, as a virtual call is, can only lead to a function here whose address is taken and whose parameters fit.

// mostTargets bounds the tests that take the place of one call.
const mostTargets = 8

// MakeDirect turns each call through a pointer that has few possible targets into a choice among calls by name. It returns those.
// A target must itself be free of such calls, or the guesses could make a recursion that the program lacks.
func MakeDirect(m *ptxir.Module) map[ptxir.Edge]bool {
	made := map[ptxir.Edge]bool{}
	for changed := true; changed && slices.ContainsFunc(m.Symbols, isIndirectCaller); m.Index() {
		g := m.CallGraph()
		open := reachIndirectCalls(g)
		changed = false
		for _, s := range m.Symbols {
			if isIndirectCaller(s) && makeDirect(s, made, func(call *ptxir.Signature) []*ptxir.Symbol { return targetsOf(g, call, open) }) {
				changed = true
			}
		}
	}
	if len(made) > 0 && !slices.ContainsFunc(m.Symbols, func(s *ptxir.Symbol) bool { return s.CallsIndirectly() }) {
		takeStubs(m, made)
	}
	return made
}

// takeStubs has the program take the address of an empty function in place of each target's, now that addresses are only compared.
// Once a target is inlined it can then go. ptxas would compile it again, and give a kernel that names it the registers for its ABI.
func takeStubs(m *ptxir.Module, made map[ptxir.Edge]bool) {
	stubs, claim := map[string]string{}, m.NewNames()
	for edge := range made {
		stubs[edge.Callee] = ""
	}
	for _, name := range slices.Sorted(maps.Keys(stubs)) {
		stubs[name] = claim(name + "$stub")
		stub := ptxir.NewFunction(stubs[name], ptxir.Signature{})
		stub.Body().Set([]*ptxir.Statement{ptxir.NewInstruction("trap")})
		stub.Origin, stub.Finished = m.Lookup(name).Origin, true
		m.Add(stub)
	}
	for _, s := range m.Symbols {
		s.Redirect(func(name string, called bool) string {
			if called {
				return name
			}
			return cmp.Or(stubs[name], name)
		})
	}
	m.Index()
}

// isIndirectCaller leaves out Rust, where nearly all such calls format a panic's message.
func isIndirectCaller(s *ptxir.Symbol) bool { return len(s.IndirectCalls) > 0 && !s.FromLLVM }

// reachIndirectCalls returns the functions that call through a pointer, and those that call them.
func reachIndirectCalls(g *ptxir.CallGraph) map[*ptxir.Symbol]bool {
	return g.LeadTo((*ptxir.Symbol).CallsIndirectly)
}

func targetsOf(g *ptxir.CallGraph, call *ptxir.Signature, open map[*ptxir.Symbol]bool) []*ptxir.Symbol {
	targets := g.Targets[call.Layout()]
	if len(targets) > mostTargets || slices.ContainsFunc(targets, func(s *ptxir.Symbol) bool { return open[s] || !s.HasBody() }) {
		return nil
	}
	// A call may also work where the types differ a little, as in the alignment of a struct.
	sameSize := func(a, b ptxir.Param) bool { return a.Size == b.Size }
	for layout, others := range g.Targets {
		if layout != call.Layout() && slices.EqualFunc(others[0].Params, call.Params, sameSize) &&
			slices.EqualFunc(others[0].Results, call.Results, sameSize) {
			return nil
		}
	}
	return slices.SortedFunc(slices.Values(targets), func(a, b *ptxir.Symbol) int { return cmp.Compare(a.Name, b.Name) })
}

func makeDirect(s *ptxir.Symbol, made map[ptxir.Edge]bool, targetsOf func(*ptxir.Signature) []*ptxir.Symbol) bool {
	b := s.Body()
	w, changed := &ptxir.Builder{Body: b}, false
	for code := b.Statements; len(code) > 0; {
		sequence, call := callSequence(code)
		var targets []*ptxir.Symbol
		if sequence != nil {
			targets = targetsOf(call.Prototype())
		}
		if len(targets) == 0 || slices.ContainsFunc(targets, func(t *ptxir.Symbol) bool { return b.Hides(t.Name) }) {
			w.Add(code[0])
			code = code[1:]
			continue
		}
		end := w.NewLabel("called")
		for _, target := range targets {
			next, address := w.NewLabel("target"), w.Compute(ptxir.B64, "mov.u64", ptxir.SymbolNamed(target.Name))
			w.EmitIf(w.Compute(ptxir.Pred, "setp.ne.u64", *call.Callee, address), "bra", next.Operand())
			copySequence(w, sequence, target.Name)
			w.Emit("bra", end.Operand())
			w.Add(ptxir.Declare(next))
			made[ptxir.Edge{Caller: s.Name, Callee: target.Name}] = true
		}
		w.Emit("trap")
		w.Add(ptxir.Declare(end))
		code, changed = code[len(sequence):], true
	}
	if changed {
		b.Set(w.Code)
		s.Devirtualized = true
	}
	return changed
}

// callSequence returns the scope that some code starts with, if that is one call through a pointer with its arguments and results.
func callSequence(code []*ptxir.Statement) (sequence []*ptxir.Statement, found ptxir.Call) {
	if code[0].Kind != ptxir.Open {
		return nil, found
	}
	declared, written := map[*ptxir.Local]bool{}, map[ptxir.Reg]bool{}
	for i, in := range code[1:] {
		switch call, isCall := in.Call(); {
		case in.Assembly:
			return nil, found
		case in.Kind == ptxir.Close && found.Callee != nil:
			return code[:i+2], found
		case isCall:
			isOutside := func(o ptxir.Operand) bool { return !declared[o.Local] }
			if found.Callee != nil || in.Guard != nil || call.Prototype() == nil || call.Callee.Bits() != 64 || declared[call.Callee.Local] ||
				written[call.Callee.Reg()] || slices.ContainsFunc(slices.Concat(call.Results, call.Args), isOutside) {
				return nil, found
			}
			found = call
		case in.Kind == ptxir.Prototype, in.Kind == ptxir.Declaration && (in.Local.Space == ptxir.ParamSpace || in.Local.Space == ptxir.RegisterSpace):
			declared[in.Local] = true
		case in.Kind == ptxir.Instruction && in.Effects()&^(ptxir.Loads|ptxir.Stores) == 0:
			for o := range in.Writes() {
				written[o.Reg()] = true
			}
		case in.Kind != ptxir.Location:
			return nil, found
		}
	}
	return nil, found
}

func copySequence(w *ptxir.Builder, sequence []*ptxir.Statement, callee string) {
	copies := map[*ptxir.Local]*ptxir.Local{}
	for _, original := range sequence {
		if original.Kind == ptxir.Prototype {
			continue
		}
		in := original.Clone()
		if in.Local != nil {
			in.Local = w.CopyLocal(in.Local)
			copies[original.Local] = in.Local
		}
		for o := range in.Leaves() {
			o.Local = cmp.Or(copies[o.Local], o.Local)
		}
		if call, ok := in.Call(); ok {
			*call.Callee, in.Operands = ptxir.SymbolNamed(callee), in.Operands[:len(in.Operands)-1]
		}
		w.Add(in)
	}
}
