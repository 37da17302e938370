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

// PlaceInGlobal makes generic accesses global, where their addresses come from the host or from global variables.
func PlaceInGlobal(s *ptxir.Symbol) {
	b := s.Body()
	if !slices.ContainsFunc(b.Statements, func(in *ptxir.Statement) bool { return genericAddress(in) != nil }) {
		return
	}
	f := flowOf(b)
	isForeign := foreign(s, f)
	starts := func(in *ptxir.Statement) bool {
		return loadsFromHost(s, in) && in.Op.Type().Bits() == 64 || in.Is("cvta") && in.Op.Space == ptxir.GlobalSpace
	}
	global := closure(b, f, starts, func(in *ptxir.Statement, result ptxir.Reg) bool {
		return !isForeign[result] && (starts(in) || in.Is("mov", "add", "selp") && isOfAddresses(in))
	})
	for _, in := range b.Statements {
		if address := genericAddress(in); address != nil && global[address.Reg()] && allows(ptxir.GlobalSpace, in) {
			in.Op = in.Op.InSpace(ptxir.GlobalSpace)
			b.Touch()
		}
	}
}

// loadsFromHost picks the loads of a kernel's parameters and of constant memory. nvcc too takes a pointer in either to be global.
func loadsFromHost(s *ptxir.Symbol, in *ptxir.Statement) bool {
	a, ok := paramAccess(in)
	return ok && s.Kind == ptxir.Kernel && !a.isStore() && a.address.Local.Formal || in.Is("ld") && in.Op.Space == ptxir.ConstSpace
}

// makesAddress reports whether an instruction may give a generic address in a space other than global memory.
func makesAddress(in *ptxir.Statement) bool {
	return in.Kind == ptxir.Instruction &&
		(in.Op.Name == "cvta" && in.Op.Space != ptxir.GlobalSpace && !in.Op.Has(".to") || in.Op.Effects&(ptxir.Calls|ptxir.Opaque) != 0)
}

// foreign returns the registers whose values may follow from such an address.
func foreign(s *ptxir.Symbol, f flow) map[ptxir.Reg]bool {
	b := s.Body()
	// Memory may hold one whole. It can hold a piece of one only if this kernel has made it.
	hasAny := s.Kind != ptxir.Kernel || slices.ContainsFunc(b.Statements, makesAddress)
	loads := func(in *ptxir.Statement) bool { return in.Op.Effects&ptxir.Loads != 0 }
	starts := func(in *ptxir.Statement) bool {
		return makesAddress(in) || loads(in) && !loadsFromHost(s, in) && (hasAny || in.Op.Type().Bits() > 32)
	}
	return closure(b, f, starts, func(in *ptxir.Statement, result ptxir.Reg) bool {
		return starts(in) || !loads(in) && result.Local.Type != ptxir.Pred && !f.scalesIndex(in)
	}, formalsInRegisters(b)...)
}

func formalsInRegisters(b *ptxir.Body) (formals []ptxir.Reg) {
	for _, l := range b.Params {
		if l.Space == ptxir.RegisterSpace {
			formals = append(formals, ptxir.Reg{Local: l})
		}
	}
	return formals
}

// scalesIndex reports whether an instruction multiplies 32 bits by the size of an element. Whatever those came from, the product is no address.
func (f flow) scalesIndex(in *ptxir.Statement) bool {
	const largestElement = 1 << 12
	if !in.Is("mul", "shl") || len(in.Operands) != 3 || in.Operands[2].Kind != ptxir.Integer || in.Operands[0].Bits() != 64 || !isScalar(in.Operands[1]) {
		return false
	}
	size := uint64(in.Operands[2].Value)
	if in.Op.Name == "shl" {
		size = 1 << min(size, 63)
	}
	isWide := func(writer *ptxir.Statement) bool { return !writer.Is("cvt", "ld") || writer.Op.Type().Bits() > 32 }
	return size <= largestElement && (in.Op.Has(".wide") || !slices.ContainsFunc(f.of(in.Operands[1].Reg()).writers, isWide))
}

// closure returns some registers, the results of the instructions that starts picks, and all that follow from those, as far as passes allows.
func closure(b *ptxir.Body, f flow, starts func(*ptxir.Statement) bool, passes func(*ptxir.Statement, ptxir.Reg) bool, work ...ptxir.Reg) map[ptxir.Reg]bool {
	reached := map[ptxir.Reg]bool{}
	for _, r := range work {
		reached[r] = true
	}
	reach := func(in *ptxir.Statement) {
		for o := range in.Writes() {
			if r := o.Reg(); !reached[r] && passes(in, r) {
				reached[r], work = true, append(work, r)
			}
		}
	}
	for _, in := range b.Statements {
		if in.Kind == ptxir.Instruction && starts(in) {
			reach(in)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, in := range f.of(work[0]).readers {
			reach(in)
		}
	}
	return reached
}
