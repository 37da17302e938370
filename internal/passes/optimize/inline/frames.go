package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A function that takes state by reference reaches it through a generic address. Once it is inlined
// that is a fixed place in its caller's frame, which can be kept in registers.

// A place is an address in a frame that is the same whenever a register has it.
type place struct {
	variable *ptxir.Local
	offset   int64
	generic  bool
}

// writers holds the instructions that may set each register.
type writers map[ptxir.Reg][]*ptxir.Statement

func writersOf(b *ptxir.Body) writers {
	all := make(writers, len(b.Statements))
	for _, in := range b.Statements {
		for r := range in.Writes() {
			all[r.Reg()] = append(all[r.Reg()], in)
		}
	}
	return all
}

// A frame is what is known of one local variable.
type frame struct {
	slot *slot
	// escapes is set if its address is used for more than loads and stores of fixed places.
	escapes  bool
	accesses int
	inScope  bool
}

type frameFinder struct {
	writers
	places map[ptxir.Reg]*place
	frames map[*ptxir.Local]*frame
}

// largestInRegisters bounds a frame that is kept in registers, in bytes.
const largestInRegisters = 512

// PromoteFrames keeps each local variable in registers, if its address is used only to load and store
// fixed places. Otherwise it makes such accesses local in place of generic.
func PromoteFrames(s *ptxir.Symbol) {
	// One frame may have held the address of another.
	const mostRounds = 4
	for round := 0; round < mostRounds && promote(s.Body()); round++ { //nolint:revive // promote does the work
	}
}

// promote reports whether it has put any frame in registers.
func promote(b *ptxir.Body) (promoted bool) {
	if !slices.ContainsFunc(b.Statements, func(in *ptxir.Statement) bool { return in.Is("cvta") && in.Op.Space == ptxir.LocalSpace }) {
		return false
	}
	f := &frameFinder{writersOf(b), map[ptxir.Reg]*place{}, map[*ptxir.Local]*frame{}}
	for _, in := range b.Statements {
		if l := in.Local; in.Kind == ptxir.Declaration && l.Space == ptxir.LocalSpace && l.Count == 0 {
			f.frames[l] = &frame{slot: newSlot(b, l.Size, l.Align), escapes: in.Assembly}
		}
	}
	for _, in := range b.Statements {
		f.noteUses(in)
	}
	w := &ptxir.Builder{Body: b}
	scopes := [][]*frame{nil}
	for _, in := range b.Statements {
		switch declared := f.frames[in.Local]; {
		case in.Kind == ptxir.Open:
			scopes = append(scopes, nil)
		case in.Kind == ptxir.Close:
			for _, closed := range scopes[len(scopes)-1] {
				closed.inScope = false
			}
			scopes = scopes[:len(scopes)-1]
		case declared != nil && declared.inRegisters():
			promoted = true
			continue
		case declared != nil:
			declared.inScope, scopes[len(scopes)-1] = true, append(scopes[len(scopes)-1], declared)
		}
		f.rewrite(w, in)
	}
	b.Set(w.Code)
	return promoted
}

func (fr *frame) inRegisters() bool { return fr.accesses > 0 && !fr.escapes && !fr.slot.inMemory }

// accessOf returns a plain load or store of a place, with its offset from the start of the frame.
func (f *frameFinder) accessOf(in *ptxir.Statement) (access, *place) {
	a, ok := accessOf(in)
	if !ok || in.Assembly || !in.Op.IsPlain() || in.Op.Space != ptxir.Generic && in.Op.Space != ptxir.LocalSpace {
		return a, nil
	}
	at := f.placeOf(a.address.Reg())
	if at == nil || at.generic != (in.Op.Space == ptxir.Generic) || at.offset+a.offset < 0 {
		return a, nil
	}
	a.offset += at.offset
	return a, at
}

// made returns the place that an instruction works out, or nil.
func (f *frameFinder) made(in *ptxir.Statement) *place {
	if in.Kind != ptxir.Instruction || !in.Op.HasResult || len(in.Operands) < 2 || in.Operands[0].Kind != ptxir.Register {
		return nil
	}
	return f.placeOf(in.Operands[0].Reg())
}

func (f *frameFinder) noteUses(in *ptxir.Statement) {
	if f.made(in) != nil {
		return
	}
	a, accessed := f.accessOf(in)
	if accessed != nil {
		fr := f.frames[accessed.variable]
		fr.slot.note(a)
		fr.accesses, fr.escapes = fr.accesses+1, fr.escapes || a.offset >= largestInRegisters
	}
	for o := range in.Leaves() {
		if at := f.placeOf(o.Reg()); at != nil && (accessed == nil || o != a.address) {
			f.frames[at.variable].escapes = true
		}
	}
}

func (f *frameFinder) rewrite(w *ptxir.Builder, in *ptxir.Statement) {
	if at := f.made(in); at != nil && f.frames[at.variable].inRegisters() {
		return
	}
	switch a, at := f.accessOf(in); {
	case at != nil && f.frames[at.variable].inRegisters():
		f.frames[at.variable].slot.lower(w, a)
	case at != nil && at.generic && f.frames[at.variable].inScope:
		in.Op, *a.address = in.Op.InSpace(ptxir.LocalSpace), ptxir.At(at.variable.Operand(), a.offset)
		fallthrough
	default:
		w.Add(in)
	}
}

// placeOf returns the place that a name stands for, or nil.
func (f *frameFinder) placeOf(r ptxir.Reg) *place {
	if f.frames[r.Local] != nil {
		return &place{variable: r.Local}
	}
	at, known := f.places[r]
	if sets := f.writers[r]; !known && len(sets) == 1 && sets[0].Guard == nil {
		f.places[r] = nil // in case it follows from itself
		at = f.written(sets[0])
		f.places[r] = at
	}
	return at
}

// written returns the place that an instruction gives, or nil.
func (f *frameFinder) written(in *ptxir.Statement) *place {
	if !in.Is("mov", "cvta", "add") || !isOfAddresses(in) || in.Operands[1].Local == nil || in.Operands[1].Lane != 0 {
		return nil
	}
	from := f.placeOf(in.Operands[1].Reg())
	if from == nil {
		return nil
	}
	at := *from
	at.offset += in.Operands[1].Value
	switch op := in.Op; {
	case op.Name == "mov":
	case op.Name == "cvta" && op.Space == ptxir.LocalSpace && op.Has(".to") == at.generic:
		at.generic = !at.generic
	case op.Name == "add" && len(op.Modifiers) == 1 && len(in.Operands) == 3 && in.Operands[2].Kind == ptxir.Integer:
		at.offset += in.Operands[2].Value
	default:
		return nil
	}
	return &at
}

// isOfAddresses reports whether an instruction sets one register to a 64-bit integer.
func isOfAddresses(in *ptxir.Statement) bool {
	t := in.Op.Type()
	return t.IsInteger() && t.Bits() == 64 && len(in.Operands) >= 2 && in.Operands[0].Kind == ptxir.Register && in.Operands[0].Local.Lanes == 1
}
