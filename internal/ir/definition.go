package ir

import (
	"errors"
	"slices"
)

// A Definition is a global that has been read, ready to be Cut.
type Definition struct {
	// Globals are those that it uses, in the order of first use, each once.
	// Debug information does not count as a use.
	Globals    []Reference
	Operations []Operation
	// Size is its number of instructions.
	Size int
	Behaviour

	global int
	body   *body
}

// A Reference is the use of one global by another.
type Reference struct {
	Global int
	Called bool // it is called, and the call may return
	Taken  bool // its address is used for something other than a call
	// WithConstant is set if a call passes it the address of a constant global.
	WithConstant bool
}

// ReadOptions says what to keep of a function, and what to rewrite in it.
type ReadOptions struct {
	KeepDebug bool
	// Panics is asked about each function whose call does not return. If it
	// says that the arguments make no difference, the call becomes the
	// operation Panic, and stores that only prepare its arguments are dropped.
	Panics func(global int) bool
	// SharedAddresses makes the operation SharedAddress of what suits it.
	SharedAddresses bool
}

// Read reads the definition of a global.
func (m *Module) Read(global int, options ReadOptions) (*Definition, error) {
	if err := m.loadTables(); err != nil {
		return nil, err
	}
	g := &m.Globals[global]
	s := scanner{m: m, Definition: &Definition{global: global}, seen: map[uint32]int{}}
	switch {
	case !g.Defined:
	case g.Kind == Function:
		if s.body, s.err = m.decode(g, options.KeepDebug); s.err == nil {
			m.markOperations(s.body, options)
			s.Behaviour = m.analyse(s.body)
			s.scanBody()
		}
	case g.Kind == Variable:
		s.moduleValue(g.fields[varInit]-1, Reference{Taken: true})
	case g.Kind == Alias:
		s.moduleValue(g.fields[aliasTarget], Reference{Taken: true})
	default:
		s.err = errors.New("it is an ifunc, which PTX cannot express")
	}
	return s.Definition, s.err
}

// A scanner gathers the references of one definition.
type scanner struct {
	*Definition
	m    *Module
	seen map[uint32]int // by value number; for a global, its place in Globals
	err  error
}

func (s *scanner) scanBody() {
	b, base := s.body, uint64(s.m.valueCount())
	for i := range b.constants {
		c := &b.constants[i]
		s.check(c.eachOperand(func(op int) {
			if c.ops[op] < base {
				s.moduleValue(c.ops[op], Reference{Taken: true})
			}
		}))
	}
	for i, in := range b.insts {
		if in.class == debugMark || in.class == debugCall || in.class == deadStore {
			continue
		}
		s.Size++
		if op, ok := b.operation(i); ok && !slices.Contains(s.Operations, op) {
			s.Operations = append(s.Operations, op)
		}
		for _, u := range b.neededBy(i) {
			if u.form != relativeNode && uint64(u.id) < base {
				called := u.form == callee && !b.isFatal(i)
				s.moduleValue(uint64(u.id), Reference{Called: called, Taken: u.form != callee, WithConstant: called && slices.ContainsFunc(b.usesOf(i), s.isConstantGlobal)})
			}
		}
	}
}

func (s *scanner) isConstantGlobal(u use) bool {
	return u.form == relative && int64(u.id) < int64(len(s.m.Globals)) && s.m.Globals[u.id].Constant
}

// moduleValue notes a use of a global, or of the globals within a constant.
func (s *scanner) moduleValue(id uint64, how Reference) {
	globals := uint64(len(s.m.Globals))
	for work := []uint64{id}; len(work) > 0; how = (Reference{Taken: true}) {
		id, work = work[len(work)-1], work[:len(work)-1]
		if id >= uint64(s.m.valueCount()) {
			s.check(errors.New("damaged bitcode: it uses a constant that does not exist"))
			return
		}
		at, seen := s.seen[uint32(id)]
		if !seen {
			at = len(s.Globals)
			s.seen[uint32(id)] = at
		}
		switch {
		case id < globals:
			if !seen {
				s.Globals = append(s.Globals, Reference{Global: int(id)})
			}
			ref := &s.Globals[at]
			ref.Called, ref.Taken, ref.WithConstant = ref.Called || how.Called, ref.Taken || how.Taken, ref.WithConstant || how.WithConstant
		case !seen:
			c := &s.m.constants[id-globals]
			s.check(c.eachOperand(func(op int) { work = append(work, c.ops[op]) }))
		}
	}
}

func (s *scanner) check(err error) {
	if s.err == nil {
		s.err = err
	}
}
