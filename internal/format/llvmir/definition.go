package llvmir

import (
	"errors"
	"slices"
)

// A Definition is a global that has been read. It can be edited, and then Extract
// any number of times at once.
type Definition struct {
	// Globals are those that it uses, in the order of first use, each once.
	// Debug information does not count as a use.
	Globals []Reference
	// Needs are the names that edits have brought in, each once.
	Needs []Need
	// Assembly is the text of its inline assembly.
	Assembly []string
	// Size is its number of instructions.
	Size int
	Behaviour
	// Computed is set if a constant in it is worked out from an address, other
	// than by stepping from it or changing its address space.
	Computed bool
	// Stepped is set if a constant in it is a step from an address.
	Stepped bool

	m         *Module
	global    int
	body      *body
	image     *Image   // in place of a variable's initialiser
	listed    []uint64 // likewise; see Unlist
	attrs     attrKey  // changes to a function's
	relocated bool     // see LocateAtCalls
}

// A Reference is the use of one global by another.
type Reference struct {
	Global int
	Called bool // it is called, and the call may return
	Taken  bool // its address is used for something other than a call
	// WithConstant is set if a call passes it the address of a constant global.
	WithConstant bool
	// Sites counts the calls that may return.
	Sites int
}

// Read reads the definition of a global. If rewrite is set, it may edit a
// function before its references are gathered.
func (m *Module) Read(global int, keepDebug bool, rewrite func(*Definition)) (*Definition, error) {
	d, err := m.Decode(global, keepDebug)
	if err != nil {
		return d, err
	}
	if d.body != nil && rewrite != nil {
		rewrite(d)
	}
	return d, d.Scan()
}

// Decode is the first half of Read. The result can be edited, and must then be scanned.
func (m *Module) Decode(global int, keepDebug bool) (d *Definition, err error) {
	if err := m.loadTables(); err != nil {
		return nil, err
	}
	d = &Definition{m: m, global: global}
	if g := &m.Globals[global]; g.Defined && g.Kind == Function {
		if d.body, err = decodeBody(m, g, keepDebug); keepDebug {
			m.nodes(true) // which its locations lead to
		}
	}
	return d, err
}

// Scan is the second half of Read, which finds what d uses.
func (d *Definition) Scan() error {
	s := scanner{Definition: d, seen: map[uint32]int{}}
	switch g := &d.m.Globals[d.global]; {
	case !g.Defined:
	case g.Kind == Function:
		s.Behaviour = analyse(d.m, s.body)
		s.scanBody()
	case g.Kind == Variable:
		s.moduleValue(g.fields[varInit]-1, Reference{Taken: true})
	case g.Kind == Alias:
		s.moduleValue(g.fields[aliasTarget], Reference{Taken: true})
	default:
		s.err = errors.New("it is an ifunc, which PTX cannot express")
	}
	return s.err
}

// Stub returns a function that has d's type and attributes, and must never be called.
func (d *Definition) Stub() *Definition {
	value := d.m.valueCount() + uint32(d.body.params)
	return &Definition{m: d.m, global: d.global, Size: 1, body: &body{params: d.body.params, ops: []uint64{1}, insts: []inst{
		{code: instDeclareBlocks, class: marker, value: value, typ: noType},
		{code: instUnreachable, op: 1, value: value, typ: noType},
	}}}
}

// Module returns the module that d was read from.
func (d *Definition) Module() *Module { return d.m }

// Index returns d's place among its module's globals.
func (d *Definition) Index() int { return d.global }

// constant returns the constant of the module or of d that has a value number, or nil.
func (d *Definition) constant(id uint64) *constant {
	if at := id - uint64(len(d.m.Globals)); at < uint64(len(d.m.constants)) {
		return &d.m.constants[at]
	}
	if d.body != nil {
		if at := id - uint64(d.m.valueCount()) - uint64(d.body.params); at < uint64(len(d.body.constants)) {
			return &d.body.constants[at]
		}
	}
	return nil
}

// inlinedAlias returns the constant that stands for a value which is the alias
// of a place within a global. PTX has no such thing.
func (m *Module) inlinedAlias(id uint64) (uint64, bool) {
	if id >= uint64(len(m.Globals)) || m.Globals[id].Kind != Alias {
		return 0, false
	}
	_, whole := m.Aliasee(int(id))
	return m.Globals[id].fields[aliasTarget], !whole
}

// A scanner gathers the references of one definition.
type scanner struct {
	*Definition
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
	for _, asm := range s.NewAssembly() {
		s.Assembly = append(s.Assembly, asm.Text)
	}
	for i, in := range b.insts {
		if in.class.isDebug() || b.isRemoved(i) {
			continue
		}
		if s.Size++; in.class == opaqueCall && b.replacement(i) == nil {
			if asm, ok := (Inst{s.Definition, i}).Asm(); ok {
				s.Assembly = append(s.Assembly, asm.Text)
			}
		}
		for _, u := range b.neededBy(i) {
			if u.encoding != relativeNode && uint64(u.id) < base {
				called := u.encoding == callee && !b.isFatal(i)
				s.moduleValue(uint64(u.id), Reference{Called: called, Taken: u.encoding != callee, WithConstant: called && slices.ContainsFunc(b.usesOf(i), s.isConstantGlobal)})
			}
		}
	}
}

func (s *scanner) isConstantGlobal(u use) bool {
	return u.encoding == relative && int64(u.id) < int64(len(s.m.Globals)) && s.m.Globals[u.id].Constant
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
		switch target, inlined := s.m.inlinedAlias(id); {
		case inlined:
			if !seen {
				work = append(work, target)
			}
		case id < globals:
			if !seen {
				s.Globals = append(s.Globals, Reference{Global: int(id)})
			}
			ref := &s.Globals[at]
			ref.Called, ref.Taken, ref.WithConstant = ref.Called || how.Called, ref.Taken || how.Taken, ref.WithConstant || how.WithConstant
			if how.Called {
				ref.Sites++
			}
		case !seen:
			c := &s.m.constants[id-globals]
			s.Stepped = s.Stepped || c.isStep()
			s.Computed = s.Computed || c.code == constBinary || c.code == constCast && Cast(field(c.ops, 0)) == PointerToInt
			s.check(c.eachOperand(func(op int) { work = append(work, c.ops[op]) }))
		}
	}
}

func (s *scanner) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Attached returns the integers in the tuple that is attached to a function
// under a name, such as OpenCL's reqd_work_group_size.
func (d *Definition) Attached(name string) (numbers []int64) {
	if d.body == nil {
		return nil
	}
	for _, ops := range d.body.attachments {
		for i := 0; len(ops)%2 == 0 && i < len(ops); i += 2 {
			if ops[i] == kindDebug || d.m.metadataKinds()[ops[i]] != name {
				continue
			}
			tuple := d.node(ops[i+1])
			for _, op := range tuple.ops {
				if n := d.node(op - 1); tuple.isTuple() && n.code == mdValue {
					number, _ := d.Integer(Value{id: uint32(n.ops[1])})
					numbers = append(numbers, number)
				}
			}
		}
	}
	return numbers
}
