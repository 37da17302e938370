package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A template is a function's code as it is copied into its callers. Nothing changes it.
type template struct {
	name         string
	body         *ptxir.Body
	instructions int
	history      ptxir.History
	uses         []string
	// label names the function in locations. Without one, its code counts as part of the line that called it.
	label string
}

// obstacle says why no call of a function can be inlined, or is empty.
func obstacle(s *ptxir.Symbol) string {
	passesFormal := func(in *ptxir.Statement) bool {
		call, _ := in.Call()
		return slices.ContainsFunc(slices.Concat(call.Results, call.Args), func(o ptxir.Operand) bool { return o.Local != nil && o.Local.Formal })
	}
	switch {
	case s.Allocates:
		return "it uses alloca, whose memory only a return frees"
	case !s.IsInParamSpace():
		return "it takes arguments in registers"
	case !s.CanHoistStatics():
		return "it declares a numbered family of static variables"
	case slices.ContainsFunc(s.Body().Statements, passesFormal):
		return "it hands its own .param variables to a call"
	}
	return ""
}

// newTemplate moves the function's static variables out to the module, since all copies share them.
func newTemplate(m *ptxir.Module, s *ptxir.Symbol, claim func(string) string) *template {
	for _, shared := range s.HoistStatics(claim) {
		m.Add(shared)
	}
	s.Summarise()
	t := &template{name: s.Name, body: s.Body(), instructions: s.Instructions, history: s.History}
	for name := range s.Uses() {
		t.uses = append(t.uses, name)
	}
	slices.Sort(t.uses)
	t.uses = slices.Compact(t.uses)
	return t
}

// isHiddenIn reports whether one of a caller's locals has the name of something that t uses.
func (t *template) isHiddenIn(caller *ptxir.Body) bool {
	return slices.ContainsFunc(t.uses, caller.Hides)
}

// An expansion writes one function again, with other functions' code in place of their calls.
type expansion struct {
	*ptxir.Builder
	symbol *ptxir.Symbol
	// pick returns what to put in place of a call, or nil. from is nil for a call in the function's own code.
	pick     func(from *template, callee string) *template
	location *ptxir.Statement // the latest
	clock    int
	changed  bool
}

// expand inlines the calls that pick chooses, and those that it chooses in what they bring. Each copy is made once, so the time is that of the result's size.
func expand(s *ptxir.Symbol, pick func(from *template, callee string) *template) {
	b := s.Body()
	for l := range b.Locals() {
		l.Lifetime = nil // an earlier expansion counted by another clock
	}
	e := &expansion{Builder: &ptxir.Builder{Body: b}, symbol: s, pick: pick}
	if e.write(b.Statements, nil, nil); e.changed {
		b.Set(e.Code)
		s.Inlined = true
		s.Summarise()
	}
}

func (e *expansion) tick() int {
	e.clock++
	return e.clock
}

// paramUsers holds the statements that use each .param variable.
type paramUsers map[*ptxir.Local][]*ptxir.Statement

func paramUsersIn(code []*ptxir.Statement) paramUsers {
	users := paramUsers{}
	for _, in := range code {
		for o := range in.Leaves() {
			if o.Local != nil && o.Local.Space == ptxir.ParamSpace {
				users[o.Local] = append(users[o.Local], in)
			}
		}
	}
	return users
}

// isPlain reports whether a call passes what a body takes, in variables that slots can stand in for.
func (users paramUsers) isPlain(statement *ptxir.Statement, callee *ptxir.Body) bool {
	call, _ := statement.Call()
	return len(call.Results) == len(callee.Results) && len(call.Args) == len(callee.Params) &&
		!slices.ContainsFunc(slices.Concat(call.Results, call.Args), func(o ptxir.Operand) bool { return !users.servesOnly(o, statement) })
}

// servesOnly reports whether an operand is a .param variable that only the given call and plain loads and stores use.
func (users paramUsers) servesOnly(o ptxir.Operand, call *ptxir.Statement) bool {
	l := o.Local
	if o.Kind != ptxir.Named || l == nil || l.Space != ptxir.ParamSpace || l.Formal || l.Count > 0 {
		return false
	}
	inCall := 0
	for _, user := range users[l] {
		if user == call {
			inCall++
		} else if a, ok := paramAccess(user); !ok || a.address.Local != l {
			return false
		}
	}
	return inCall == 1
}

// A site is a call that is to be inlined.
type site struct {
	*template
	slots map[*ptxir.Local]*slot // by the callee's parameters and results
}

// sitesIn returns the calls to inline in some code, and the slots that stand in for their arguments and results.
func (e *expansion) sitesIn(code []*ptxir.Statement, from *template) (sites map[*ptxir.Statement]*site, slots map[*ptxir.Local]*slot) {
	var users paramUsers
	for _, statement := range code {
		call, ok := statement.Call()
		if !ok || statement.Assembly {
			continue
		}
		t := e.pick(from, call.Callee.Symbol())
		if t != nil && users == nil {
			users, sites, slots = paramUsersIn(code), map[*ptxir.Statement]*site{}, map[*ptxir.Local]*slot{}
		}
		if t == nil || !users.isPlain(statement, t.body) {
			continue
		}
		at, actuals := &site{t, map[*ptxir.Local]*slot{}}, slices.Concat(call.Results, call.Args)
		for i, formal := range slices.Concat(t.body.Results, t.body.Params) {
			s := newSlot(e.Body, max(formal.Size, actuals[i].Local.Size), formal.Align)
			at.slots[formal], slots[actuals[i].Local] = s, s
			for _, user := range users[actuals[i].Local] {
				if a, ok := paramAccess(user); ok {
					s.note(a)
				}
			}
		}
		at.noteAccesses()
		sites[statement] = at
	}
	return sites, slots
}

// noteAccesses finds the loads and stores of the callee's parameters. One that is used in
// any other way, as when its address is taken, goes to memory.
func (at *site) noteAccesses() {
	for _, in := range at.body.Statements {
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

// write adds some code, which is the function's own or else a copy of from.
func (e *expansion) write(code []*ptxir.Statement, from *template, lifetime *ptxir.Lifetime) {
	sites, slots := e.sitesIn(code, from)
	dropped := bracesAround(code, sites, from != nil)
	scopes, open := []*ptxir.Lifetime{lifetime}, []*ptxir.Statement{nil}
	for _, in := range code {
		switch in.Kind {
		case ptxir.Open:
			scopes, open = append(scopes, &ptxir.Lifetime{First: e.tick()}), append(open, in)
		case ptxir.Close:
			scopes[len(scopes)-1].Last = e.tick()
			scopes, open = scopes[:len(scopes)-1], open[:len(open)-1]
		case ptxir.Location:
			e.location = in
		default:
		}
		switch a, isAccess := paramAccess(in); {
		case dropped[in]:
		case in.Kind == ptxir.Declaration && slots[in.Local] != nil:
			slots[in.Local].declare(e.Builder, scopes[len(scopes)-1])
		case in.Kind == ptxir.Declaration && from == nil && dropped[open[len(open)-1]]:
			in.Local.Name = e.NewName(in.Local.Name)
			e.Add(in)
		case isAccess && slots[a.address.Local] != nil:
			slots[a.address.Local].lower(e.Builder, a)
		case sites[in] != nil:
			e.inline(sites[in], in.Guard)
		default:
			e.Add(in)
		}
	}
}

// bracesAround returns those that can go from around some calls, since a deep chain would nest too many and they hide its blocks.
// A copy's names are all different. In a function's own code, a scope can go if all that it declares can be renamed.
func bracesAround(code []*ptxir.Statement, sites map[*ptxir.Statement]*site, isCopy bool) map[*ptxir.Statement]bool {
	type scope struct {
		open              *ptxir.Statement
		hasSite, hasNames bool
	}
	braces, scopes := map[*ptxir.Statement]bool{}, []scope{{}}
	for _, in := range code {
		switch inner := &scopes[len(scopes)-1]; {
		case in.Kind == ptxir.Open:
			scopes = append(scopes, scope{open: in})
		case in.Kind == ptxir.Close:
			if scopes = scopes[:len(scopes)-1]; inner.hasSite && (isCopy || !inner.hasNames) {
				braces[inner.open], braces[in], scopes[len(scopes)-1].hasSite = true, true, true
			}
		case sites[in] != nil:
			inner.hasSite = true
		case in.Local != nil && in.Local.Space != ptxir.RegisterSpace && in.Local.Space != ptxir.ParamSpace:
			inner.hasNames = true
		}
	}
	return braces
}

// returnStem names the label after a call that has been inlined.
const returnStem = "return"

func (e *expansion) inline(at *site, guard *ptxir.Operand) {
	e.changed, e.symbol.FromLLVM = true, e.symbol.FromLLVM || at.history.FromLLVM
	e.symbol.Devirtualized = e.symbol.Devirtualized || at.history.Devirtualized
	end, call := e.NewLabel(returnStem), e.location
	if guard != nil {
		e.EmitIf(guard.Not(), "bra", end.Operand())
	}
	lifetime := &ptxir.Lifetime{First: e.tick()}
	e.write(at.copyBody(e.Body, end, call, lifetime), at.template, lifetime)
	lifetime.Last = e.tick()
	if e.Add(ptxir.Declare(end)); e.location != call {
		e.location = call
		e.Add(call.Clone())
	}
}

// copyBody returns the callee's code, with locals of its own and a branch to end for each return.
func (at *site) copyBody(into *ptxir.Body, end *ptxir.Local, call *ptxir.Statement, lifetime *ptxir.Lifetime) []*ptxir.Statement {
	code := at.body.Statements
	w, copies := &ptxir.Builder{Body: into, Code: make([]*ptxir.Statement, 0, len(code))}, map[*ptxir.Local]*ptxir.Local{}
	for _, in := range code {
		if in.Local != nil {
			copies[in.Local] = w.CopyLocal(in.Local)
			copies[in.Local].Lifetime = lifetime
		}
	}
	for _, original := range code {
		if original.Kind == ptxir.Location {
			if at.label != "" && call != nil {
				w.Add(original.Clone().InlinedAt(at.label, call))
			}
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
	return w.Code
}
