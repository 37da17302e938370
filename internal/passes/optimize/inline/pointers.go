package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A kernel's parameters can point only to global memory. A function that is handed such a pointer
// does not know that, and once it is inlined its loads are slower than the kernel's own.
//
// PTX does not say which operand of an addition is the pointer. So a sum counts as global only if
// one operand comes from a parameter and the other cannot be an address in another space.

// PlaceInGlobal makes a kernel's generic loads and stores global, where their addresses come from its parameters.
func PlaceInGlobal(s *ptxir.Symbol) {
	b := s.Body()
	isGeneric := func(in *ptxir.Statement) bool {
		return in.Is("ld", "st") && in.Op.Space == ptxir.Generic && in.Op.IsPlain()
	}
	if s.Kind != ptxir.Kernel || !slices.ContainsFunc(b.Statements, isGeneric) {
		return
	}
	global := fromParameters(writersOf(b), foreign(b))
	for _, in := range b.Statements {
		if a, ok := accessOf(in); ok && isGeneric(in) && global[a.address.Reg()] {
			in.Op = in.Op.InSpace(ptxir.GlobalSpace)
			b.Touch()
		}
	}
}

func loadsParameter(in *ptxir.Statement) bool {
	a, ok := paramAccess(in)
	return ok && !a.isStore() && a.address.Local.Formal
}

// makesAddress reports whether an instruction may give a generic address in a space other than global memory.
func makesAddress(in *ptxir.Statement) bool {
	return in.Kind == ptxir.Instruction &&
		(in.Op.Name == "cvta" && in.Op.Space != ptxir.GlobalSpace && !in.Op.Has(".to") || in.Op.Effects&(ptxir.Calls|ptxir.Opaque) != 0)
}

// foreign returns the registers whose values may follow from such an address.
func foreign(b *ptxir.Body) map[ptxir.Reg]bool {
	// Memory may hold one whole. It can hold a piece of one only if this kernel has made it.
	hasAny := slices.ContainsFunc(b.Statements, makesAddress)
	var found []ptxir.Reg
	users := map[ptxir.Reg][]ptxir.Reg{}
	for _, in := range b.Statements {
		for result := range in.Writes() {
			switch loads := in.Op.Effects&ptxir.Loads != 0; {
			case makesAddress(in), loads && !loadsParameter(in) && (hasAny || in.Op.Type().Bits() > 32):
				found = append(found, result.Reg())
			case !loads:
				for source := range in.Reads() {
					if source.Local.Type != ptxir.Pred {
						users[source.Reg()] = append(users[source.Reg()], result.Reg())
					}
				}
			}
		}
	}
	return closure(found, users)
}

// closure returns some registers, and all that follow from them.
func closure(work []ptxir.Reg, users map[ptxir.Reg][]ptxir.Reg) map[ptxir.Reg]bool {
	reached := map[ptxir.Reg]bool{}
	for ; len(work) > 0; work = work[1:] {
		if r := work[0]; !reached[r] {
			reached[r], work = true, append(work, users[r]...)
		}
	}
	return reached
}

// fromParameters returns the registers that hold only a parameter, with values added to it that are not foreign.
func fromParameters(all writers, isForeign map[ptxir.Reg]bool) map[ptxir.Reg]bool {
	var params []ptxir.Reg
	sums := map[ptxir.Reg][]ptxir.Reg{}
	for r, sets := range all {
		for _, in := range sets {
			switch {
			case isForeign[r]:
			case loadsParameter(in) && in.Op.Type().Bits() == 64:
				params = append(params, r)
			case in.Is("mov", "add", "cvta") && isOfAddresses(in):
				for source := range in.Reads() {
					sums[source.Reg()] = append(sums[source.Reg()], r)
				}
			}
		}
	}
	return closure(params, sums)
}
