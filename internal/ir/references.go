package ir

import (
	"errors"
	"slices"
)

// References is what a definition needs from elsewhere.
type References struct {
	// Globals are in the order of first use, each once.
	Globals    []Reference
	Operations []Operation
	// Size is its number of instructions.
	Size int
}

// An Operation is an instruction that a Cut turns into a call, with the same
// operands and result. It is named like an intrinsic: frem on a float type is
// llvm.frem.f32 or llvm.frem.v4f64.
type Operation string

// ThreadFence is a fence that binds only the compiler.
const ThreadFence Operation = "llvm.fence.singlethread"

func (m *Module) operation(in inst) Operation {
	if in.code == instFence {
		return ThreadFence
	}
	return Operation("llvm.frem." + m.floatName(in.typ))
}

// A Reference is the use of one global by another.
type Reference struct {
	Global int
	Called bool // it is the target of a call
	Taken  bool // its address is used in some other way
}

// References reads a global's definition, once, and returns what it uses.
// Debug information does not count as a use.
func (m *Module) References(global int) (*References, error) {
	d, err := m.definition(global)
	if err != nil {
		return nil, err
	}
	return &d.refs, nil
}

func (m *Module) definition(global int) (*definition, error) {
	if err := m.loadTables(); err != nil {
		return nil, err
	}
	d := &m.definitions[global]
	d.once.Do(func() {
		g := &m.Globals[global]
		s := scanner{m: m, refs: &d.refs, seen: map[uint32]int{}}
		switch {
		case !g.Defined:
		case g.Kind == Function:
			if d.body, s.err = m.decode(g, false); s.err == nil {
				s.body(d.body)
			}
		case g.Kind == Variable:
			s.moduleValue(g.fields[varInit]-1, false)
		case g.Kind == Alias:
			s.moduleValue(g.fields[aliasTarget], false)
		default:
			s.err = errors.New("it is an ifunc, which PTX cannot express")
		}
		d.err = s.err
	})
	return d, d.err
}

// A scanner gathers the references of one definition.
type scanner struct {
	m    *Module
	refs *References
	seen map[uint32]int // by value number; for a global, its place in refs
	err  error
}

func (s *scanner) body(b *body) {
	base := uint64(s.m.valueCount())
	for i := range b.constants {
		c := &b.constants[i]
		s.check(c.eachOperand(func(op int) {
			if c.ops[op] < base {
				s.moduleValue(c.ops[op], false)
			}
		}))
	}
	for i, in := range b.insts {
		switch in.class {
		case debugCall:
			continue
		case operation:
			if op := s.m.operation(in); !slices.Contains(s.refs.Operations, op) {
				s.refs.Operations = append(s.refs.Operations, op)
			}
		}
		s.refs.Size++
		for _, u := range b.usesOf(i) {
			if u.form != relativeNode && uint64(u.id) < base {
				s.moduleValue(uint64(u.id), u.form == callee)
			}
		}
	}
}

// moduleValue notes the use of a global, or of the globals within a constant.
func (s *scanner) moduleValue(id uint64, called bool) {
	globals := uint64(len(s.m.Globals))
	for work := []uint64{id}; len(work) > 0; called = false {
		id, work = work[len(work)-1], work[:len(work)-1]
		if id >= uint64(s.m.valueCount()) {
			s.check(errors.New("damaged bitcode: it uses a constant that does not exist"))
			return
		}
		at, seen := s.seen[uint32(id)]
		if !seen {
			at = len(s.refs.Globals)
			s.seen[uint32(id)] = at
		}
		switch {
		case id < globals:
			if !seen {
				s.refs.Globals = append(s.refs.Globals, Reference{Global: int(id)})
			}
			ref := &s.refs.Globals[at]
			ref.Called, ref.Taken = ref.Called || called, ref.Taken || !called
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
