package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A function that takes state by reference reaches it through a generic address. Once it is inlined
// that is a fixed place in its caller's frame, which can be kept in registers.
//
// Such a variable is given a made-up address, where no memory is. Code that compares pointers or
// chooses between them then works as it did, and ptxas folds it.

const (
	firstMadeUp  = 0x5a5a << 48
	madeUpStride = 1 << 32
)

// A variable is what is known of one in the frame.
type variable struct {
	*ptxir.Local
	slot *slot
	// escapes is set if its address is used for more than loads and stores of fixed places.
	escapes bool
	// companions are those that some register may point to in its place. They go to registers together or not at all.
	companions []*variable
	address    int64
}

func (v *variable) escape() {
	if v != nil && !v.escapes {
		v.escapes = true
		for _, other := range v.companions {
			other.escape()
		}
	}
}

// PromoteFrames keeps each local variable in registers, if its address is used only to load and store fixed places.
func PromoteFrames(s *ptxir.Symbol) {
	if s.FrameSize == 0 {
		return
	}
	b, address := s.Body(), int64(firstMadeUp)
	splitDepots(b)
	// One variable may have held the address of another, as a closure does.
	const mostRounds = 8
	for range mostRounds {
		if dropUnused(b); !promote(b, &address) {
			break
		}
	}
}

// promote reports whether it has put any variable in registers.
func promote(b *ptxir.Body, address *int64) bool {
	f := &placeFinder{variables: map[*ptxir.Local]*variable{}, held: map[ptxir.Reg]*places{}}
	var all []*variable
	for _, in := range b.Statements {
		if l := in.Local; in.Kind == ptxir.Declaration && l.Space == ptxir.LocalSpace && l.Count == 0 && !in.Assembly {
			f.variables[l] = &variable{Local: l, slot: &slot{}}
			all = append(all, f.variables[l])
		}
	}
	if len(all) == 0 {
		return false
	}
	f.flow = flowOf(b)
	f.find(b.Statements)
	for _, p := range f.held {
		for _, at := range p.list {
			for _, other := range p.list {
				if at.variable != nil && other.variable != at.variable {
					at.variable.companions = append(at.variable.companions, other.variable)
				}
			}
		}
	}
	for _, in := range b.Statements {
		f.noteUses(in)
	}
	if all = slices.DeleteFunc(all, func(v *variable) bool { return v.escapes }); len(all) == 0 {
		return false
	}
	for _, v := range all {
		v.address, *address = *address, *address+madeUpStride
	}
	w := &ptxir.Builder{Body: b}
	for _, in := range b.Statements {
		f.rewrite(w, in)
	}
	b.Set(w.Code)
	return true
}

// targets returns the places in variables that an operand may hold.
func (f *placeFinder) targets(o ptxir.Operand) []place {
	if p := f.held[o.Reg()]; p != nil {
		return slices.DeleteFunc(slices.Clone(p.list), func(at place) bool { return at.variable == nil })
	} else if f.variables[o.Local] != nil {
		return f.in(o).list
	}
	return nil
}

func (f *placeFinder) noteUses(in *ptxir.Statement) {
	if in.Kind == ptxir.Instruction && passesAddress(in) && len(f.targets(in.Operands[0])) > 0 || f.onlyCompares(in) {
		return
	}
	a, isAccess := accessOf(in)
	isAccess = isAccess && !in.Assembly && in.Op.IsPlain() && (in.Op.Space == ptxir.Generic || in.Op.Space == ptxir.LocalSpace)
	for o := range in.Leaves() {
		for _, at := range f.targets(*o) {
			if !isAccess || o != a.address || at.generic != (in.Op.Space == ptxir.Generic) || !at.variable.note(a, at.offset) {
				at.variable.escape()
			}
		}
	}
}

// onlyCompares reports whether an instruction learns nothing from an address that a made-up one would not tell it.
func (f *placeFinder) onlyCompares(in *ptxir.Statement) bool {
	switch {
	case in.Is("setp"):
		return in.Op.Type().IsInteger() && in.Op.Type().Bits() == 64 && !slices.ContainsFunc(in.Operands, func(o ptxir.Operand) bool { return f.variables[o.Local] != nil })
	case !isSimple(in, 3, "sub") || !isScalar(in.Operands[1]) || !isScalar(in.Operands[2]):
		return false
	}
	a, b := f.in(in.Operands[1]), f.in(in.Operands[2])
	both := slices.Concat(a.list, b.list)
	return !a.anything && !b.anything && !slices.ContainsFunc(both, func(at place) bool { return at.variable != both[0].variable || at.generic != both[0].generic })
}

// note reports whether registers can take an access, whose address is some bytes into the variable.
func (v *variable) note(a access, offset int64) bool {
	if a.offset += offset; a.offset < 0 || a.offset+a.size() > v.Size {
		return false
	}
	v.slot.note(a)
	return !v.slot.inMemory
}

func (f *placeFinder) rewrite(w *ptxir.Builder, in *ptxir.Statement) {
	promoted := func(o ptxir.Operand) []place {
		if targets := f.targets(o); len(targets) > 0 && !targets[0].variable.escapes {
			return targets
		}
		return nil
	}
	if v := f.variables[in.Local]; v != nil && !v.escapes {
		return
	} else if a, ok := accessOf(in); ok && promoted(*a.address) != nil {
		lowerChoice(w, a, promoted(*a.address))
		return
	} else if in.Kind == ptxir.Instruction && passesAddress(in) && promoted(in.Operands[0]) != nil {
		if in.Op.Name == "cvta" {
			in.Op = ptxir.Op("mov.u64")
		}
		for o := range in.Leaves() {
			if v := f.variables[o.Local]; v != nil {
				*o = ptxir.Int(v.address + o.Value)
			}
		}
	}
	w.Add(in)
}

// lowerChoice replaces an access with one for each place that it may go to.
func lowerChoice(w *ptxir.Builder, a access, targets []place) {
	takePragma(w)
	guards := make([]*ptxir.Operand, len(targets))
	for i, at := range targets { // all are worked out first, since a load may overwrite its address
		if guards[i] = a.Guard; len(targets) == 1 || i == 0 && !a.isStore() {
			continue
		}
		guards[i] = new(w.Compute(ptxir.Pred, "setp.eq.u64", a.address.Reg().Operand(), ptxir.Int(at.variable.address+at.offset)))
		if a.Guard != nil {
			w.EmitIf(a.Guard.Not(), "mov.pred", *guards[i], ptxir.Int(0))
		}
	}
	for i, at := range targets {
		one := *a.Statement
		one.Guard = guards[i]
		at.variable.slot.lower(w, access{&one, a.address, a.offset + at.offset})
	}
}
