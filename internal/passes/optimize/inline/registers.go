package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// PTX may set a register many times. What is found here of one holds wherever it is read, whichever of them came last.

// A flow holds the instructions that may set each register of a body, and those that read it.
type flow struct {
	registers map[ptxir.Reg]*register
}

type register struct {
	writers, readers []*ptxir.Statement

	// Its constant is worked out when that is first asked for.
	asked, isConstant bool
	constant          int64
}

func flowOf(b *ptxir.Body) flow {
	f := flow{make(map[ptxir.Reg]*register, len(b.Statements))}
	for _, in := range b.Statements {
		for o := range in.Writes() {
			r := f.of(o.Reg())
			r.writers = append(r.writers, in)
		}
		for o := range in.Reads() {
			r := f.of(o.Reg())
			r.readers = append(r.readers, in)
		}
	}
	return f
}

func (f flow) of(name ptxir.Reg) *register {
	r := f.registers[name]
	if r == nil {
		r = &register{}
		f.registers[name] = r
	}
	return r
}

// isScalar reports whether o is the whole of a register that holds one value.
func isScalar(o ptxir.Operand) bool { return o.Kind == ptxir.Register && o.Local.Lanes == 1 }

// isOfAddresses reports whether an instruction sets one register to a 64-bit integer.
func isOfAddresses(in *ptxir.Statement) bool {
	t := in.Op.Type()
	return t.IsInteger() && t.Bits() == 64 && len(in.Operands) >= 2 && isScalar(in.Operands[0])
}

// isSimple reports whether an instruction has one of some names, so many operands, and no modifier but its type.
func isSimple(in *ptxir.Statement, operands int, names ...string) bool {
	return in.Is(names...) && len(in.Op.Modifiers) == 1 && len(in.Operands) == operands
}

// dropUnused removes the instructions that have no effect and whose results nothing needs. An address that only they use goes nowhere.
func dropUnused(b *ptxir.Body) {
	isPure := func(in *ptxir.Statement) bool {
		return in.Kind == ptxir.Instruction && in.Op.HasResult && in.Effects() == 0
	}
	writers, needed := make(map[ptxir.Reg][]*ptxir.Statement, len(b.Statements)), make(map[*ptxir.Statement]bool, len(b.Statements))
	var work []*ptxir.Statement
	for _, in := range b.Statements {
		sets := false
		if isPure(in) {
			for o := range in.Writes() {
				sets, writers[o.Reg()] = true, append(writers[o.Reg()], in)
			}
		}
		if !sets {
			needed[in], work = true, append(work, in)
		}
	}
	for len(work) > 0 {
		in := work[len(work)-1]
		work = work[:len(work)-1]
		for o := range in.Reads() {
			for _, writer := range writers[o.Reg()] {
				if !needed[writer] {
					needed[writer], work = true, append(work, writer)
				}
			}
			delete(writers, o.Reg())
		}
	}
	if len(needed) < len(b.Statements) {
		b.Set(slices.DeleteFunc(b.Statements, func(in *ptxir.Statement) bool { return !needed[in] }))
	}
}
