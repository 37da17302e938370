package object

import (
	"errors"
	"iter"
	"math"
)

// Symbol bindings and types.
const (
	BindLocal  = 0
	BindGlobal = 1
	BindWeak   = 2

	SymbolObject  = 1
	SymbolFunc    = 2
	SymbolSection = 3
)

// The values of Symbol.Section that name no section.
const (
	Undefined = 0
	Absolute  = -1
	Common    = -2
)

// A Symbol is one entry of an ELF symbol table.
type Symbol struct {
	Name              []byte
	Bind, Type, Other uint8
	Section           int
	Value, Size       uint64
}

// SymbolSections returns the static symbol table, and the table of section
// numbers that goes with it in a file of very many sections. Either may be zero.
func (f *ELF) SymbolSections() (table, extended Section) {
	for s := range f.Sections() {
		switch s.Type {
		case SectionSymtab:
			table = s
		case sectionSymtabIndex:
			extended = s
		}
	}
	return table, extended
}

// Symbols returns the static symbol table, with the null symbol first so that
// relocations index it directly. It is empty for a stripped file.
func (f *ELF) Symbols() ([]Symbol, error) {
	table, extended := f.SymbolSections()
	names := f.SectionAt(int(table.Link)).Data
	size := 8 + 2*f.wordSize()
	symbols := make([]Symbol, len(table.Data)/size)
	// Names may share their tails, but not to the point of quadratic work.
	budget := 16*len(f.data) + 1<<20
	for i := range symbols {
		s := f.symbol(table.Data[i*size:], names)
		if s.Section == extendedIndex && 4*i+4 <= len(extended.Data) {
			s.Section = int(f.u32(extended.Data[4*i:]))
		}
		if budget -= len(s.Name); budget < 0 {
			return nil, errors.New("damaged ELF file: the names of its symbols overlap")
		}
		symbols[i] = s
	}
	return symbols, nil
}

func (f *ELF) symbol(entry, names []byte) Symbol {
	info, value := entry[12:], entry[4:]
	if f.wide {
		info, value = entry[4:], entry[8:]
	}
	s := Symbol{
		Name: stringAt(names, f.u32(entry), math.MaxInt), Bind: info[0] >> 4, Type: info[0] & 15, Other: info[1],
		Section: int(f.u16(info[2:])), Value: f.word(value), Size: f.word(value[f.wordSize():]),
	}
	switch s.Section {
	case 0xfff1:
		s.Section = Absolute
	case 0xfff2:
		s.Section = Common
	}
	return s
}

// A Relocation is a use of a symbol at an offset in a section.
type Relocation struct {
	Offset uint64
	Symbol int // an index into Symbols; a damaged file's may be out of range
}

// Relocations yields the entries of s if it is a relocation section. They
// apply to the section that s.Info gives.
func (f *ELF) Relocations(s Section) iter.Seq[Relocation] {
	return func(yield func(Relocation) bool) {
		w := f.wordSize()
		size, shift := 2*w, 8
		if f.wide {
			shift = 32
		}
		if s.Type == SectionRela {
			size += w
		} else if s.Type != SectionRel {
			return
		}
		for b := s.Data; len(b) >= size; b = b[size:] {
			if !yield(Relocation{Offset: f.word(b), Symbol: int(f.word(b[w:]) >> shift)}) {
				return
			}
		}
	}
}
