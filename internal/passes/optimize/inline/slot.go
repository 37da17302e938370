package inline

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// An access is a load or a store of one value, or of a vector of them.
type access struct {
	*ptxir.Statement
	address *ptxir.Operand
	offset  int64 // from the start of the variable
}

func accessOf(in *ptxir.Statement) (a access, ok bool) {
	if in.Kind != ptxir.Instruction || in.Op.Name != "ld" && in.Op.Name != "st" || len(in.Operands) != 2 || in.Op.Type().Size() == 0 {
		return a, false
	}
	a = access{Statement: in, address: &in.Operands[1]}
	if a.isStore() {
		a.address = &in.Operands[0]
	}
	a.offset = a.address.Value
	isPlain := func(o ptxir.Operand) bool {
		return o.Kind == ptxir.Register || o.Kind == ptxir.Sink || o.Kind == ptxir.Integer || o.Kind == ptxir.Float
	}
	return a, a.address.Kind == ptxir.Address && a.address.Local != nil && !slices.ContainsFunc(a.values(), func(o ptxir.Operand) bool { return !isPlain(o) })
}

func paramAccess(in *ptxir.Statement) (access, bool) {
	if in.Kind != ptxir.Instruction || in.Op.Space != ptxir.ParamSpace {
		return access{}, false
	}
	a, ok := accessOf(in)
	return a, ok && (a.offset >= 0 || a.address.HasRegister())
}

func (a access) isStore() bool { return a.Op.Name == "st" }

// size is in bytes.
func (a access) size() int64 { return a.Op.Type().Size() * int64(a.Op.Lanes) }

func (a access) values() []ptxir.Operand {
	if a.isStore() {
		return a.Values(1)
	}
	return a.Values(0)
}

// A slot stands in for one parameter or result of an inlined call, since ptxas takes .param
// variables only around a real call. It can stand in for a frame too.
//
// Each aligned piece that either side touches gets a register. Where one side
// sees eight bytes and the other two halves, the larger piece is split, and is
// unpacked on a store and packed on a load. What does not fit this scheme lives
// in local memory.
type slot struct {
	registers map[piece]ptxir.Operand
	split     map[piece]bool
	inMemory  bool
	variable  *ptxir.Local
}

type piece struct{ offset, size int64 }

func (p piece) halves() (low, high piece) {
	return piece{p.offset, p.size / 2}, piece{p.offset + p.size/2, p.size / 2}
}

// bits is the width of the piece's register. There is no mov for 8 bits, so a
// byte is the low half of a register whose high half means nothing.
func (p piece) bits() int { return 8 * int(max(p.size, 2)) }

// aligned returns p in as few pieces of one size as are aligned. nvcc passes a packed
// struct with accesses that are not, which is harmless only while they are to registers.
func (p piece) aligned() (pieces []piece) {
	size := min(p.size, 1<<bits.TrailingZeros64(uint64(p.offset|p.size)))
	for offset := p.offset; offset < p.offset+p.size; offset += size {
		pieces = append(pieces, piece{offset, size})
	}
	return pieces
}

// Sizes, in bytes.
const (
	largestPiece = 8
	widestAccess = 16
)

func newSlot(b *ptxir.Body, size int64, align int) *slot {
	like := ptxir.Param{Type: ".b8", Array: true, Size: size, Align: max(align, int(min(widestAccess, int64(1)<<(bits.Len64(uint64(size|1))-1))))}
	return &slot{variable: ptxir.NewVariable(b.NewName("%argument"), ptxir.LocalSpace, like)}
}

// note must be given every access before any is lowered.
func (s *slot) note(a access) {
	if s.split == nil {
		s.registers, s.split = map[piece]ptxir.Operand{}, map[piece]bool{}
	}
	size := a.Op.Type().Size()
	for i, value := range a.values() {
		if size > largestPiece || value.Bits() > 8*largestPiece || len(a.values()) != a.Op.Lanes {
			s.inMemory = true
			return
		}
		p := piece{a.offset + int64(i)*size, size}.aligned()
		for _, p := range p {
			for size := 2 * p.size; size <= largestPiece; size *= 2 {
				s.split[piece{p.offset - p.offset%size, size}] = true
			}
		}
	}
}

func (s *slot) declare(w *ptxir.Builder, lifetime *ptxir.Lifetime) {
	if s.inMemory {
		s.variable.Lifetime = lifetime
		w.Add(ptxir.Declare(s.variable))
	}
}

// lower adds the instructions that replace an access.
func (s *slot) lower(w *ptxir.Builder, a access) {
	t, values := a.Op.Type(), a.values()
	if s.inMemory && (a.offset%a.size() == 0 || t.Size() > largestPiece || len(values) != a.Op.Lanes) {
		a.Op, *a.address = a.Op.InSpace(ptxir.LocalSpace), ptxir.At(s.variable.Operand(), a.offset)
		w.Add(a.Statement)
		return
	}
	takePragma(w)
	m := mover{s, w}
	w.Guard = a.Guard
	for i, value := range values {
		switch p := (piece{a.offset + int64(i)*t.Size(), t.Size()}); {
		case value.Kind == ptxir.Sink:
		case a.isStore():
			m.store(p, t, value)
		default:
			m.load(p, t, value)
		}
	}
	w.Guard = nil
}

// takePragma removes and returns the one that says which bytes of the next load are used, if w ends with it. It must not come to another load.
func takePragma(w *ptxir.Builder) []*ptxir.Statement {
	i := len(w.Code) - 1
	for i >= 0 && w.Code[i].Kind == ptxir.Location {
		i--
	}
	if i < 0 || w.Code[i].Kind != ptxir.Directive || !strings.Contains(w.Code[i].String(), "used_bytes_mask") {
		return nil
	}
	pragma := w.Code[i]
	w.Code = slices.Delete(w.Code, i, i+1)
	return []*ptxir.Statement{pragma}
}

// A mover writes the instructions that move values in and out of a slot.
type mover struct {
	*slot
	*ptxir.Builder
}

func (m mover) register(p piece) ptxir.Operand {
	if _, ok := m.registers[p]; !ok {
		m.registers[p] = m.NewRegister(ptxir.Untyped(p.bits()))
	}
	return m.registers[p]
}

// store and load allow, as st and ld do, a register that is wider than the type.
func (m mover) store(p piece, t ptxir.Type, from ptxir.Operand) {
	whole := m.register(p)
	switch {
	case from.Kind == ptxir.Float && (t == ptxir.F32 || t == ptxir.F64):
		m.Emit("mov"+string(t), whole, from)
	case from.Kind != ptxir.Register || from.Bits() == p.bits():
		m.Emit(move(p), whole, from)
	default:
		m.Emit(fmt.Sprintf("cvt.u%d.u%d", p.bits(), from.Bits()), whole, from)
	}
	m.unpack(p)
}

func (m mover) load(p piece, t ptxir.Type, to ptxir.Operand) {
	m.pack(p)
	switch {
	case p.size > 1 && to.Bits() <= p.bits():
		m.Emit(move(p), to, m.register(p))
	case t.IsSigned():
		m.Emit(fmt.Sprintf("cvt.s%d.s%d", to.Bits(), t.Bits()), to, m.register(p))
	default:
		m.Emit(fmt.Sprintf("cvt.u%d.u%d", to.Bits(), t.Bits()), to, m.register(p))
	}
}

func move(p piece) string { return "mov" + string(ptxir.Untyped(p.bits())) }

// isWhole reports whether a piece is kept as one. If not, its register only passes it on.
func (m mover) isWhole(p piece) bool {
	return p.offset%p.size == 0 && (m.inMemory || !m.split[p])
}

func (m mover) unpack(p piece) {
	if m.isWhole(p) {
		if m.inMemory {
			m.Emit("st.local"+string(ptxir.Untyped(8*int(p.size))), ptxir.At(m.variable.Operand(), p.offset), m.register(p))
		}
		return
	}
	low, high := p.halves()
	if p.size == 2 {
		m.Emit("mov.b16", m.register(low), m.register(p))
		m.Emit("shr.b16", m.register(high), m.register(p), ptxir.Int(8))
	} else {
		m.Emit(move(p), ptxir.Group(ptxir.Vector, m.register(low), m.register(high)), m.register(p))
	}
	m.unpack(low)
	m.unpack(high)
}

func (m mover) pack(p piece) {
	if m.isWhole(p) {
		if m.inMemory {
			m.Emit("ld.local"+string(ptxir.Untyped(8*int(p.size))), m.register(p), ptxir.At(m.variable.Operand(), p.offset))
		}
		return
	}
	low, high := p.halves()
	m.pack(low)
	m.pack(high)
	if p.size == 2 {
		m.Emit("and.b16", m.register(low), m.register(low), ptxir.Int(255))
		m.Emit("mad.lo.u16", m.register(p), m.register(high), ptxir.Int(256), m.register(low))
	} else {
		m.Emit(move(p), m.register(p), ptxir.Group(ptxir.Vector, m.register(low), m.register(high)))
	}
}
