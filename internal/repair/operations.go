package repair

import (
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/internal/ir"
)

// Operation returns the replacement for an operation. That of a Panic calls
// the panic handler, which the linker must bind to its one name in Calls.
func Operation(op ir.Operation) (Replacement, bool) {
	switch op.Kind {
	case ir.Remainder:
		// LLVM computes x - trunc(x/y)*y, which is wrong once the quotient has
		// more bits than the significand.
		return Intrinsic("llvm.frem." + op.Type)
	case ir.ThreadFence:
		// LLVM aborts. This is no instruction, but no access to memory moves across it.
		return fixed("void", `call void asm sideeffect "", "~{memory}"()`, "ret void"), true
	case ir.SharedAddress:
		return sharedAddress(op), true
	}
	return Replacement{Calls: []string{"handler"}, Helper: func(name string, calls []string) string {
		return fmt.Sprintf("define void @%q() cold noinline noreturn nounwind {\n  %%unread = alloca [64 x i8], align 8\n  call void @%q(ptr %%unread)\n  unreachable\n}\ndeclare void @%[2]q(ptr)\n", name, calls[0])
	}}, true
}

// sharedAddress has the assembly give its address as one in shared memory, and
// leaves the conversion to LLVM, which then knows where it points. Without that,
// every access through it is a generic one, in ptxas too.
func sharedAddress(op ir.Operation) Replacement {
	fromPointer := "bitcast"
	if op.Type != "ptr" {
		fromPointer = "ptrtoint"
	}
	asm := op.Asm + "\n\tcvta.to.shared.u64 $0, $0;"
	return fixed(op.Type,
		fmt.Sprintf("%%shared = call ptr addrspace(3) asm sideeffect %s, %s() convergent nounwind", ir.Quote(asm), ir.Quote(op.Constraints)),
		"%generic = addrspacecast ptr addrspace(3) %shared to ptr",
		"%address = "+fromPointer+" ptr %generic to "+op.Type,
		"ret "+op.Type+" %address")
}

// fixed returns a helper with no parameters.
func fixed(result string, lines ...string) Replacement {
	return Replacement{Helper: func(name string, _ []string) string {
		return fmt.Sprintf("define %s @%q() alwaysinline convergent nounwind {\n  %s\n}\n", result, name, strings.Join(lines, "\n  "))
	}}
}
