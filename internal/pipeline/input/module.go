package input

import (
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// Arch returns the architecture that a module was compiled for, if it matters.
func (m *Module) Arch() string {
	switch {
	case m.PTX != nil:
		return m.PTX.Target
	case m.Bitcode != nil && !m.IsStandardLibrary():
		cpu, _ := m.Bitcode.Target()
		return cpu
	}
	return ""
}

// An Origin is where some code came from.
type Origin struct {
	File, Member string
	Lazy         bool // in an archive, so linked only as far as it is used
	Whole        bool // all its external definitions are kept
	Searched     bool // found through -l, or brought in by the linker itself
	InMemory     bool // File is only what to call it
}

func (o Origin) String() string {
	if o.Member == "" {
		return o.File
	}
	return o.File + ", member " + o.Member
}

// Short is for lines that name a symbol too. The member's name tells files apart.
func (o Origin) Short() string {
	if o.Member != "" {
		o.File = filepath.Base(o.File)
	}
	return o.String()
}

// A Module is GPU code with one table of symbols. At most one of Bitcode, PTX,
// Machine and Helper is set.
type Module struct {
	Origin
	Symbols []Symbol
	Library Library
	// Mistakes in its markers fail a link that it takes part in, and Doubts are warnings.
	Mistakes, Doubts []*diag.Error
	// Options are its .options markers, whose items may be in other modules.
	Options []*marker.Options

	Bitcode *llvmir.Module
	PTX     *ptxir.Module
	Machine *MachineCode
	Helper  *helper.Replacement
	packed  bool // the bitcode was a RUST_OBJECT payload
}

// IsIR reports whether LLVM compiles the module.
func (m *Module) IsIR() bool { return m.Bitcode != nil || m.Helper != nil }

// A Library is what a module is to the link, which is told from its content.
type Library uint8

// The libraries that a link treats apart.
const (
	UserCode    Library = iota
	RustLibrary         // core or alloc
	// RustBuiltins is compiler_builtins, whose maths is in software and yields to libdevice's.
	RustBuiltins
	Libdevice
)

// IsLibdevice reports whether m is CUDA's maths library.
func (m *Module) IsLibdevice() bool { return m.Library == Libdevice }

// IsBuiltins reports whether m is of compiler_builtins.
func (m *Module) IsBuiltins() bool { return m.Library == RustBuiltins }

// IsStandardLibrary reports whether m is of core, alloc or compiler_builtins.
func (m *Module) IsStandardLibrary() bool { return m.Library == RustLibrary || m.IsBuiltins() }

// crateOf returns the crate that rustc compiled a module from, or "". rustc
// names a module's source CRATE.HASH-cgu.N, or in old releases CRATE0-HASH.rs.
func crateOf(code *llvmir.Module) string {
	crate, _, found := strings.Cut(code.Source, ".")
	if old, _, ok := strings.Cut(crate, "-"); ok && strings.HasSuffix(code.Source, ".rs") {
		return strings.TrimRight(old, "0123456789")
	} else if !found || !strings.Contains(code.Source, "cgu") {
		return ""
	}
	return crate
}

func libraryOf(code *llvmir.Module) Library {
	switch crate := crateOf(code); {
	case code.Triple == "nvptx64-nvidia-gpulibs":
		return Libdevice
	case crate == "compiler_builtins":
		return RustBuiltins
	case crate == "core" || crate == "alloc":
		return RustLibrary
	}
	return UserCode
}

// Crate returns the Rust crate that the code belongs to, or else its file's name. It is only for show.
func (m *Module) Crate() string {
	if m.Bitcode != nil && crateOf(m.Bitcode) != "" {
		return crateOf(m.Bitcode)
	}
	// An incremental build names its sources by their hashes alone.
	name := filepath.Base(m.File)
	if strings.HasSuffix(name, ".rlib") || strings.HasSuffix(name, ".rcgu.o") {
		name = name[:strings.IndexAny(name, "-.")]
		if strings.HasSuffix(m.File, ".rlib") {
			return strings.TrimPrefix(name, "lib")
		}
	}
	return name
}

// BaseName returns the name of the member, or else of the file, without folders.
func (o Origin) BaseName() string {
	if o.Member == "" {
		return filepath.Base(o.File)
	}
	return filepath.Base(o.Member)
}

// Stem returns BaseName without its extension.
func (o Origin) Stem() string { return strings.TrimSuffix(o.BaseName(), filepath.Ext(o.BaseName())) }
