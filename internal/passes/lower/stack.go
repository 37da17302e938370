package lower

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/stack"
)

// ReserveStack is needed since PTX cannot ask for stack. Where a kernel may recurse or calls through a pointer,
// the driver gives it only its own frame, or the default. So that frame gets an array which nothing else
// uses, and the kernel moves the stack pointer to the array's top. The frames of its calls then lie in the array.
// That costs a register and a few instructions, and needs PTX 7.3. NVIDIA documents what stackrestore does, but
// describes only a value from stacksave as correct use, so test/stack runs it on a GPU.
var ReserveStack = &pass.Pass{
	Name: "reserve-stack", Kind: pass.Lower,
	Summary: "gives a kernel the stack for its calls within its own frame, in PTX for a driver",
	Example: pass.Example{Before: "call f", After: ".local stack[12288]; stackrestore; call f"},
	Steps:   []pass.Step{{Stage: pass.Loadable, Module: reserveStacks}},
}

const (
	reserveName = "__ptxlink_stack"
	stackAlign  = 16
)

func reserveStacks(m *pass.Module) {
	// ptxas writes the arguments of a call just above the stack pointer. Few functions have
	// more than this, so one kernel's frame seldom depends on what the others call.
	arguments := int64(240)
	for _, s := range m.Symbols {
		if s.Kind == ptxir.Function {
			arguments = max(arguments, stack.ArgumentBytes(s))
		}
	}
	aligned := func(size int64) int64 { return (size + stackAlign) / stackAlign * stackAlign }
	_ = m.Each(m.Threads, func(s *ptxir.Symbol) bool { return m.Reserves[s.Name] > 0 }, func(kernel *ptxir.Symbol) error {
		top := aligned(m.Reserves[kernel.Name]) + stackAlign
		if body := kernel.Body(); !growReserve(body, top, aligned(arguments)) {
			addReserve(body, top, aligned(arguments))
		}
		return nil
	})
}

func addReserve(body *ptxir.Body, top, above int64) {
	// ptxas puts the most aligned variable lowest. Calls that outgrow the array then meet none of the
	// kernel's variables, and go on into any stack that the host has asked for.
	align := stackAlign
	for l := range body.Locals() {
		if l.Space == ptxir.LocalSpace {
			align = max(align, 2*l.Align)
		}
	}
	w := &ptxir.Builder{Body: body}
	array := ptxir.NewVariable(w.NewName(reserveName), ptxir.LocalSpace, ptxir.Param{Type: ".b8", Array: true, Size: top + above, Align: align})
	w.Add(ptxir.Declare(array))
	w.Emit("stackrestore.u64", w.Compute(ptxir.B64, "add.u64", w.Compute(ptxir.B64, "mov.u64", array.Operand()), ptxir.Int(top)))
	// ptxas drops that unless an alloca follows, and the alloca unless it may be used.
	unused := w.Compute(ptxir.B64, "cvta.local.u64", w.Compute(ptxir.B64, "alloca.u64", ptxir.Int(stackAlign)))
	never, size := pass.Never(w)
	w.EmitIf(never, "st.volatile.u32", ptxir.At(unused, 0), size)
	w.AtEntry(w.Code)
}

// growReserve sees to a kernel that has been through an earlier link, and reports whether this is one.
func growReserve(body *ptxir.Body, top, above int64) bool {
	i := slices.IndexFunc(body.Statements, func(in *ptxir.Statement) bool {
		return in.Kind == ptxir.Declaration && strings.HasPrefix(in.Local.Name, reserveName)
	})
	if i < 0 || i+2 >= len(body.Statements) {
		return false
	}
	array, add := body.Statements[i].Local, body.Statements[i+2]
	if add.Kind != ptxir.Instruction || add.Op.Name != "add" || len(add.Operands) != 3 || add.Operands[2].Kind != ptxir.Integer {
		return false
	}
	if top = max(top, add.Operands[2].Value); top+above > array.Size {
		add.Operands[2] = ptxir.Int(top)
		array.Resize(top + above)
		body.Touch()
	}
	return true
}
