// Package bitcode reads the header and the symbols of LLVM bitcode, with no
// LLVM installed, and unpacks the forms in which compilers store it.
//
// Bitcode is a bitstream of nested blocks that starts with "BC\xc0\xde". An
// identification block names the producer. The module block follows, with a
// record for each global and a sub-block for each function body; a block's
// header gives its length, so [Read] skips the bodies. Since LLVM 5, names are
// in a string table at the end of the file; before that, in a table within the
// module.
//
// Bitcode may also come inside something else, and [Unpack] takes it out:
//
//   - A wrapper: five little-endian 32-bit words (0x0B17C0DE, a version, the
//     bitcode's offset, its size, a CPU type).
//   - The .llvmbc section of an ELF object.
//   - A RUST_OBJECT payload, which is how rlibs held bitcode until Rust 1.44:
//     those 11 bytes and a 32-bit version. Version 2 then has a 32-bit length
//     and a module name. Both versions end with a 64-bit length and that much
//     raw deflate data.
package bitcode

import "github.com/ptxlink/ptxlink/internal/format/llvmir"

// A Module describes one bitcode module.
type Module struct {
	// Producer is the writer's name for itself, such as
	// "LLVM22.1.2-rust-1.95.0-stable". It is empty before LLVM 3.8.
	Producer string
	// LLVMVersion is the major version in Producer, or 0 if it has none.
	LLVMVersion int
	Triple      string
	DataLayout  string
	// CPU is what its functions were compiled for, such as "sm_90", if they say.
	CPU string
	// Source is the name of the file or codegen unit that was compiled.
	Source string
	// Symbols are the named globals in the order of the file, without LLVM's
	// own (those that start with "llvm.").
	Symbols []Symbol
}

// A Symbol is a global that a module defines or declares.
type Symbol struct {
	Name    string
	Kind    Kind
	Linkage Linkage
	// Defined is set if the module has a body, an initialiser or a target for
	// it. An AvailableExternally definition is only a copy of one elsewhere.
	Defined bool
	// Params are a kernel's parameter types: ptr, i32, f64 and so on, with
	// structs, arrays and vectors as "aggregate".
	Params []string
}

// A Kind says what a symbol names.
type Kind string

// The kinds of symbol.
const (
	Function Kind = "function"
	Kernel   Kind = "kernel"
	Variable Kind = "variable"
	Constant Kind = "constant"
	Alias    Kind = "alias"
)

// A Linkage is one of LLVM's linkages, spelled as in its assembly language.
type Linkage string

// The linkages.
const (
	External            Linkage = "external"
	Internal            Linkage = "internal"
	Private             Linkage = "private"
	Weak                Linkage = "weak"
	WeakODR             Linkage = "weak_odr"
	LinkOnce            Linkage = "linkonce"
	LinkOnceODR         Linkage = "linkonce_odr"
	Common              Linkage = "common"
	Appending           Linkage = "appending"
	ExternWeak          Linkage = "extern_weak"
	AvailableExternally Linkage = "available_externally"
)

var linkages = [...]Linkage{
	llvmir.External: External, llvmir.Internal: Internal, llvmir.Private: Private,
	llvmir.WeakAny: Weak, llvmir.WeakODR: WeakODR, llvmir.LinkOnceAny: LinkOnce, llvmir.LinkOnceODR: LinkOnceODR,
	llvmir.Common: Common, llvmir.Appending: Appending, llvmir.ExternWeak: ExternWeak, llvmir.AvailableExternally: AvailableExternally,
}

// Read describes raw or wrapped bitcode. The result does not refer to data.
func Read(data []byte) (*Module, error) {
	m, err := llvmir.Parse(data)
	if err != nil {
		return nil, err
	}
	out := &Module{
		Producer: m.Producer, LLVMVersion: m.LLVMVersion(), Triple: m.Triple, DataLayout: m.DataLayout, Source: m.Source,
		Symbols: make([]Symbol, 0, len(m.Globals)),
	}
	out.CPU, _ = m.Target()
	for i := range m.Globals {
		g := &m.Globals[i]
		if g.Name == "" || g.Intrinsic() {
			continue
		}
		s := Symbol{Name: g.Name, Kind: kindOf(g), Linkage: linkages[g.Linkage], Defined: g.Defined}
		if g.Kernel {
			s.Params = paramsOf(m.TypeOf(i))
		}
		out.Symbols = append(out.Symbols, s)
	}
	return out, nil
}

func paramsOf(function *llvmir.Type) (names []string) {
	if function.Kind != llvmir.FunctionType || function.Variadic {
		return nil
	}
	for _, t := range function.Params() {
		switch t.Kind {
		case llvmir.PointerType:
			names = append(names, "ptr")
		case llvmir.IntegerType, llvmir.FloatType:
			names = append(names, t.String())
		default:
			names = append(names, "aggregate")
		}
	}
	return names
}

func kindOf(g *llvmir.Global) Kind {
	switch {
	case g.Kernel:
		return Kernel
	case g.Kind == llvmir.Function:
		return Function
	case g.Constant:
		return Constant
	case g.Kind == llvmir.Variable:
		return Variable
	}
	return Alias
}
