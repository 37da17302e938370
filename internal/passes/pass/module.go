package pass

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A Module is PTX that passes are changing, with what the rest of the link knows about it.
type Module struct {
	*ptxir.Module
	// Name is what a dump calls it.
	Name    string
	Target  Target
	Threads int

	// Forwards holds, in a codegen unit, the variable that each Forward stands for.
	Forwards map[string]string
	// Number is a codegen unit's own, and follows from its name.
	Number string

	// IsWrapper picks the cooperative-groups wrappers.
	IsWrapper func(name string) bool
	// WholeProgram is set if separately compiled files are being made one.
	WholeProgram bool

	// The rest is set only for the linked program.

	// Roots are the symbols to keep besides the kernels.
	Roots []string
	// SharedZeros holds the variables in shared memory that start as zeros.
	SharedZeros map[string]bool
	// RefusesToInline says why a whole program is to keep a function's calls of another, or is empty.
	RefusesToInline func(caller, callee *ptxir.Symbol) string
	// HasAllTargets is set if a whole program holds every function that a pointer may lead to.
	HasAllTargets bool
	// MadeDirect is set by a pass, and holds the calls by name that were through pointers.
	MadeDirect map[ptxir.Edge]bool
	// CallsLeft is set by the inliner, and says why each call has stayed.
	CallsLeft map[ptxir.Edge]string
	// HasMismatchedCalls is set if a function is declared with another type than it is defined with.
	HasMismatchedCalls bool
	// Closed is set if no code outside the module can call into it, or be called from it.
	Closed bool
	// IsBitcode reports whether a function came from bitcode, and IsStandard whether from Rust's own library.
	IsBitcode, IsStandard func(name string) bool

	// Calls returns the call graph, in the stage Complete. Overridden then returns the weak definitions in cubins that this module's replace.
	Calls      func() *ptxir.CallGraph
	Overridden func() map[string]bool

	// Reserves holds, in the stage Loadable, the bytes of stack that some kernels' calls need.
	Reserves map[string]int64
}

// A Function is a kernel or a function of a module. Several may be worked on at once, so a pass only reads the module.
type Function struct {
	*ptxir.Symbol
	Module *Module
}

// Never returns a predicate that ptxas cannot know to be false, and the register that it follows from.
// No launch has that much shared memory.
func Never(w *ptxir.Builder) (never, size ptxir.Operand) {
	size = w.Compute(ptxir.B32, "mov.u32", ptxir.SpecialNamed("%dynamic_smem_size"))
	return w.Compute(ptxir.Pred, "setp.eq.u32", size, ptxir.Int(-1)), size
}

// DropNever removes the yields and the moves that an earlier link has put under such a predicate. They were for a function that is called.
func DropNever(b *ptxir.Body) {
	var size, never ptxir.Reg
	b.Statements = slices.DeleteFunc(b.Statements, func(in *ptxir.Statement) bool {
		switch o := in.Operands; {
		case in.Is("mov") && len(o) == 2 && o[1].Text == "%dynamic_smem_size" && in.Guard == nil:
			size, never = o[0].Reg(), ptxir.Reg{}
		case in.Is("setp") && in.Op.Text == "setp.eq.u32" && size.Local != nil && len(o) == 3 && o[1].Reg() == size && o[2].Kind == ptxir.Integer && o[2].Value == -1 && in.Guard == nil:
			size, never = ptxir.Reg{}, o[0].Reg()
		case in.Is("nanosleep", "mov") && in.Guard != nil && !in.Guard.Negated && never.Local != nil && in.Guard.Reg() == never:
			return true
		default:
			size, never = ptxir.Reg{}, ptxir.Reg{}
		}
		return false
	})
}

// Yield adds a place where the other side of a branch could run, though it never does. ptxas
// allows for that, and does not inline the function. It needs sm_70.
func Yield(w *ptxir.Builder) {
	never, _ := Never(w)
	w.EmitIf(never, "nanosleep.u32", ptxir.Int(0))
}
