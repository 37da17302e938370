package inspect

import (
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// The values of Symbol.Kind and Symbol.Linkage.
const (
	kindKernel   = "kernel"
	kindFunction = "function"
	kindVariable = "variable"
	kindOther    = "other"

	linkageGlobal = "global"
	linkageWeak   = "weak"
	linkageCommon = "common"
	linkageLocal  = "local"
)

func (r *Reader) addSymbol(it *Item, s Symbol, params []string) {
	if s.Kind == kindKernel && s.Defined {
		it.Kernels = append(it.Kernels, newKernel(s.Name, params, s.size))
	}
	if s.Defined && s.Linkage != linkageLocal && (it.Kind == PTX || it.Kind == Cubin) {
		it.Exports = append(it.Exports, s.Name)
	}
	if r.Symbols {
		s.Demangled = text.Demangle(s.Name)
		it.Symbols = append(it.Symbols, s)
	}
}

func (r *Reader) describeBitcode(it *Item, code []byte) error {
	m, err := bitcode.Read(code)
	if err != nil {
		return err
	}
	it.Producer, it.LLVMVersion, it.Target = m.Producer, m.LLVMVersion, m.Triple
	if strings.HasPrefix(m.Triple, "nvptx") && m.CPU != "" {
		it.Archs = []string{m.CPU}
	}
	for _, s := range m.Symbols {
		kind := string(s.Kind)
		switch s.Kind {
		case bitcode.Constant:
			kind = kindVariable
		case bitcode.Alias:
			kind = kindOther
		default:
		}
		defined := s.Defined && s.Linkage != bitcode.AvailableExternally
		r.addSymbol(it, Symbol{Name: s.Name, Kind: kind, Linkage: llvmLinkage(s.Linkage), Defined: defined}, s.Params)
	}
	return nil
}

func llvmLinkage(l bitcode.Linkage) string {
	switch l {
	case bitcode.Internal, bitcode.Private:
		return linkageLocal
	case bitcode.Weak, bitcode.WeakODR, bitcode.LinkOnce, bitcode.LinkOnceODR, bitcode.ExternWeak:
		return linkageWeak
	case bitcode.Common:
		return linkageCommon
	default:
		return linkageGlobal
	}
}

func (r *Reader) describePTX(it *Item, code []byte) error {
	m, err := ptxir.Parse(code)
	if err != nil {
		return err
	}
	it.Producer, it.PTXVersion, it.Archs = m.Producer, m.Version.String(), []string{m.Target}
	it.Debug = it.Debug || m.Debug
	used := map[string]bool{}
	for _, s := range m.Symbols {
		for _, name := range s.Refs {
			used[name] = true
		}
	}
	for _, s := range m.Symbols {
		var params []string
		for _, p := range s.Params {
			params = append(params, p.String())
		}
		linkage := string(s.Linkage)
		switch s.Linkage {
		case ptxir.Private:
			linkage = linkageLocal
		case ptxir.Visible, ptxir.Extern:
			linkage = linkageGlobal
		default:
		}
		r.addSymbol(it, Symbol{Name: s.Name, Kind: string(s.Kind), Linkage: linkage, Defined: s.Defined, size: int64(s.TextSize())}, params)
		if !s.Defined && used[s.Name] && !ptxir.DriverSupplies(s.Name) {
			it.Unresolved = append(it.Unresolved, s.Name)
		}
	}
	return nil
}

func (r *Reader) describeCubin(it *Item, code []byte) error {
	m, err := fatbin.ParseCubin(code)
	if err != nil {
		return err
	}
	it.Archs, it.Relocatable = []string{m.Arch}, m.Relocatable
	if m.Toolkit.Major != 0 {
		it.CUDAVersion = m.Toolkit.String()
		it.Producer = "CUDA " + it.CUDAVersion
	}
	for _, s := range m.Symbols {
		var params []string
		for _, p := range s.Params {
			params = append(params, fmt.Sprintf("%d bytes", p.Size))
		}
		linkage := [...]string{fatbin.Local: linkageLocal, fatbin.Global: linkageGlobal, fatbin.Weak: linkageWeak}[s.Binding]
		r.addSymbol(it, Symbol{Name: s.Name, Kind: s.Kind.String(), Linkage: linkage, Defined: s.Defined, size: int64(min(s.Size, uint64(len(code))))}, params)
		if !s.Defined && s.Binding == fatbin.Global && !ptxir.DriverSupplies(s.Name) {
			it.Unresolved = append(it.Unresolved, s.Name)
		}
	}
	return nil
}

func (r *Reader) describeELF(it *Item, data []byte) error {
	f, err := object.ParseELF(data)
	if err != nil {
		return err
	}
	switch f.Machine {
	case object.MachineAMD64:
		it.Target = "ELF x86-64"
	case object.MachineARM64:
		it.Target = "ELF AArch64"
	default:
		it.Target = fmt.Sprint("ELF machine ", f.Machine)
	}
	// Each compiler that had a hand in the object names itself here.
	if comment, ok := f.Section(".comment"); ok {
		it.Producer, _, _ = strings.Cut(strings.TrimLeft(string(comment[:min(len(comment), 200)]), "\x00"), "\x00")
	}
	if !r.Symbols {
		return nil
	}
	symbols, err := f.Symbols()
	for _, s := range symbols {
		const symbolFile, symbolThreadLocal = 4, 6
		if len(s.Name) == 0 || s.Type == object.SymbolSection || s.Type == symbolFile {
			continue
		}
		symbol := Symbol{Name: string(s.Name), Kind: kindOther, Linkage: linkageGlobal, Defined: s.Section != object.Undefined}
		switch s.Type {
		case object.SymbolFunc:
			symbol.Kind = kindFunction
		case object.SymbolObject, symbolThreadLocal:
			symbol.Kind = kindVariable
		}
		switch {
		case s.Bind == object.BindLocal:
			symbol.Linkage = linkageLocal
		case s.Bind == object.BindWeak:
			symbol.Linkage = linkageWeak
		case s.Section == object.Common:
			symbol.Linkage = linkageCommon
		}
		r.addSymbol(it, symbol, nil)
	}
	return err
}
