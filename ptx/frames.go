package ptx

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A function that takes state by reference reaches it through a generic address. Once it is inlined
// that is a fixed place in its caller's frame, which can be kept in registers.

// A register is one of a local's, which may be many if it is numbered.
type register struct {
	local int
	name  string
}

// A framePlace is an address that is the same whenever a register has it.
type framePlace struct {
	variable int // a local
	offset   int64
	generic  bool
}

// A step is an instruction, taken apart.
type step struct {
	statement
	modifiers []string
	operands  []span
}

type frameFinder struct {
	text string
	*body
	locals map[int]int // by the offset of each use
	writes map[register][]step
	places map[register]*framePlace
	// makers are the instructions that work out places in each variable.
	makers map[int][]span
}

// outermost is the depth of a local that can be named anywhere in a body. Parameters are less deep.
const outermost = 2

// largestInRegisters bounds a frame that is kept in registers, in bytes.
const largestInRegisters = 512

// A frameAccess is a plain load or store of a place in the frame.
type frameAccess struct {
	access
	address span
	generic bool
}

// newFrameFinder also returns s's instructions, by their places among its statements. The rest are zero.
func newFrameFinder(s *Symbol) (*frameFinder, []step) {
	f := &frameFinder{text: s.text, body: s.analyse(), places: map[register]*framePlace{}, makers: map[int][]span{}}
	f.locals, f.writes = make(map[int]int, len(f.uses)), make(map[register][]step, len(f.stmts))
	for _, u := range f.uses {
		f.locals[u.start] = u.local
	}
	steps := make([]step, len(f.stmts))
	for i, stmt := range f.stmts {
		if stmt.kind == stmtInstruction {
			steps[i] = f.takeApart(stmt)
			f.noteWrites(steps[i])
		}
	}
	return f, steps
}

// promoteFrame returns the edits that keep s's frame in registers, if its address is used only to load and store fixed
// places. Otherwise they make such accesses local in place of generic.
func (s *Symbol) promoteFrame(tag string) (edits []edit) {
	if !strings.Contains(s.text, "cvta.local") {
		return nil
	}
	f, steps := newFrameFinder(s)
	accesses, escapes := map[int][]frameAccess{}, map[int]bool{}
	for i, in := range steps {
		if f.stmts[i].kind == stmtInstruction {
			a, isAccess := f.accessOf(i, in)
			if isAccess {
				accesses[a.base] = append(accesses[a.base], a)
			}
			f.noteEscapes(in, a.address, escapes)
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(accesses)) {
		edits = append(edits, f.rewrite(variable, accesses[variable], escapes[variable], fmt.Sprintf("%%frame%d%s", variable, tag))...)
	}
	return edits
}

// accessOf returns an access whose base is the variable that it reaches, and whose offset is from the start of that.
func (f *frameFinder) accessOf(i int, in step) (a frameAccess, ok bool) {
	opcode, modifiers := in.opcode.of(f.text), in.modifiers
	generic := len(modifiers) == 0 || modifiers[0] != ".local"
	if !generic {
		modifiers = modifiers[1:]
	}
	if opcode != "ld" && opcode != "st" || len(in.operands) != 2 || slices.ContainsFunc(modifiers, isMoreThanAType) {
		return a, false
	}
	parsed, ok := parseAnyAccess(f.text, f.body, i)
	if !ok {
		return a, false
	}
	address := in.operands[map[string]int{"ld": 1, "st": 0}[opcode]]
	t := f.scan(address)
	t.expect("[")
	place := f.placeOf(&t)
	if place == nil || place.generic != generic || place.offset+parsed.offset < 0 {
		return a, false
	}
	parsed.base, parsed.offset = place.variable, place.offset+parsed.offset
	return frameAccess{parsed, address, generic}, true
}

// noteEscapes marks the variables whose addresses an instruction uses, other than as the address of an access or to make another place.
func (f *frameFinder) noteEscapes(in step, address span, escapes map[int]bool) {
	if len(in.operands) > 1 {
		t := f.scan(in.operands[0])
		if place := f.placeOf(&t); place != nil {
			f.makers[place.variable] = append(f.makers[place.variable], in.span)
			return
		}
	}
	for _, u := range f.uses[in.uses.start:in.uses.end] {
		if t := f.scan(span{u.start, in.end}); u.start < address.start || u.start >= address.end {
			if place := f.placeOf(&t); place != nil {
				escapes[place.variable] = true
			}
		}
	}
}

func (f *frameFinder) rewrite(variable int, accesses []frameAccess, escapes bool, name string) (edits []edit) {
	local, kept := f.body.locals[variable], newSlot(name, Param{})
	for _, a := range accesses {
		kept.note(a.access)
		escapes = escapes || a.offset >= largestInRegisters
	}
	declared := f.stmts[local.stmt]
	inRegisters := !escapes && !kept.inMemory && declared.uses.end-declared.uses.start == 1
	if inRegisters {
		edits = append(edits, edit{declared.span, kept.declaration()})
		for _, maker := range f.makers[variable] {
			edits = append(edits, edit{maker, ""})
		}
	}
	for _, a := range accesses {
		if a.slot = kept; inRegisters {
			edits = append(edits, edit{a.stmt.span, a.lower(func(at span) string { return at.of(f.text) })})
		} else if end := a.stmt.opcode.end; a.generic {
			edits = append(edits, edit{span{end, end}, ".local"}, edit{a.address, fmt.Sprintf("[%s+%d]", local.name, a.offset)})
		}
	}
	return edits
}

func isMoreThanAType(modifier string) bool {
	return typeSize(modifier) == 0 && modifier != ".v2" && modifier != ".v4"
}

func signedInteger(t *scanner) int64 {
	if t.accept("-") {
		return -t.integer("a number")
	}
	return t.integer("a number")
}

func (f *frameFinder) scan(at span) scanner {
	t := scanner{src: f.text[:at.end], at: span{at.start, at.start}}
	t.next()
	return t
}

func (f *frameFinder) takeApart(stmt statement) step {
	in, t := step{statement: stmt}, f.scan(span{stmt.opcode.end, stmt.end})
	for ; t.kind == tokDirective; t.next() {
		in.modifiers = append(in.modifiers, t.tok)
	}
	for start, depth := t.at.start, 0; t.kind != tokEOF; {
		switch {
		case t.is('{') || t.is('(') || t.is('['):
			depth++
		case t.is('}') || t.is(')') || t.is(']'):
			depth--
		case t.is(';') || t.is(',') && depth == 0:
			in.operands = append(in.operands, span{start, t.prevEnd})
			t.next()
			start = t.at.start
			continue
		}
		t.next()
	}
	return in
}

// noteWrites takes an instruction to write all that its first operand names, unless that is an address.
func (f *frameFinder) noteWrites(in step) {
	if len(in.operands) == 0 || in.operands[0].start >= in.operands[0].end || f.text[in.operands[0].start] == '[' {
		return
	}
	for t := f.scan(in.operands[0]); t.kind != tokEOF; t.next() {
		if local, ok := f.locals[t.at.start]; ok {
			r := register{local, t.tok}
			f.writes[r] = append(f.writes[r], in)
		}
	}
}

// placeOf takes a name, and returns the place in the frame that it stands for, or nil.
func (f *frameFinder) placeOf(t *scanner) *framePlace {
	local, ok := f.locals[t.at.start]
	r := register{local, t.tok}
	if t.next(); !ok || local == noLocal {
		return nil
	}
	if l := f.body.locals[local]; l.space == ".local" && l.depth == outermost {
		return &framePlace{variable: local}
	}
	place, known := f.places[r]
	if writes := f.writes[r]; !known && len(writes) == 1 && writes[0].start == writes[0].opcode.start {
		f.places[r] = nil // in case it follows from itself
		place = f.written(writes[0])
		f.places[r] = place
	}
	return place
}

// written returns the place that an instruction gives, or nil.
func (f *frameFinder) written(in step) *framePlace {
	n := len(in.modifiers)
	if n == 0 || typeSize(in.modifiers[n-1]) != 8 || in.modifiers[n-1] == ".f64" || len(in.operands) < 2 || f.text[in.operands[0].start] == '{' {
		return nil
	}
	t := f.scan(in.operands[1])
	from := f.placeOf(&t)
	if from == nil || t.kind != tokEOF {
		return nil
	}
	place := *from
	switch operation := in.opcode.of(f.text) + strings.Join(in.modifiers[:n-1], ""); {
	case operation == "mov":
	case operation == "cvta.local" && !place.generic, operation == "cvta.to.local" && place.generic:
		place.generic = !place.generic
	case operation == "add" && len(in.operands) == 3:
		t = f.scan(in.operands[2])
		if place.offset += signedInteger(&t); t.err != nil || t.kind != tokEOF {
			return nil
		}
	default:
		return nil
	}
	return &place
}
