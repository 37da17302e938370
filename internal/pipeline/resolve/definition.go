package resolve

import (
	"fmt"
	"iter"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A Place is a symbol of a module.
type Place struct {
	Module *input.Module
	Index  int
}

// Symbol returns the symbol at the place.
func (at Place) Symbol() *input.Symbol { return &at.Module.Symbols[at.Index] }

// A Definition is a symbol that the output needs. It has no module if no input defines it.
type Definition struct {
	Place
	Name   string // in the inputs
	Output string // in the output
	Kind   input.Kind
	// Source is the global of its module whose code it has: its own, unless it is an alias.
	Source int
	// IsCopy is set if another definition may have that code too.
	IsCopy bool
	Body   *Definition // for a kernel that is called, the copy of it that is an ordinary function
	Bound  map[int]Bound
	// Arithmetic is nil unless float controls apply to it.
	Arithmetic *Arithmetic

	Root   bool
	Parent *Definition // through which it was first reached
	Uses   []*Definition
	Calls  []*Definition // those of Uses that it calls, expecting them to return
	Taken  bool          // its address is used for more than calling it
	// UsedByName is set if it has a use that LLVM does not see, as in PTX or machine code.
	UsedByName bool
	// Expanded is set if a pass has put code that can fold in place of a call that its compiler could not see into.
	// AsksArch is set if that code says which architecture the link is for.
	Expanded, AsksArch bool
	Traits

	// The rest is for externs. Supplied is set for one that the driver or LLVM defines.
	Supplied bool
	Number   int    // in the order reached
	Align    uint64 // the strictest that any declaration asks for
	declared Place  // the first declaration that was reached
	hint     string // why it is undefined

	options *options           // nil if no .options marker names it
	code    *llvmir.Definition // until takeBodies
}

// Traits are what the planner needs to know of a definition of bitcode.
type Traits struct {
	Size int // in instructions
	// Optimised is set if it shows that rustc has optimised its module.
	Optimised, NoInline, Constant bool
	// MustInline is set if a pass has asked for that.
	MustInline bool
	// CallsPointer, IndexedLocals and BranchesOnPhi are those of [llvmir.Behaviour].
	CallsPointer, IndexedLocals, BranchesOnPhi bool
	// Bulk is set for a large table of plain data, which LLVM would take many times its size to print.
	Bulk bool
	// IsLocation is set for a core::panic::Location.
	IsLocation bool
	// InWorkspace is set if its source is under one of the graph's Workspaces.
	InWorkspace bool
	// Reflects is set if it asks LLVM about the target.
	Reflects bool
	// PassesConstantTo lists the functions that it gives the address of a constant.
	PassesConstantTo []*Definition
	// Sites counts its calls of each function that it calls in more than one place.
	Sites map[*Definition]int
	// OnlyFloats is set for a function that takes floats and nothing else.
	OnlyFloats bool
	// Loops is set if it has a loop, and Cold if its author says that it seldom runs.
	Loops, Cold bool
}

// A Bound is what one of a module's globals has turned out to be.
type Bound struct {
	Kernel bool
	// Shared is set for a variable that a marker puts in shared memory.
	Shared bool
	// Table is set for a constant that has moved to shared memory, where each of its users must fill it.
	Table bool
	// Result is that of a function which is declared with another.
	Result *llvmir.Type
	// ClosesCycle is set for a variable whose initialiser leads back to its user's.
	ClosesCycle bool
}

// A reference is the use of a symbol by a definition in the same module.
type reference struct {
	from          *Definition
	index         int
	called, taken bool
}

func (d *Definition) String() string { return text.Demangle(d.Name) }

// link records that d uses target.
func (d *Definition) link(target *Definition, how reference) {
	d.Uses = append(d.Uses, target)
	if how.called {
		d.Calls = append(d.Calls, target)
	}
	target.Root = target.Root || d.IsList() && target.Module != nil
	target.Taken = target.Taken || how.taken
	target.UsedByName = target.UsedByName || !d.Module.IsIR()
}

// Global returns what d is in its bitcode, and the zero Global if it is in none.
func (d *Definition) Global() *llvmir.Global {
	if d.Module == nil || d.Module.Bitcode == nil {
		return &llvmir.Global{}
	}
	return &d.Module.Bitcode.Globals[d.Source]
}

func (d *Definition) bind(global int, bound Bound) {
	if d.Bound == nil {
		d.Bound = map[int]Bound{}
	}
	bound.Shared = bound.Shared || d.Bound[global].Shared
	d.Bound[global] = bound
}

// callsOf yields d's calls of one of its module's globals.
func (d *Definition) callsOf(global int) iter.Seq[llvmir.Inst] {
	return func(yield func(llvmir.Inst) bool) {
		for op, in := range d.code.Instructions() {
			if op != llvmir.Call {
				continue
			}
			if callee, direct := in.Callee(); direct && callee == global && !yield(in) {
				return
			}
		}
	}
}

// Space returns the address space of a variable that bitcode or PTX defines.
func (d *Definition) Space() llvmir.Space {
	if d.Module.PTX != nil {
		return map[ptxir.Space]llvmir.Space{ptxir.SharedSpace: llvmir.SharedMemory, ptxir.ConstSpace: llvmir.ConstantMemory}[d.Module.PTX.Symbols[d.Index].Space]
	}
	if d.IsTable() {
		return llvmir.SharedMemory
	}
	return d.Symbol().Space(d.Global())
}

// SpaceFor returns d's address space if that is known, and else that of a declaration of it.
func (d *Definition) SpaceFor(declared *llvmir.Global) llvmir.Space {
	if d.Module == nil || d.Module.Machine != nil {
		return declared.Space()
	}
	return d.Space()
}

// VariableType returns the type of a variable as bitcode defines it, or first declares it, or nil.
func (d *Definition) VariableType() *llvmir.Type {
	switch {
	case d.Kind != input.Variable:
		return nil
	case d.Module != nil && d.Module.Bitcode != nil:
		return d.Module.Bitcode.TypeOf(d.Source)
	case d.Module == nil && d.declared.Module != nil && d.declared.Module.Bitcode != nil:
		return d.declared.Module.Bitcode.TypeOf(d.declared.Index)
	}
	return nil
}

// IsList reports whether d is one of LLVM's own lists, such as llvm.used.
func (d *Definition) IsList() bool { return d.Global().Intrinsic() }

// Refusal reports something about d that a GPU cannot do.
func (d *Definition) Refusal(why, help string) *diag.Error {
	e := &diag.Error{Message: fmt.Sprintf("cannot link %s: %s", text.Demangle(d.Name), why), Help: help}
	if d.Module != nil {
		e.Notes = append([]string{"defined in  " + d.Module.String()}, d.ReachedFrom()...)
	}
	return e
}

// ReachedFrom returns the note that names d's root, unless d is one.
func (d *Definition) ReachedFrom() []string {
	if d.Parent == nil {
		return nil
	}
	for d.Parent != nil {
		d = d.Parent
	}
	if d.Kind == input.Kernel {
		return []string{"reached from kernel  " + d.String()}
	}
	return []string{"reached from exported symbol  " + d.String()}
}
