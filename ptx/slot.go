package ptx

import (
	"fmt"
	"slices"
	"strings"
)

// An access is a load or store in parameter space:
//
//	@%p1 ld.param.v2.u32 {%r1, %r2}, [base+8];
type access struct {
	stmt     statement
	store    bool
	space    span   // ".param"
	typ      string // of one element
	base     int    // a local
	baseName span
	offset   int64
	operands []operand
	slot     *slot // nil if base is a register

	wholeVector bool // the one operand is a vector register
}

type operand struct {
	span
	size int64 // of the register; 0 for a constant
	sink bool  // "_", which takes no part
}

// parseAccess reports whether statement i is an access, and takes it apart.
func parseAccess(text string, b *body, i int) (a access, ok bool) {
	if !strings.Contains(b.stmts[i].of(text), ".param") {
		return a, false
	}
	a, ok = parseAnyAccess(text, b, i)
	return a, ok && a.space.end != 0
}

// parseAnyAccess does the same for a load or store in any space.
func parseAnyAccess(text string, b *body, i int) (a access, ok bool) {
	a.stmt = b.stmts[i]
	opcode := a.stmt.opcode.of(text)
	if a.store = opcode == "st"; !a.store && opcode != "ld" {
		return a, false
	}
	t := scanner{src: text[:a.stmt.end], at: a.stmt.opcode}
	for t.next(); t.kind == tokDirective; t.next() {
		if t.tok == ".param" || t.tok == ".param::func" {
			a.space = t.at
		}
		a.wholeVector = a.wholeVector || t.tok == ".v2" || t.tok == ".v4" || t.tok == ".v8"
		a.typ = t.tok
	}
	locals := map[int]use{} // by offset
	for _, u := range b.uses[a.stmt.uses.start:a.stmt.uses.end] {
		if u.local != noLocal {
			locals[u.start] = u
		}
	}
	if !a.store {
		a.parseOperands(&t, b, locals)
		t.expect(",")
	}
	t.expect("[")
	base, isLocal := locals[t.at.start]
	a.base, a.baseName = base.local, base.span
	if t.next(); t.accept("+") {
		a.offset = t.integer("an offset")
	}
	t.expect("]")
	if a.store {
		t.expect(",")
		a.parseOperands(&t, b, locals)
	}
	for _, u := range locals {
		if u != base && b.locals[u.local].space == ".param" {
			return a, false // a statement can be rewritten for one slot only
		}
	}
	return a, isLocal && t.is(';')
}

func (a *access) parseOperands(t *scanner, b *body, locals map[int]use) {
	vector := t.accept("{")
	a.wholeVector = a.wholeVector && !vector
	for more := true; more; more = vector && t.accept(",") {
		op := operand{span: t.at, sink: t.tok == "_"}
		if u, ok := locals[t.at.start]; ok && b.locals[u.local].space == ".reg" {
			op.size = b.locals[u.local].elemSize
		}
		for t.next(); t.kind != tokEOF && !t.is(',') && !t.is('}') && !t.is(';'); t.next() {
			if t.kind == tokDirective {
				op.size = 0 // one lane of a vector register, which mov can name
			}
		}
		op.end = t.prevEnd
		a.operands = append(a.operands, op)
	}
	if vector {
		t.expect("}")
	}
}

// A slot stands in for one parameter or result of an inlined call, since ptxas
// takes .param variables only around a real call.
//
// Each aligned piece that either side touches gets a register. Where one side
// sees eight bytes and the other two halves, the larger piece is split, and is
// unpacked on a store and packed on a load. What does not fit this scheme lives
// in local memory.
type slot struct {
	name     string
	formal   Param
	pieces   []piece
	touched  map[piece]bool
	split    map[piece]bool
	inMemory bool
}

type piece struct{ offset, size int64 }

func (p piece) halves() (low, high piece) {
	return piece{p.offset, p.size / 2}, piece{p.offset + p.size/2, p.size / 2}
}

// bits is the width of the piece's register. There is no mov for 8 bits, so a
// byte is the low half of a register whose high half means nothing.
func (p piece) bits() int64 { return 8 * max(p.size, 2) }

const maxPiece = 8

func newSlot(name string, formal Param) *slot {
	return &slot{name: name, formal: formal, touched: map[piece]bool{}, split: map[piece]bool{}}
}

func (s *slot) note(a access) {
	size := typeSize(a.typ)
	for i, op := range a.operands {
		p := piece{a.offset + int64(i)*size, size}
		if size == 0 || size > maxPiece || p.offset%size != 0 || op.size > maxPiece || a.wholeVector {
			s.inMemory = true
			return
		}
		if !s.touched[p] {
			s.touched[p], s.pieces = true, append(s.pieces, p)
		}
		for size := 2 * p.size; size <= maxPiece; size *= 2 {
			s.split[piece{p.offset - p.offset%size, size}] = true
		}
	}
}

func (s *slot) register(p piece) string { return fmt.Sprintf("%s%d_%d", s.name, p.offset, p.size) }

func (s *slot) declaration() string {
	if s.inMemory {
		return fmt.Sprintf(".local .align %d .b8 %s[%d];", max(s.formal.Align, 1), s.name, s.formal.Size)
	}
	var lines []string
	declared := map[piece]bool{}
	for work := slices.Clone(s.pieces); len(work) > 0; work = work[1:] {
		if p := work[0]; !declared[p] {
			declared[p] = true
			lines = append(lines, fmt.Sprintf(".reg .b%d %s;", p.bits(), s.register(p)))
			if s.split[p] {
				low, high := p.halves()
				work = append(work, low, high)
			}
		}
	}
	return strings.Join(lines, "\n\t")
}

// lower returns the instructions that replace the access. text gives a part of
// the statement as it is to appear there.
func (a access) lower(text func(span) string) string {
	if a.slot == nil {
		return text(span{a.stmt.start, a.space.start}) + ".local" + text(span{a.space.end, a.stmt.end})
	}
	if a.slot.inMemory {
		return text(span{a.stmt.start, a.space.start}) + ".local" + text(span{a.space.end, a.baseName.start}) +
			a.slot.name + text(span{a.baseName.end, a.stmt.end})
	}
	m := mover{slot: a.slot, guard: text(span{a.stmt.start, a.stmt.opcode.start})}
	size := typeSize(a.typ)
	for i, op := range a.operands {
		switch p := (piece{a.offset + int64(i)*size, size}); {
		case op.sink:
		case a.store:
			m.store(p, a.typ, text(op.span), op.size)
		default:
			m.load(p, a.typ, text(op.span), op.size)
		}
	}
	return strings.Join(m.lines, "\n\t")
}

// A mover writes the instructions that move values in and out of a slot.
type mover struct {
	*slot
	guard string
	lines []string
}

func (m *mover) emit(format string, args ...any) {
	m.lines = append(m.lines, m.guard+fmt.Sprintf(format, args...))
}

// store and load allow, as st and ld do, a register that is wider than the type.
func (m *mover) store(p piece, typ, from string, fromSize int64) {
	switch {
	case fromSize == 0 && (typ == ".f32" || typ == ".f64"):
		m.emit("mov%s %s, %s;", typ, m.register(p), from)
	case fromSize == 0 || 8*fromSize == p.bits():
		m.emit("mov.b%d %s, %s;", p.bits(), m.register(p), from)
	default:
		m.emit("cvt.u%d.u%d %s, %s;", p.bits(), 8*fromSize, m.register(p), from)
	}
	m.unpack(p)
}

func (m *mover) load(p piece, typ, to string, toSize int64) {
	m.pack(p)
	switch {
	case p.size > 1 && toSize <= p.size:
		m.emit("mov.b%d %s, %s;", p.bits(), to, m.register(p))
	case typ[1] == 's':
		m.emit("cvt.s%d.s%d %s, %s;", 8*max(toSize, 1), 8*p.size, to, m.register(p))
	default:
		m.emit("cvt.u%d.u%d %s, %s;", 8*max(toSize, 1), 8*p.size, to, m.register(p))
	}
}

func (m *mover) unpack(p piece) {
	if !m.split[p] {
		return
	}
	low, high := p.halves()
	if p.size == 2 {
		m.emit("mov.b16 %s, %s;", m.register(low), m.register(p))
		m.emit("shr.b16 %s, %s, 8;", m.register(high), m.register(p))
		return
	}
	m.emit("mov.b%d {%s, %s}, %s;", p.bits(), m.register(low), m.register(high), m.register(p))
	m.unpack(low)
	m.unpack(high)
}

func (m *mover) pack(p piece) {
	if !m.split[p] {
		return
	}
	low, high := p.halves()
	if p.size == 2 {
		m.emit("and.b16 %s, %[1]s, 255;", m.register(low))
		m.emit("mad.lo.u16 %s, %s, 256, %s;", m.register(p), m.register(high), m.register(low))
		return
	}
	m.pack(low)
	m.pack(high)
	m.emit("mov.b%d %s, {%s, %s};", p.bits(), m.register(p), m.register(low), m.register(high))
}
