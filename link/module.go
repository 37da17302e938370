package link

import (
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/ir"
	"github.com/ptxlink/ptxlink/internal/repair"
	"github.com/ptxlink/ptxlink/ptx"
)

// An origin is where some code came from.
type origin struct {
	file, member string
	lazy         bool // in an archive, so linked only as far as it is used
	whole        bool // all its external definitions are kept
	searched     bool // found through -l, or brought in by the linker itself
}

func (o origin) String() string {
	if o.member == "" {
		return o.file
	}
	return o.file + ", member " + o.member
}

// short is for lines that name a symbol too. The member's name tells files apart.
func (o origin) short() string {
	if o.member != "" {
		o.file = filepath.Base(o.file)
	}
	return o.String()
}

// crate returns the Rust crate that the code belongs to, or else its file's name.
func (o origin) crate() string {
	name := filepath.Base(o.file)
	switch {
	case strings.HasSuffix(name, ".rlib"):
		name = strings.TrimPrefix(name, "lib")
	case !strings.HasSuffix(name, ".rcgu.o"):
		return name
	}
	return name[:strings.IndexAny(name, "-.")]
}

// A module is one unit of GPU code. At most one of bitcode, ptx, cubin and
// helper is set.
type module struct {
	origin
	symbols []symbol

	bitcode *ir.Module
	ptx     *ptx.Module
	machine *machineCode
	helper  *repair.Replacement
	packed  bool // the bitcode was a RUST_OBJECT payload
}

// isIR reports whether LLVM compiles the module.
func (m *module) isIR() bool { return m.bitcode != nil || m.helper != nil }

func (m *module) isLibdevice() bool {
	return m.bitcode != nil && m.bitcode.Triple == "nvptx64-nvidia-gpulibs"
}

// isBuiltins reports whether the code is of Rust's compiler_builtins, whose
// maths is in software and yields to libdevice's.
func (o origin) isBuiltins() bool { return o.crate() == "compiler_builtins" }

func (o origin) isStandardLibrary() bool {
	crate := o.crate()
	return crate == "core" || crate == "alloc" || o.isBuiltins()
}

// A symbol is a name that a module defines or uses.
type symbol struct {
	name    string
	binding binding
	kind    symbolKind
	// keep makes the symbol a root if its module is linked at all.
	keep bool
	// uses are the indexes of the symbols that a definition refers to. Bitcode
	// leaves it empty, and is asked when a definition is reached.
	uses []int
}

type binding uint8

// Of two definitions, the one with the higher binding wins.
const (
	undefined     binding = iota
	weakUndefined         // null if nothing linked defines it
	local
	weak
	strong
)

type symbolKind uint8

const (
	function symbolKind = iota
	kernel
	variable
)

func bitcodeModule(where origin, code *ir.Module) *module {
	m := &module{origin: where, bitcode: code, symbols: make([]symbol, len(code.Globals))}
	for i := range code.Globals {
		g := &code.Globals[i]
		// Lists such as llvm.used have appending linkage.
		s := symbol{name: g.Name, binding: bitcodeBinding(g), keep: g.Linkage == ir.Appending && g.Defined}
		if g.Kernel {
			s.kind = kernel
		} else if g.Kind == ir.Variable {
			s.kind = variable
		}
		m.symbols[i] = s
	}
	return m
}

func bitcodeBinding(g *ir.Global) binding {
	switch {
	case g.Linkage == ir.ExternWeak:
		return weakUndefined
	case !g.Defined || g.Linkage == ir.AvailableExternally:
		return undefined
	case g.Linkage.Local() || g.Linkage == ir.Appending || g.Name == "":
		return local
	case g.Linkage == ir.External:
		return strong
	}
	return weak
}

func ptxModule(where origin, code *ptx.Module) *module {
	m := &module{origin: where, ptx: code, symbols: make([]symbol, len(code.Symbols))}
	index := make(map[string]int, len(code.Symbols))
	for i, s := range code.Symbols {
		index[s.Name] = i
	}
	for i, s := range code.Symbols {
		out := symbol{name: s.Name, binding: ptxBinding(s)}
		switch s.Kind {
		case ptx.Kernel:
			out.kind = kernel
		case ptx.Variable:
			out.kind = variable
		}
		for _, name := range s.Refs {
			out.uses = append(out.uses, index[name])
		}
		m.symbols[i] = out
	}
	return m
}

func ptxBinding(s *ptx.Symbol) binding {
	switch {
	case !s.Defined:
		return undefined
	case s.Linkage == ptx.Private:
		return local
	case s.Linkage == ptx.Visible:
		return strong
	}
	return weak
}
