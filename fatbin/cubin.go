package fatbin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// A Module describes a cubin.
type Module struct {
	Arch string // sm_90 or sm_90a; a cubin does not record the f of sm_100f
	// VirtualSM is that of the PTX which it was assembled from, such as 80 for compute_80, or 0.
	VirtualSM int
	// Toolkit is the CUDA release whose ptxas or nvlink made the cubin.
	Toolkit Version
	// Relocatable reports that nvlink can take it. Otherwise it is ready to load.
	Relocatable bool
	// Symbols are the kernels, functions and variables, in the cubin's order.
	Symbols []Symbol
}

// SymbolKind is what a symbol names.
type SymbolKind int

// The kinds of symbol.
const (
	Function SymbolKind = iota
	Kernel
	Variable
)

func (k SymbolKind) String() string {
	switch k {
	case Kernel:
		return "kernel"
	case Variable:
		return "variable"
	case Function:
	}
	return "function"
}

// Binding is how a symbol takes part in a link.
type Binding int

// The bindings.
const (
	Local  Binding = iota // private to the cubin
	Global                // may be defined once
	Weak                  // gives way to a global; need not be defined
)

// A Symbol is a kernel, function or variable that a cubin defines or uses.
type Symbol struct {
	Name    string
	Kind    SymbolKind
	Binding Binding
	Defined bool
	Size    uint64 // of the code or data
	// Space is a variable's state space, where the cubin records one: "global",
	// "shared", "local" or "const". Dynamic shared memory, which nothing ever
	// defines, is presented as local and defined.
	Space string
	// Params are a kernel's parameters.
	Params []Param
	// Refs are the symbols that a relocatable cubin's definition calls or takes
	// the address of, as sorted indexes into Module.Symbols.
	Refs []int
}

// A Param is the place of a kernel's parameter in its parameter block.
type Param struct{ Offset, Size int }

// What NVIDIA adds to an ELF symbol.
const (
	symbolTexture = 10 // the first of its types: texture, surface, sampler, variable
	symbolData    = 13
	otherKernel   = 0x10
	spaceShift    = 5
)

// ParseCubin describes a cubin. Each function has a section of its own, and the
// relocations of that section say what it refers to.
func ParseCubin(data []byte) (*Module, error) {
	f, err := object.ParseELF(data)
	if err != nil {
		return nil, err
	}
	if f.Machine != object.MachineCUDA {
		return nil, errors.New("not a cubin: the ELF file is for another machine")
	}
	table, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	if err := checkLayout(f, table); err != nil {
		return nil, fmt.Errorf("damaged cubin: %w", err)
	}
	r := cubinReader{file: f, table: table, index: make([]int, len(table)), bySection: make([][]int, f.NumSections())}
	r.readSymbols()
	for s := range f.Sections() {
		r.readRefs(s)
		r.readParams(s)
	}
	for i := range r.symbols {
		slices.Sort(r.symbols[i].Refs)
		r.symbols[i].Refs = slices.Compact(r.symbols[i].Refs)
	}
	return &Module{Arch: cubinArch(f), VirtualSM: cubinVirtualSM(f), Toolkit: cubinToolkit(f), Relocatable: f.Type == object.TypeRelocatable, Symbols: r.symbols}, nil
}

// maxAlignment is far above what any compiler asks for.
const maxAlignment = 1 << 20

// checkLayout refuses numbers from which nvlink would make endless padding.
func checkLayout(f *object.ELF, table []object.Symbol) error {
	for s := range f.Sections() {
		if s.Alignment > maxAlignment || s.Alignment&(s.Alignment-1) != 0 {
			return fmt.Errorf("section %d has an alignment of %d", s.Index, s.Alignment)
		}
	}
	for i, s := range table {
		// A value is an offset in the section or, for a variable that is yet to be placed, its alignment.
		if s.Section != object.Absolute && s.Value > max(maxAlignment, f.SectionAt(s.Section).Size) && f.Type == object.TypeRelocatable {
			return fmt.Errorf("symbol %d has an offset or alignment of %d", i, s.Value)
		}
	}
	return nil
}

type cubinReader struct {
	file      *object.ELF
	table     []object.Symbol
	symbols   []Symbol
	index     []int   // from table to symbols; -1 for an entry that is left out
	bySection [][]int // the entries of table that each section defines, by address
}

func (r *cubinReader) readSymbols() {
	for i, entry := range r.table {
		s, ok := cubinSymbol(entry)
		if !ok {
			r.index[i] = -1
			continue
		}
		r.index[i] = len(r.symbols)
		r.symbols = append(r.symbols, s)
		if entry.Section > 0 && entry.Section < len(r.bySection) {
			r.bySection[entry.Section] = append(r.bySection[entry.Section], i)
		}
	}
	for _, defined := range r.bySection {
		slices.SortStableFunc(defined, func(a, b int) int { return cmp.Compare(r.table[a].Value, r.table[b].Value) })
	}
}

func cubinSymbol(entry object.Symbol) (Symbol, bool) {
	s := Symbol{Defined: entry.Section != object.Undefined, Size: entry.Size}
	switch {
	case len(entry.Name) == 0 || isLinkerSymbol(entry):
		return s, false
	case entry.Type == object.SymbolFunc && entry.Other&otherKernel != 0:
		s.Kind = Kernel
	case entry.Type == object.SymbolFunc:
		s.Kind = Function
	case entry.Type == object.SymbolObject, entry.Type >= symbolTexture && entry.Type <= symbolData:
		s.Kind = Variable
		s.Space = [8]string{1: "global", 2: "shared", 3: "local", 4: "const"}[entry.Other>>spaceShift]
	default:
		return s, false
	}
	s.Name = string(entry.Name)
	switch {
	case s.Space == "shared" && !s.Defined && s.Size == 0:
		s.Defined = true
	case entry.Bind == object.BindWeak, entry.Section == object.Common:
		s.Binding = Weak
	case entry.Bind == object.BindGlobal:
		s.Binding = Global
	}
	return s, true
}

// isLinkerSymbol reports a name that ptxas adds for nvlink and the driver to fill in.
func isLinkerSymbol(entry object.Symbol) bool {
	switch string(entry.Name[:min(len(entry.Name), 5)]) {
	case "__UFT", "__UDT":
		return entry.Bind == object.BindWeak
	}
	// Before sm_90, each kernel's parameter block has a symbol.
	return entry.Name[0] == '.' || entry.Bind == object.BindLocal && string(entry.Name) == "_param"
}

// readRefs credits each relocation in s to the definition that it lies in.
func (r *cubinReader) readRefs(s object.Section) {
	if uint64(s.Info) >= uint64(len(r.bySection)) {
		return
	}
	defined := r.bySection[s.Info]
	for rel := range r.file.Relocations(s) {
		after := sort.Search(len(defined), func(i int) bool { return r.table[defined[i]].Value > rel.Offset })
		if after == 0 || rel.Symbol >= len(r.index) {
			continue
		}
		// A function refers to itself for the return address of each call.
		if from, to := r.index[defined[after-1]], r.index[rel.Symbol]; to >= 0 && to != from {
			r.symbols[from].Refs = append(r.symbols[from].Refs, to)
		}
	}
}

// readParams reads s if it holds the attributes of a kernel.
func (r *cubinReader) readParams(s object.Section) {
	if s.Type != sectionInfo || uint64(s.Info) >= uint64(len(r.bySection)) || len(r.bySection[s.Info]) == 0 {
		return
	}
	if first := &r.symbols[r.index[r.bySection[s.Info][0]]]; first.Kind == Kernel {
		first.Params = kernelParams(s.Data)
	}
}
