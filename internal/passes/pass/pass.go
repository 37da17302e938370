// Package pass defines what a pass is, and what it is given to work on. The passes
// themselves are in the packages beside this one, and package passes lists and runs them.
package pass

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Pass is one named change to a program's code.
type Pass struct {
	Name string
	Kind Kind
	// Summary is one line, for the list that users see.
	Summary string
	Example Example
	// Fault is set for a workaround, and for no other.
	Fault Fault
	// When says whether the pass is needed. If it is nil, it always is.
	When  func(Target) bool
	Steps []Step
}

// An Example sketches the code as it is without a pass, and with it: a few instructions of PTX or LLVM IR, or else
// pseudocode. In it, hide(x) is x in a form that LLVM cannot see through, and %never is a predicate that is always false.
type Example struct{ Before, After string }

// A Kind says why a pass is run.
type Kind string

// The kinds.
const (
	Lower      Kind = "lower"      // the program needs it
	Optimize   Kind = "optimize"   // results are the same without it
	Workaround Kind = "workaround" // a tool has a fault
	DebugInfo  Kind = "debuginfo"  // it changes no result
)

// A Tool is a program that can have a fault.
type Tool string

// The tools. The driver has a ptxas of its own inside it.
const (
	LLVM  Tool = "LLVM"
	Ptxas Tool = "ptxas"
	// The version of a front end is not known in a link, so its workarounds look for what it writes.
	Rustc Tool = "rustc"
	LDC   Tool = "LDC"
)

// A Fault says which releases of a tool need a workaround. The case in testdata that has the pass's name reproduces it.
type Fault struct {
	Tool Tool
	// First and Last are inclusive, and 0 leaves that end open. LLVM's are major versions, and ptxas's are as 1302 is for CUDA 13.2.
	First, Last int
}

// Affects reports true if the tool's version is not known, as that of a driver which has yet to see the PTX is not.
func (f Fault) Affects(t Target) bool {
	version := map[bool]int{true: t.Ptxas, false: t.LLVM}[f.Tool == Ptxas]
	return version == 0 || version >= f.First && (f.Last == 0 || version <= f.Last)
}

func (f Fault) String() string {
	release := func(n int) string {
		if f.Tool == Ptxas {
			return fmt.Sprintf("%d.%d", n/100, n%100)
		}
		return fmt.Sprint(n)
	}
	switch {
	case f.First == 0 && f.Last == 0:
		return string(f.Tool) + ", every version"
	case f.First == f.Last:
		return fmt.Sprint(f.Tool, " ", release(f.First))
	case f.First == 0:
		return fmt.Sprint(f.Tool, " up to ", release(f.Last))
	case f.Last == 0:
		return fmt.Sprint(f.Tool, " from ", release(f.First))
	}
	return fmt.Sprint(f.Tool, " ", release(f.First), " to ", release(f.Last))
}

// A Target is what a program is compiled for, and by.
type Target struct {
	LLVM int // its major version, or 0 before that is known
	// Ptxas is the release that will assemble the PTX, as in a Fault. It is 0 if the PTX is in the output, where any may.
	Ptxas int
	SM    int
	// Suffix is the architecture's, in the stage Reading.
	Suffix byte
	// PTX is zero until it is settled. Until then an Outcome may ask for more.
	PTX   target.PTX
	Level target.Level
	Debug llvmir.Debug
	// IR is set if the link ends before code generation.
	IR bool
	// HasOptNone is set if any function stays unoptimised at every level, as clang's do with no -O.
	HasOptNone bool
	// Flushes is set if float controls flush denormals anywhere in the program.
	Flushes bool
}

// Optimises reports whether the link may make the code faster and harder to debug.
func Optimises(t Target) bool { return t.Level != target.O0 && t.Debug != llvmir.FullDebug }

// OptimisesForSpeed reports whether it may make the code larger too.
func OptimisesForSpeed(t Target) bool {
	return Optimises(t) && (t.Level == target.O2 || t.Level == target.O3)
}

// MakesPTX reports whether the link goes on past LLVM IR.
func MakesPTX(t Target) bool { return !t.IR }

// A Stage is a point in a link at which passes run.
type Stage uint8

// The stages, in order.
const (
	// Source is on a module in LLVM's assembly language, which LLVM must read before anything else can.
	Source Stage = iota + 1
	// Reading is before a function's uses are followed, so a pass may add some
	// and remove others. The version of LLVM is not yet known.
	Reading
	// Resolved is on the graph of all live definitions.
	Resolved
	// Binding is for a definition one of whose uses has a [Bound].
	Binding
	// BeforeOptimiser is for what LLVM's optimiser must see.
	BeforeOptimiser
	// AfterOptimiser is for what the optimiser would undo, or can itself make.
	AfterOptimiser
	// Emitted is on the PTX that LLVM has made of one codegen unit.
	Emitted
	// Linked is on the PTX of the whole program.
	Linked
	// Final is on each function once nothing more will be inlined into it, or it into others.
	// For most that is straight after Emitted, so that the cache can keep the result.
	Final
	// Relocatable is on a module that ptxas is to assemble for nvlink: the program, or one ptxas unit of it.
	Relocatable
	// Complete is on a program that needs no later link, before ptxas or a driver has it. Its calls must stay as they are.
	Complete
	// Loadable is on the PTX in the output, which a driver is to compile. A cubin is made from the PTX before it.
	Loadable
)

func (s Stage) String() string {
	return [...]string{"", "source", "reading", "resolved", "binding", "before-opt", "after-opt", "emitted", "linked", "final", "relocatable", "complete", "loadable"}[s]
}

// A Step is what a pass does at one stage. It sets one of the groups of fields below.
type Step struct {
	Stage Stage
	// When narrows the pass's own.
	When func(Target) bool

	// Text is for code that cannot be parsed as it is, in the stages Source and Emitted.
	Text func([]byte) []byte

	// Instruction is called for those of LLVM's that have an opcode in On.
	On          []llvmir.Opcode
	Instruction func(*Site, llvmir.Inst)

	// Definition is called for each function and variable of LLVM IR.
	Definition func(*Site)

	// Extract changes how every module is written out for LLVM.
	Extract func(*llvmir.Extract)

	// Option is for LLVM's command line.
	Option string

	// Graph is for the stage Resolved.
	Graph func(Graph) error

	// Function is called for each function of PTX that LLVM has made, or that has such code inlined.
	Function func(Function)
	// AnyCompiler has it called for the other functions of a whole program too.
	AnyCompiler bool
	// Supply returns a function that it may call. If it does not, the link drops that.
	Supply func() *ptxir.Symbol

	// Module is called for the PTX of a codegen unit, a ptxas unit or the program.
	Module func(*Module)
}

// On lists opcodes.
func On(opcodes ...llvmir.Opcode) []llvmir.Opcode { return opcodes }
