package input

import (
	"cmp"
	"strings"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/target"
)

func fromCubin(where Origin, data []byte, info *fatbin.Module, host *Host) (*Module, error) {
	m := &Module{Origin: where, Symbols: make([]Symbol, len(info.Symbols))}
	m.Machine = &MachineCode{Data: data, Extension: ".cubin", Toolkit: target.CUDA(info.Toolkit), virtualSM: info.VirtualSM}
	if !info.Relocatable {
		m.Machine.Finished = info.Arch
	}
	for i, s := range info.Symbols {
		kind := [...]Kind{fatbin.Function: Function, fatbin.Kernel: Kernel, fatbin.Variable: Variable}[s.Kind]
		m.Symbols[i] = Symbol{Name: s.Name, Binding: cubinBinding(s), Kind: kind, Uses: s.Refs}
	}
	// nvlink drops the functions that nothing reaches, but no variable.
	m.keepVariables()
	if err := cmp.Or(m.localizeCubin(host), m.declareKernels()); err != nil {
		return nil, diag.Damaged(where, err)
	}
	return m, nil
}

func cubinBinding(s fatbin.Symbol) binding {
	switch {
	case !s.Defined && s.Binding == fatbin.Weak:
		return WeakUndefined
	case !s.Defined:
		return Undefined
	}
	return [...]binding{fatbin.Local: Local, fatbin.Global: Strong, fatbin.Weak: Weak}[s.Binding]
}

func (m *Module) keepVariables() {
	for i := range m.Symbols {
		s := &m.Symbols[i]
		s.Keep = s.Keep || s.Kind == Variable && s.Binding >= Weak
	}
}

// A Symbol is a name that a module defines or uses.
type Symbol struct {
	Name    string
	Binding binding
	Kind    Kind
	// Keep makes the symbol a root if its module is linked at all.
	Keep bool
	// Localized is set for a table of nvcc's, which its file has as weak. No host knows of it.
	Localized bool
	// Value is the same for two such tables only if they hold the same.
	Value string
	// Uses are the indexes of the symbols that a definition refers to. Bitcode
	// leaves it empty, and is asked when a definition is reached.
	Uses []int
	// Marker is what its section asks for, or nil.
	Marker *marker.Marker
	// IsOptions is set for a static that only holds the numbers of an .options marker.
	IsOptions bool
}

type binding uint8

// Of two definitions, the one with the higher binding wins.
const (
	Undefined     binding = iota
	WeakUndefined         // null if nothing linked defines it
	Local
	Weak
	Strong
)

// A Kind is what a symbol names.
type Kind uint8

// The kinds. A kernel is not also a Function.
const (
	Function Kind = iota
	Kernel
	Variable
)

// FromBitcode lists the symbols of bitcode, each at the index of its global.
func FromBitcode(where Origin, code *llvmir.Module) *Module {
	m := &Module{Origin: where, Bitcode: code, Library: libraryOf(code), Symbols: make([]Symbol, len(code.Globals))}
	for i := range code.Globals {
		g := &code.Globals[i]
		s, index := Symbol{Name: g.Name, Binding: bitcodeBinding(g)}, i
		if g.Kind == llvmir.Alias {
			if aliasee, whole := code.Aliasee(i); whole {
				index = aliasee
			}
		}
		named := &code.Globals[index]
		if m.Library == UserCode && named.Defined && code.Section(index) != "" {
			s.Marker, s.IsOptions = m.readMarker(index, index == i), marker.IsOptions(code.Section(index))
		}
		if named.Kind != llvmir.Function {
			s.Kind = Variable
		} else if named.Kernel || s.Marker != nil {
			s.Kind = Kernel
		}
		// Lists such as llvm.used have appending linkage.
		s.Keep = g.Linkage == llvmir.Appending && g.Defined || m.Library == UserCode && s.Binding >= Weak && s.Space(named) != llvmir.SharedMemory && hostMayUse(g, named)
		m.Symbols[i] = s
	}
	return m
}

// hostMayUse reports whether an external name is that of a variable which the
// host may look up. Mangled and reserved names are the compiler's own, such as
// those of vtables, unless it has marked them.
func hostMayUse(g, variable *llvmir.Global) bool {
	if variable.Kind == llvmir.Function || variable.ThreadLocal() {
		return false
	}
	mangled := len(g.Name) > 1 && g.Name[0] == '_' && strings.IndexByte("ZRD_", g.Name[1]) >= 0 || strings.Contains(g.Name, ".")
	return variable.SetOutside() || !mangled && !g.Hidden() && g.Linkage != llvmir.LinkOnceAny && g.Linkage != llvmir.LinkOnceODR
}

func bitcodeBinding(g *llvmir.Global) binding {
	switch {
	case g.Linkage == llvmir.ExternWeak:
		return WeakUndefined
	case !g.Defined || g.Linkage == llvmir.AvailableExternally:
		return Undefined
	case g.Linkage.Local() || g.Linkage == llvmir.Appending || g.Name == "":
		return Local
	case g.Linkage == llvmir.External:
		return Strong
	}
	return Weak
}

// FromPTX lists the symbols of PTX, in its order.
func FromPTX(where Origin, code *ptxir.Module) *Module {
	m := &Module{Origin: where, PTX: code, Symbols: make([]Symbol, len(code.Symbols))}
	index := make(map[string]int, len(code.Symbols))
	for i, s := range code.Symbols {
		index[s.Name] = i
	}
	for i, s := range code.Symbols {
		out := Symbol{Name: s.Name, Binding: ptxBinding(s)}
		switch s.Kind {
		case ptxir.Kernel:
			out.Kind = Kernel
		case ptxir.Variable:
			out.Kind = Variable
		}
		for _, name := range s.Refs {
			out.Uses = append(out.Uses, index[name])
		}
		m.Symbols[i] = out
	}
	return m
}

func ptxBinding(s *ptxir.Symbol) binding {
	switch {
	case !s.Defined:
		return Undefined
	case s.Linkage == ptxir.Private:
		return Local
	case s.Linkage == ptxir.Visible:
		return Strong
	}
	return Weak
}
