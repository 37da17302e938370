package link

import (
	"iter"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A place is a symbol of a module.
type place struct {
	module *module
	index  int
}

func (at place) symbol() *symbol { return &at.module.symbols[at.index] }

// A definition is a symbol that the output needs. It has no module if no input defines it.
type definition struct {
	place
	name   string // in the inputs
	output string // in the output
	kind   symbolKind
	// source is the global of its module whose code it has: its own, unless it is an alias.
	source int
	// isCopy is set if another definition may have that code too.
	isCopy bool
	body   *definition // see bodyOf
	bound  map[int]repair.Bound
	root   bool
	parent *definition // through which it was first reached
	uses   []*definition
	calls  []*definition  // those of uses that it calls, expecting them to return
	code   *ir.Definition // for bitcode
	taken  bool           // its address is used for more than calling it
	// foreign is set if PTX or machine code uses it.
	foreign bool
	// supplied is set for an extern that the driver or LLVM defines.
	supplied bool
	// The rest is for externs too.
	declared place  // the first declaration that was reached
	number   int    // in the order reached
	align    uint64 // the strictest that any declaration asks for
	hint     string // why it is undefined
}

// A reference is the use of a symbol by a definition in the same module.
type reference struct {
	from          *definition
	index         int
	called, taken bool
}

func (d *definition) String() string { return text.Demangle(d.name) }

// link records that d uses target.
func (d *definition) link(target *definition, how reference) {
	d.uses = append(d.uses, target)
	if how.called {
		d.calls = append(d.calls, target)
	}
	target.root = target.root || d.isList() && target.module != nil
	target.taken = target.taken || how.taken
	target.foreign = target.foreign || !d.module.isIR()
}

// global returns what d is in its bitcode, and the zero Global if it is in none.
func (d *definition) global() *ir.Global {
	if d.module == nil || d.module.bitcode == nil {
		return &ir.Global{}
	}
	return &d.module.bitcode.Globals[d.source]
}

func (d *definition) bind(global int, bound repair.Bound) {
	if d.bound == nil {
		d.bound = map[int]repair.Bound{}
	}
	d.bound[global] = bound
}

// callsOf yields d's calls of one of its module's globals.
func (d *definition) callsOf(global int) iter.Seq[ir.Inst] {
	return func(yield func(ir.Inst) bool) {
		for op, in := range d.code.Instructions() {
			if op != ir.Call {
				continue
			}
			if callee, direct := in.Callee(); direct && callee == global && !yield(in) {
				return
			}
		}
	}
}

// space returns the address space of a variable that bitcode or PTX defines.
func (d *definition) space() ir.Space {
	if d.module.ptx != nil {
		return map[string]ir.Space{".shared": ir.SharedMemory, ".const": ir.ConstantMemory}[d.module.ptx.Symbols[d.index].Space]
	}
	return d.global().Space()
}

// spaceFor returns d's address space if that is known, and else that of a declaration of it.
func (d *definition) spaceFor(declared *ir.Global) ir.Space {
	if d.module == nil || d.module.machine != nil {
		return declared.Space()
	}
	return d.space()
}

// variableType returns the type of a variable as bitcode defines it, or first declares it, or nil.
func (d *definition) variableType() *ir.Type {
	switch {
	case d.kind != variable:
		return nil
	case d.code != nil:
		return d.module.bitcode.TypeOf(d.source)
	case d.module == nil && d.declared.module != nil && d.declared.module.bitcode != nil:
		return d.declared.module.bitcode.TypeOf(d.declared.index)
	}
	return nil
}

// isList reports whether d is one of LLVM's own lists, such as llvm.used.
func (d *definition) isList() bool { return d.global().Intrinsic() }

// size returns the number of instructions in a function of bitcode.
func (d *definition) size() int {
	if d.code == nil {
		return 0
	}
	return d.code.Size
}
