package hostobj

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

const (
	flagWrite    = 0x1
	flagAlloc    = 0x2
	flagExecute  = 0x4
	flagInfoLink = 0x40

	sectionInitArray = 14

	visibilityProtected = 3

	fileHeaderSize    = 64
	sectionHeaderSize = 64
	symbolSize        = 24
	relaSize          = 24
)

// A builder makes a relocatable ELF object, 64-bit and little-endian.
type builder struct {
	machine  uint16
	absolute uint32
	sections []*section
	globals  []*symbol
	byName   map[string]*symbol
	defined  []string
}

type section struct {
	name             string
	kind             uint32
	flags, alignment uint64
	data             []byte
	link, info       uint32
	entrySize        uint64
	start            symbol
	fixups           []fixup
	absolute         uint32
}

type symbol struct {
	name        string
	section     int // 0 if undefined
	value, size uint64
	visibility  uint8
	index       int // in the symbol table, once it is laid out
}

// An address is a place that the host linker will know.
type address struct {
	symbol *symbol
	addend int64
}

type fixup struct {
	offset uint64
	kind   uint32
	to     address
}

// A relocation is a routine's use of a name.
type relocation struct {
	offset uint64
	kind   uint32
	name   string
	addend int64
}

func newBuilder(machine uint16, absolute uint32) *builder {
	return &builder{machine: machine, absolute: absolute, byName: map[string]*symbol{}}
}

func (b *builder) section(name string, kind uint32, flags, alignment uint64) *section {
	n := len(b.sections) + 1
	s := &section{name: name, kind: kind, flags: flags, alignment: alignment, start: symbol{section: n, index: n}, absolute: b.absolute}
	b.sections = append(b.sections, s)
	return s
}

func (b *builder) external(name string, addend int64) address {
	s := b.byName[name]
	if s == nil {
		s = &symbol{name: name}
		b.byName[name], b.globals = s, append(b.globals, s)
	}
	return address{s, addend}
}

// define makes a function that no other shared library can take the place of. One object may be
// device-linked into two, and each copy of it must register with its own link.
func (b *builder) define(name string, at address, size int) {
	s := b.external(name, 0).symbol
	s.section, s.value, s.size = at.symbol.section, uint64(at.addend), uint64(size)
	s.visibility = visibilityProtected
	b.defined = append(b.defined, name)
}

// code appends r to s. The names that local lacks are left to the host linker.
func (b *builder) code(s *section, r routine, local map[string]address) {
	for _, rel := range r.relocations {
		to, ok := local[rel.name]
		if !ok {
			to = b.external(rel.name, 0)
		}
		to.addend += rel.addend
		s.fixups = append(s.fixups, fixup{uint64(len(s.data)) + rel.offset, rel.kind, to})
	}
	s.data = append(s.data, r.bytes...)
}

func (s *section) at(offset int) address { return address{&s.start, int64(offset)} }

func (s *section) word(w uint64) { s.data = binary.LittleEndian.AppendUint64(s.data, w) }

func (s *section) pointer(targets ...address) {
	for _, to := range targets {
		s.fixups = append(s.fixups, fixup{uint64(len(s.data)), s.absolute, to})
		s.word(0)
	}
}

func (s *section) appendString(text string) uint32 {
	offset := len(s.data)
	s.data = append(append(s.data, text...), 0)
	return uint32(offset)
}

func (s *section) appendSymbol(name uint32, bind, kind uint8, sym *symbol) {
	s.word(uint64(name) | uint64(bind<<4|kind)<<32 | uint64(sym.visibility)<<40 | uint64(sym.section)<<48)
	s.word(sym.value)
	s.word(sym.size)
}

// bytes adds the tables that describe the sections so far, and lays out the file.
func (b *builder) bytes() []byte {
	own := b.sections
	strings := b.section(".strtab", object.SectionStrtab, 0, 1)
	strings.appendString("")
	symbols := b.section(".symtab", object.SectionSymtab, 0, 8)
	symbols.link, symbols.info, symbols.entrySize = uint32(strings.start.section), uint32(1+len(own)), symbolSize
	symbols.appendSymbol(0, 0, 0, &symbol{})
	for _, s := range own {
		symbols.appendSymbol(0, object.BindLocal, object.SymbolSection, &s.start)
	}
	for i, g := range b.globals {
		g.index = 1 + len(own) + i
		var kind uint8
		if g.section != 0 {
			kind = object.SymbolFunc
		}
		symbols.appendSymbol(strings.appendString(g.name), object.BindGlobal, kind, g)
	}
	for _, s := range own {
		if len(s.fixups) > 0 {
			b.addRelocations(s, symbols)
		}
	}
	return b.layOut(strings)
}

func (b *builder) addRelocations(s, symbols *section) {
	rela := b.section(".rela"+s.name, object.SectionRela, flagInfoLink, 8)
	rela.link, rela.info, rela.entrySize = uint32(symbols.start.section), uint32(s.start.section), relaSize
	for _, f := range s.fixups {
		rela.word(f.offset)
		rela.word(uint64(f.to.symbol.index)<<32 | uint64(f.kind))
		rela.word(uint64(f.to.addend))
	}
}

// layOut writes the file header, the section headers and then the sections,
// whose names go in strings.
func (b *builder) layOut(strings *section) []byte {
	names := make([]uint32, len(b.sections))
	size := 0
	for i, s := range b.sections {
		names[i] = strings.appendString(s.name)
		size += len(s.data) + len(s.name) + 32
	}
	count := 1 + len(b.sections)
	offset := fileHeaderSize + count*sectionHeaderSize
	out := section{data: append(make([]byte, 0, offset+size), "\x7fELF\x02\x01\x01\x00"...)}
	out.word(0)
	out.word(object.TypeRelocatable | uint64(b.machine)<<16 | 1<<32)
	out.word(0) // entry point
	out.word(0) // program headers
	out.word(fileHeaderSize)
	out.word(fileHeaderSize << 32)
	out.word(sectionHeaderSize<<16 | uint64(count)<<32 | uint64(strings.start.section)<<48)
	out.data = append(out.data, make([]byte, sectionHeaderSize)...)
	for i, s := range b.sections {
		out.word(uint64(names[i]) | uint64(s.kind)<<32)
		out.word(s.flags)
		out.word(0) // address
		out.word(uint64(offset))
		out.word(uint64(len(s.data)))
		out.word(uint64(s.link) | uint64(s.info)<<32)
		out.word(s.alignment)
		out.word(s.entrySize)
		offset += len(s.data) + -len(s.data)&15
	}
	for _, s := range b.sections {
		out.data = pad(append(out.data, s.data...))
	}
	return out.data
}

func pad(data []byte) []byte { return append(data, make([]byte, -len(data)&15)...) }

// parseForEditing takes only the kind of object that this package writes.
func parseForEditing(data []byte) (*object.ELF, error) {
	f, err := object.ParseELF(data)
	if err == nil && (data[4] != 2 || data[5] != 1) {
		return nil, errors.New("it is not a 64-bit little-endian object")
	}
	return f, err
}

// Require returns a copy of a relocatable object with one more undefined
// symbol, which makes a host linker fetch its definition from an archive.
// Longer copies of the symbol tables go at the end, and nothing else moves.
func Require(data []byte, name string) ([]byte, error) {
	f, err := parseForEditing(data)
	if err != nil {
		return nil, err
	}
	symbols, extended := f.SymbolSections()
	strings := f.SectionAt(int(symbols.Link))
	if strings.Type != object.SectionStrtab {
		return nil, errors.New("it has no symbol table")
	}
	out := slices.Clone(data)
	lengthen := func(s object.Section, tail []byte) {
		out = pad(out)
		header := out[binary.LittleEndian.Uint64(data[40:])+uint64(s.Index)*uint64(binary.LittleEndian.Uint16(data[58:])):]
		binary.LittleEndian.PutUint64(header[24:], uint64(len(out)))
		binary.LittleEndian.PutUint64(header[32:], uint64(len(s.Data)+len(tail)))
		out = append(append(out, s.Data...), tail...)
	}
	var entry section
	entry.appendSymbol(uint32(len(strings.Data)), object.BindGlobal, 0, &symbol{})
	lengthen(symbols, entry.data)
	lengthen(strings, []byte(name+"\x00"))
	if extended.Index != 0 {
		lengthen(extended, make([]byte, 4))
	}
	return out, nil
}
