package link

import (
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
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

// A module is one unit of GPU code. At most one of bitcode, ptx, cubin and
// helper is set.
type module struct {
	origin
	symbols []symbol
	library library

	bitcode *ir.Module
	ptx     *ptx.Module
	machine *machineCode
	helper  *repair.Replacement
	packed  bool // the bitcode was a RUST_OBJECT payload
}

// isIR reports whether LLVM compiles the module.
func (m *module) isIR() bool { return m.bitcode != nil || m.helper != nil }

// A library is what a module is to the link, which is told from its content.
type library uint8

const (
	userCode    library = iota
	rustLibrary         // core or alloc
	// rustBuiltins is compiler_builtins, whose maths is in software and yields to libdevice's.
	rustBuiltins
	libdevice
)

func (m *module) isLibdevice() bool { return m.library == libdevice }

func (m *module) isBuiltins() bool { return m.library == rustBuiltins }

func (m *module) isStandardLibrary() bool { return m.library == rustLibrary || m.isBuiltins() }

// crateOf returns the crate that rustc compiled a module from, or "". rustc
// names a module's source CRATE.HASH-cgu.N, or in old releases CRATE0-HASH.rs.
func crateOf(code *ir.Module) string {
	crate, _, found := strings.Cut(code.Source, ".")
	if old, _, ok := strings.Cut(crate, "-"); ok && strings.HasSuffix(code.Source, ".rs") {
		return strings.TrimRight(old, "0123456789")
	} else if !found || !strings.Contains(code.Source, "cgu") {
		return ""
	}
	return crate
}

func libraryOf(code *ir.Module) library {
	switch crate := crateOf(code); {
	case code.Triple == "nvptx64-nvidia-gpulibs":
		return libdevice
	case crate == "compiler_builtins":
		return rustBuiltins
	case crate == "core" || crate == "alloc":
		return rustLibrary
	}
	return userCode
}

// crate returns the Rust crate that the code belongs to, or else its file's name. It is only for show.
func (m *module) crate() string {
	if m.bitcode != nil && crateOf(m.bitcode) != "" {
		return crateOf(m.bitcode)
	}
	// An incremental build names its sources by their hashes alone.
	name := filepath.Base(m.file)
	if strings.HasSuffix(name, ".rlib") || strings.HasSuffix(name, ".rcgu.o") {
		name = name[:strings.IndexAny(name, "-.")]
		if strings.HasSuffix(m.file, ".rlib") {
			return strings.TrimPrefix(name, "lib")
		}
	}
	return name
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
	m := &module{origin: where, bitcode: code, library: libraryOf(code), symbols: make([]symbol, len(code.Globals))}
	for i := range code.Globals {
		g := &code.Globals[i]
		s, named := symbol{name: g.Name, binding: bitcodeBinding(g)}, g
		if g.Kind == ir.Alias {
			if index, whole := code.Aliasee(i); whole {
				named = &code.Globals[index]
			}
		}
		if named.Kernel {
			s.kind = kernel
		} else if named.Kind != ir.Function {
			s.kind = variable
		}
		// Lists such as llvm.used have appending linkage.
		s.keep = g.Linkage == ir.Appending && g.Defined || m.library == userCode && s.binding >= weak && hostMayUse(g, named)
		m.symbols[i] = s
	}
	return m
}

// hostMayUse reports whether an external name is that of a variable which the
// host may look up. Mangled and reserved names are the compiler's own, such as
// those of vtables, unless it has marked them.
func hostMayUse(g, variable *ir.Global) bool {
	if variable.Kind == ir.Function || variable.Space() == ir.SharedMemory || variable.ThreadLocal() {
		return false
	}
	mangled := len(g.Name) > 1 && g.Name[0] == '_' && strings.Contains("ZRD_", g.Name[1:2]) || strings.Contains(g.Name, ".")
	return variable.SetOutside() || !mangled && !g.Hidden() && g.Linkage != ir.LinkOnceAny && g.Linkage != ir.LinkOnceODR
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
