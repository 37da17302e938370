// Package inline replaces calls in PTX with the bodies of their functions, and tidies what that exposes.
// ptxas does not inline across functions that were compiled apart, even within one module.
package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Limits, in instructions.
const (
	// Largest bounds a body to inline. Without it, functions that each call the next twice would grow without limit.
	Largest = 8 << 10
	// mostGrowth bounds what is inlined into one function.
	mostGrowth = 16 * Largest
)

type inliner struct {
	module  *ptxir.Module
	choose  func(*ptxir.Symbol) bool
	chosen  map[string]bool
	callees map[string]*ptxir.Symbol // those whose own calls have been inlined, and that can be themselves
	done    map[string]bool
	claim   func(string) string
}

// Calls inlines the direct calls of the functions that choose picks. It asks again of each once its own calls are inlined.
// A call stays if it is recursive, passes arguments in registers, or its function uses alloca or is over the limit.
func Calls(m *ptxir.Module, choose func(*ptxir.Symbol) bool, threads int) {
	in := inliner{module: m, choose: choose, chosen: map[string]bool{}, callees: map[string]*ptxir.Symbol{}, done: map[string]bool{}}
	for _, s := range m.Symbols {
		if s.Kind == ptxir.Function && s.HasBody() && choose(s) {
			in.chosen[s.Name] = true
		}
	}
	if len(in.chosen) == 0 {
		return
	}
	in.claim = m.NewNames()
	for _, s := range slices.Clone(m.Symbols) {
		if s.Kind == ptxir.Function {
			in.expand(s)
		}
	}
	// All that kernels share is finished, since none of them is inlined.
	_ = m.Each(threads, func(s *ptxir.Symbol) bool { return s.Kind == ptxir.Kernel && in.usesChosen(s) }, func(s *ptxir.Symbol) error {
		in.inlineInto(s)
		return nil
	})
}

func (in *inliner) usesChosen(s *ptxir.Symbol) bool {
	return s.HasBody() && slices.ContainsFunc(s.Refs, func(name string) bool { return in.chosen[name] })
}

// expand inlines the calls in s, callees first.
func (in *inliner) expand(s *ptxir.Symbol) {
	if in.done[s.Name] {
		return
	}
	in.done[s.Name] = true
	for _, name := range s.Refs {
		if in.chosen[name] {
			in.expand(in.module.Lookup(name))
		}
	}
	if in.usesChosen(s) {
		in.inlineInto(s)
	}
	if in.chosen[s.Name] && s.Instructions <= Largest && in.choose(s) && canInline(s) {
		for _, shared := range s.HoistStatics(in.claim) {
			in.module.Add(shared)
		}
		s.Summarise()
		in.callees[s.Name] = s
	}
}

func canInline(s *ptxir.Symbol) bool {
	// Only a return frees what alloca takes.
	allocates := func(in *ptxir.Statement) bool { return in.Kind == ptxir.Instruction && in.Op.Name == "alloca" }
	return s.IsInParamSpace() && !slices.ContainsFunc(s.Body().Statements, allocates) && s.CanHoistStatics()
}

// A caller is a function whose calls are being inlined.
type caller struct {
	*ptxir.Body
	// users holds the statements that use each .param variable.
	users map[*ptxir.Local][]*ptxir.Statement
	// slots stand in for those of the calls that are inlined.
	slots   map[*ptxir.Local]*slot
	inlined map[*ptxir.Statement]*site
}

// A site is a call that is to be inlined.
type site struct {
	callee *ptxir.Symbol
	slots  map[*ptxir.Local]*slot // by the callee's parameters and results
}

func (in *inliner) inlineInto(s *ptxir.Symbol) {
	c := caller{Body: s.Body(), users: map[*ptxir.Local][]*ptxir.Statement{}, slots: map[*ptxir.Local]*slot{}, inlined: map[*ptxir.Statement]*site{}}
	for _, statement := range c.Statements {
		for o := range statement.Leaves() {
			if o.Local != nil && o.Local.Space == ptxir.ParamSpace {
				c.users[o.Local] = append(c.users[o.Local], statement)
			}
		}
	}
	growth := 0
	for _, statement := range c.Statements {
		if call, _ := statement.Call(); statement.Is("call") && call.Callee != nil && growth <= mostGrowth {
			if f := in.callees[call.Callee.Symbol()]; f != nil && c.plan(statement, call, f) {
				growth, s.FromLLVM = growth+f.Instructions, s.FromLLVM || f.FromLLVM
			}
		}
	}
	if len(c.inlined) > 0 {
		c.rewrite()
		s.Inlined = true
		s.Summarise()
	}
}

// plan makes the slots of a call, unless it cannot be inlined.
func (c *caller) plan(statement *ptxir.Statement, call ptxir.Call, f *ptxir.Symbol) bool {
	actuals := slices.Concat(call.Results, call.Args)
	if len(call.Results) != len(f.Results) || len(call.Args) != len(f.Params) ||
		slices.ContainsFunc(actuals, func(o ptxir.Operand) bool { return !c.servesOnly(o, statement) }) {
		return false
	}
	for name := range f.Uses() {
		if c.Hides(name) {
			return false
		}
	}
	at := &site{f, map[*ptxir.Local]*slot{}}
	for i, formal := range slices.Concat(f.Body().Results, f.Body().Params) {
		s := newSlot(c.Body, max(formal.Size, actuals[i].Local.Size), formal.Align)
		at.slots[formal], c.slots[actuals[i].Local] = s, s
		for _, user := range c.users[actuals[i].Local] {
			if a, ok := paramAccess(user); ok {
				s.note(a)
			}
		}
	}
	at.noteAccesses()
	c.inlined[statement] = at
	return true
}

// servesOnly reports whether an operand is a .param variable that only the given call and plain loads and stores use.
func (c *caller) servesOnly(o ptxir.Operand, call *ptxir.Statement) bool {
	l := o.Local
	if o.Kind != ptxir.Named || l == nil || l.Space != ptxir.ParamSpace || l.Formal || l.Count > 0 {
		return false
	}
	inCall := 0
	for _, user := range c.users[l] {
		if user == call {
			inCall++
		} else if a, ok := paramAccess(user); !ok || a.address.Local != l {
			return false
		}
	}
	return inCall == 1
}

// noteAccesses finds the loads and stores of the callee's parameters. One that is used in
// any other way, as when its address is taken, goes to memory.
func (at *site) noteAccesses() {
	for _, in := range at.callee.Body().Statements {
		if a, ok := paramAccess(in); ok && at.slots[a.address.Local] != nil {
			at.slots[a.address.Local].note(a)
			continue
		}
		for o := range in.Leaves() {
			if s := at.slots[o.Local]; s != nil {
				s.inMemory = true
			}
		}
	}
}

func (c *caller) rewrite() {
	w := &ptxir.Builder{Body: c.Body}
	for _, in := range c.Statements {
		a, isAccess := paramAccess(in)
		switch {
		case in.Kind == ptxir.Declaration && c.slots[in.Local] != nil:
			c.slots[in.Local].declare(w)
		case isAccess && c.slots[a.address.Local] != nil:
			c.slots[a.address.Local].lower(w, a)
		case c.inlined[in] != nil:
			c.inlined[in].copyBody(w, in.Guard)
		default:
			w.Add(in)
		}
	}
	c.Set(w.Code)
}

// copyBody adds the callee's code, with locals of its own and a branch to its end for each return.
// Without its own locations, it counts as part of the line that called it.
func (at *site) copyBody(w *ptxir.Builder, guard *ptxir.Operand) {
	end, code := w.NewLabel("return"), at.callee.Body().Statements
	if guard != nil {
		w.EmitIf(guard.Not(), "bra", end.Operand())
	}
	copies := map[*ptxir.Local]*ptxir.Local{}
	for _, in := range code {
		if in.Local != nil {
			copies[in.Local] = w.CopyLocal(in.Local)
		}
	}
	w.Add(&ptxir.Statement{Kind: ptxir.Open})
	for _, original := range code {
		if original.Kind == ptxir.Location {
			continue
		}
		in := original.Clone()
		a, isAccess := paramAccess(in)
		var accessed *slot
		if isAccess {
			accessed = at.slots[a.address.Local]
		}
		in.Local = copies[in.Local]
		for o := range in.Leaves() {
			if s := at.slots[o.Local]; s != nil && s != accessed {
				o.Local = s.variable
			} else if s == nil {
				o.Local = copies[o.Local]
			}
		}
		switch {
		case accessed != nil:
			accessed.lower(w, a)
		case isAccess && a.address.HasRegister(): // through the address of a parameter
			in.Op = in.Op.InSpace(ptxir.LocalSpace)
			w.Add(in)
		case in.Kind == ptxir.Instruction && in.Op.Name == "ret":
			in.Op, in.Operands = ptxir.Op("bra"), []ptxir.Operand{end.Operand()}
			w.Add(in)
		default:
			w.Add(in)
		}
	}
	w.Add(&ptxir.Statement{Kind: ptxir.Close}, ptxir.Declare(end))
}
