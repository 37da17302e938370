package link

import (
	"github.com/ptxlink/ptxlink/internal/ir"
	"github.com/ptxlink/ptxlink/internal/text"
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
	data     bool // an extern that is declared as a variable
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
	return &d.module.bitcode.Globals[d.index]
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
