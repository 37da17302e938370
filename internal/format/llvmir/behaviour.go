package llvmir

import (
	"slices"
	"strings"
)

// Behaviour is what can be told of a function from its instructions alone.
type Behaviour struct {
	Returns bool
	// Effects is set if anything outside the function's own frame could tell
	// that it ran, apart from its result and from a call that was diverted.
	Effects bool
	// Traps is set if it traps before it does anything else.
	Traps bool
	// Diverts is set if a call was diverted: see [Inst.Divert].
	Diverts    bool
	Branches   bool
	UsesParams bool
	// TailCalls is set if a call is marked as one, which only an optimiser does to rustc's code.
	TailCalls bool
	// CallsPointer is set if it calls through a pointer.
	CallsPointer bool
	// IndexedLocals is set if it has a local that it indexes by a variable and
	// passes to no function: one that unrolling might turn into registers.
	IndexedLocals bool
	// BranchesOnPhi is set if it branches on a flag that says where it has come from, as after an iterator's Option.
	BranchesOnPhi bool
}

// An analysis follows the pointers into one function's frame.
type analysis struct {
	Behaviour
	*body
	m    *Module
	base uint32
	// localOf holds, for each of the function's values that points into an alloca, its local.
	localOf []*local
	locals  []*local
	// flags holds the phis of the block being visited that are a constant bit or null on some edge, and their tests.
	flags map[uint32]bool
}

// A local is an alloca.
type local struct {
	observed bool // something may read it
	passed   bool // to a function
	indexed  bool
	// What is stored in it is observed if it is.
	holds      []*local
	holdsParam bool
}

// analyse describes a function. If a call was diverted, the stores to locals
// that nothing reads any more are removed, and with them their uses of globals.
func analyse(m *Module, b *body) Behaviour {
	a := analysis{body: b, m: m, base: m.valueCount(), flags: map[uint32]bool{}}
	a.findLocals()
	for i := range b.insts {
		a.visit(i)
	}
	for work := slices.DeleteFunc(slices.Clone(a.locals), func(s *local) bool { return !s.observed }); len(work) > 0; {
		s := work[len(work)-1]
		work, a.UsesParams = work[:len(work)-1], a.UsesParams || s.holdsParam
		for _, held := range s.holds {
			if !held.observed {
				held.observed, work = true, append(work, held)
			}
		}
	}
	a.IndexedLocals = slices.ContainsFunc(a.locals, func(s *local) bool { return s.observed && s.indexed && !s.passed })
	if a.Diverts {
		a.dropUnreadStores()
	}
	return a.Behaviour
}

// KeepVariables is for before [Definition.Scan]. The stores to variables that a debugger shows then stay, though no code reads them.
func (d *Definition) KeepVariables() { d.body.keepsVariables = true }

func (a *analysis) dropUnreadStores() {
	shown := map[*local]bool{}
	for i := 0; a.keepsVariables && i < len(a.insts); i++ {
		if a.insts[i].class == debugRecord {
			if holder, ok := (&Definition{m: a.m, body: a.body}).holder(i); ok {
				shown[a.local(use{id: holder})] = true
			}
		}
	}
	for i := range a.insts {
		s := a.storedTo(i)
		if s == nil || s.observed {
			continue
		}
		// A message's arguments are variables too, and the addresses of their formatters must go.
		if value := a.usesOf(i)[1].id; !shown[s] || int(value) < len(a.m.Globals) && a.m.Globals[value].Kind == Function {
			a.edit(i).replaced = true
		}
	}
}

func (a *analysis) findLocals() {
	for i, in := range a.insts {
		switch {
		case in.code == instAlloca:
			if a.localOf == nil {
				a.localOf = make([]*local, a.insts[len(a.insts)-1].value-a.base+1)
			}
			a.locals = append(a.locals, &local{})
			a.localOf[in.value-a.base] = a.locals[len(a.locals)-1]
		case in.code == instGEP && a.localOf != nil && len(a.usesOf(i)) > 0:
			a.localOf[in.value-a.base] = a.local(a.usesOf(i)[0])
		}
	}
}

func (a *analysis) local(u use) *local {
	if at := uint64(u.id) - uint64(a.base); at < uint64(len(a.localOf)) && u.encoding != relativeNode {
		return a.localOf[at]
	}
	return nil
}

func (a *analysis) isParam(u use) bool {
	return u.encoding != relativeNode && uint64(u.id)-uint64(a.base) < uint64(a.params)
}

func (a *analysis) isVariable(u use) bool {
	return a.isParam(u) || u.id >= a.base+uint32(a.params+len(a.constants))
}

func (a *analysis) isNull(u use) bool {
	c := (&Definition{m: a.m, body: a.body}).constant(uint64(u.id))
	return c != nil && c.code == constNull
}

// storedTo returns the local that instruction i is a plain store into, or nil.
func (a *analysis) storedTo(i int) *local {
	if a.insts[i].code != instStore || a.isVolatile(i) {
		return nil
	}
	return a.local(a.usesOf(i)[0])
}

func (b *body) isVolatile(i int) bool {
	ops := b.operands(i)
	return ops[len(ops)-1] != 0
}

func (a *analysis) visit(i int) {
	in, uses := a.insts[i], a.neededBy(i)
	if in.class.isDebug() {
		return
	}
	code := in.code
	a.TailCalls = a.TailCalls || code == instCall && field(a.operands(i), 1)&callIsTail != 0
	if e := a.replacement(i); e != nil {
		code, a.Diverts, a.Effects = 0, a.Diverts || e.diverted, a.Effects || !e.diverted
	}
	switch code {
	case instReturn:
		a.Returns = true
	case instBranch, instSwitch:
		a.Branches, a.BranchesOnPhi = true, a.BranchesOnPhi || len(uses) == 1 && a.flags[uses[0].id]
		clear(a.flags)
	case instPhi:
		if t := a.m.typeAt(in.typ); t.Bits == 1 && slices.ContainsFunc(uses, func(u use) bool { return !a.isVariable(u) }) ||
			t.Kind == PointerType && slices.ContainsFunc(uses, a.isNull) {
			a.flags[in.value] = true
		}
	case instCompare:
		if a.flags[uses[0].id] && a.isNull(uses[1]) {
			a.flags[in.value] = true
		}
	case instGEP:
		uses = a.visitGEP(in, uses)
	case instStore:
		if s := a.storedTo(i); s != nil {
			if held := a.local(uses[1]); held != nil {
				s.holds = append(s.holds, held)
			}
			s.holdsParam = s.holdsParam || a.isParam(uses[1])
			return
		}
		a.Effects = true
	case instLoad:
		a.Effects = a.Effects || a.isVolatile(i)
	case instLoadAtomic, instStoreAtomic, instRMW, instRMWOld, instCmpXchg, instFence, instVAArg:
		a.Effects = true
	case instCall:
		uses = a.visitCall(i, uses)
	}
	for _, u := range uses {
		if s := a.local(u); s != nil {
			s.observed = true
		}
		a.UsesParams = a.UsesParams || a.isParam(u)
	}
}

// visitGEP returns the uses that are more than a step within a local.
func (a *analysis) visitGEP(in inst, uses []use) []use {
	if a.localOf == nil || a.localOf[in.value-a.base] == nil {
		return uses
	}
	if slices.ContainsFunc(uses[1:], a.isVariable) {
		a.localOf[in.value-a.base].indexed = true
	}
	return uses[1:]
}

// visitCall returns the arguments that the callee may look at.
func (a *analysis) visitCall(i int, uses []use) []use {
	var name string
	if a.insts[i].class == ordinary {
		name = a.m.Globals[uses[0].id].Name
	}
	a.CallsPointer = a.CallsPointer || a.isVariable(uses[0])
	family, isIntrinsic := strings.CutPrefix(name, "llvm.")
	switch family, _, _ = strings.Cut(family, "."); {
	case !isIntrinsic:
		a.Effects = true
		for _, u := range uses {
			if s := a.local(u); s != nil {
				s.passed = true
			}
		}
	case family == "lifetime":
		return nil
	case family == "trap":
		a.Traps, a.Effects = a.Traps || !a.Effects && !a.Branches, true
	case family == "memcpy" || family == "memset" || family == "memmove":
		a.Effects = a.Effects || len(uses) < 2 || a.local(uses[1]) == nil
	case !a.insts[i].result && family != "assume" && name != "llvm.experimental.noalias.scope.decl", family == "nvvm":
		a.Effects = true
	}
	return uses
}
