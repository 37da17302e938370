package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A pointer to a variable in shared, constant or local memory is made generic to be passed, and ptxas never
// undoes that. So each register that always points into one space gets a twin, with the address in that space.

// PlaceInSpaces makes generic accesses shared, constant or local, where their addresses can only have come from there.
func PlaceInSpaces(s *ptxir.Symbol) {
	b := s.Body()
	if !slices.ContainsFunc(b.Statements, func(in *ptxir.Statement) bool { return madeGeneric(in) != ptxir.Generic }) {
		return
	}
	f := flowOf(b)
	spaces, twins := findSpaces(b, f, foreign(s, f)), map[ptxir.Reg]ptxir.Operand{}
	twin := func(o ptxir.Operand) ptxir.Operand {
		if o.Local == nil || spaces[o.Reg()] == ptxir.Generic {
			return o
		} else if _, ok := twins[o.Reg()]; !ok {
			twins[o.Reg()] = b.NewRegister(ptxir.B64)
		}
		return twins[o.Reg()]
	}
	b.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if address := genericAddress(in); address != nil && allows(spaces[address.Reg()], in) {
			in.Op, *address = in.Op.InSpace(spaces[address.Reg()]), ptxir.At(twin(*address), address.Value)
			b.Touch()
		} else if len(in.Operands) > 0 && isScalar(in.Operands[0]) && in.Op.HasResult && spaces[in.Operands[0].Reg()] != ptxir.Generic {
			own := in.Clone()
			for i, o := range own.Operands {
				own.Operands[i] = twin(o)
			}
			if in.Op.Name == "cvta" {
				own.Op, own.Operands[1] = ptxir.Op("mov.u64"), in.Operands[1]
			}
			w.Add(own, in)
		}
	})
	dropUnused(b)
}

// madeGeneric returns the space, other than global memory, of the address that an instruction makes generic.
func madeGeneric(in *ptxir.Statement) ptxir.Space {
	if in.Is("cvta") && isOfAddresses(in) && slices.Contains([]string{"cvta.shared.u64", "cvta.const.u64", "cvta.local.u64"}, in.Op.Text) {
		return in.Op.Space
	}
	return ptxir.Generic
}

// genericAddress returns the register's address through which an instruction goes to memory of any space, or nil.
func genericAddress(in *ptxir.Statement) *ptxir.Operand {
	if !in.Is("ld", "st", "atom", "red") || in.Op.Space != ptxir.Generic || in.Op.Effects&ptxir.Opaque != 0 {
		return nil
	}
	if i := slices.IndexFunc(in.Operands, func(o ptxir.Operand) bool { return o.Kind == ptxir.Address }); i >= 0 && in.Operands[i].HasRegister() {
		return &in.Operands[i]
	}
	return nil
}

// allows reports whether an access has a form for a space, with the same meaning.
func allows(space ptxir.Space, in *ptxir.Statement) bool {
	op := in.Op
	switch {
	case space == ptxir.Generic, space != ptxir.GlobalSpace && op.Type().Size()*int64(op.Lanes) > widestAccess:
		return false
	case in.Is("ld", "st") && op.IsPlain():
		return space != ptxir.ConstSpace || op.Name == "ld"
	}
	isCommon := func(modifier string) bool {
		return slices.Contains(op.Types, ptxir.Type(modifier)) || slices.Contains([]string{
			".volatile", ".relaxed", ".acquire", ".release", ".acq_rel", ".cta", ".gpu", ".sys",
			".add", ".min", ".max", ".inc", ".dec", ".and", ".or", ".xor", ".exch", ".cas",
		}, modifier)
	}
	return (space == ptxir.SharedSpace || space == ptxir.GlobalSpace) && !slices.ContainsFunc(op.Modifiers, func(m string) bool { return !isCommon(m) })
}

// findSpaces returns the space of each register that only ever points into one.
func findSpaces(b *ptxir.Body, f flow, isForeign map[ptxir.Reg]bool) map[ptxir.Reg]ptxir.Space {
	// First each register is taken to have the space of the first address that reaches it.
	spaces := map[ptxir.Reg]ptxir.Space{}
	var work []ptxir.Reg
	guess := func(in *ptxir.Statement, space ptxir.Space) {
		if r := in.Operands[0].Reg(); spaces[r] == ptxir.Generic {
			spaces[r], work = space, append(work, r)
		}
	}
	moves := func(in *ptxir.Statement) bool { return passesAddress(in) && in.Op.Name != "cvta" }
	for _, in := range b.Statements {
		if space := madeGeneric(in); space != ptxir.Generic {
			guess(in, space)
		}
	}
	for i := 0; i < len(work); i++ { //nolint:intrange // work grows
		for _, in := range f.of(work[i]).readers {
			if moves(in) {
				guess(in, spaces[work[i]])
			}
		}
	}
	// Then it loses that if any instruction may give it anything else.
	keeps := func(in *ptxir.Statement, space ptxir.Space) bool {
		if !moves(in) {
			return madeGeneric(in) == space
		}
		points := func(i int) bool { return isScalar(in.Operands[i]) && spaces[in.Operands[i].Reg()] == space }
		isStep := func(i int) bool {
			return in.Operands[i].Kind == ptxir.Integer || isScalar(in.Operands[i]) && !isForeign[in.Operands[i].Reg()]
		}
		switch in.Op.Name {
		case "selp":
			return points(1) && points(2)
		case "add":
			return points(1) && isStep(2) || points(2) && isStep(1)
		case "sub":
			return points(1) && isStep(2)
		case "or":
			const leastWindowAlignment = 1 << 10
			return points(1) && in.Operands[2].Kind == ptxir.Integer && uint64(in.Operands[2].Value) < leastWindowAlignment
		}
		return points(1)
	}
	for ; len(work) > 0; work = work[1:] {
		r := work[0]
		if space := spaces[r]; space == ptxir.Generic || !slices.ContainsFunc(f.of(r).writers, func(in *ptxir.Statement) bool { return !keeps(in, space) }) {
			continue
		}
		delete(spaces, r)
		for _, in := range f.of(r).readers {
			if moves(in) {
				work = append(work, in.Operands[0].Reg())
			}
		}
	}
	return spaces
}
