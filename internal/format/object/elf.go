package object

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// The ELF constants that this project needs.
const (
	TypeRelocatable = 1
	TypeExecutable  = 2
	TypeShared      = 3

	MachineAMD64 = 62
	MachineARM64 = 183
	MachineCUDA  = 190

	SectionProgBits = 1
	SectionSymtab   = 2
	SectionStrtab   = 3
	SectionRela     = 4
	SectionNote     = 7
	SectionNoBits   = 8
	SectionRel      = 9

	sectionSymtabIndex = 18
	extendedIndex      = 0xffff
	elfMagic           = "\x7fELF"
)

// An ELF is a view of an ELF file of either class and byte order. It reads the
// file in place, and only the parts that are asked for.
//
// A device link searches every host object that it is given, and debug/elf copies
// what it reads. Finding a section in each of libstdc++.a's 186 members takes it
// 2.8 ms, against 1.2 ms here.
type ELF struct {
	Type       uint16
	Machine    uint16
	Version    uint32
	Flags      uint32
	OSABI      uint8
	ABIVersion uint8

	data      []byte
	wide, big bool
	headers   []byte
	entrySize int
	names     []byte
}

// A Section is one section of an ELF file.
type Section struct {
	Index      int
	Name       []byte
	Type       uint32
	Flags      uint64
	Link, Info uint32
	Size       uint64
	Alignment  uint64
	// Data is a part of the file. It is nil for a section that takes no room there.
	Data []byte
}

// ParseELF checks the file header and the section headers, after which no
// method can reach outside data.
func ParseELF(data []byte) (*ELF, error) {
	f, err := parseELFHeader(data)
	if err != nil {
		return nil, err
	}
	if err := f.findSections(); err != nil {
		return nil, fmt.Errorf("damaged ELF file: %w", err)
	}
	return f, nil
}

func parseELFHeader(data []byte) (*ELF, error) {
	if !hasPrefix(data, elfMagic) {
		return nil, errors.New("not an ELF file")
	}
	if len(data) < 52 || data[4] == 2 && len(data) < 64 {
		return nil, errors.New("damaged ELF file: it ends inside its header")
	}
	if data[4] != 1 && data[4] != 2 || data[5] != 1 && data[5] != 2 {
		return nil, fmt.Errorf("damaged ELF file: class %d, byte order %d", data[4], data[5])
	}
	f := &ELF{data: data, wide: data[4] == 2, big: data[5] == 2, OSABI: data[7], ABIVersion: data[8]}
	f.Type, f.Machine = f.u16(data[16:]), f.u16(data[18:])
	f.Version, f.Flags = f.u32(data[20:]), f.u32(data[24+3*f.wordSize():])
	return f, nil
}

func (f *ELF) findSections() error {
	w := f.wordSize()
	offset, tail := f.word(f.data[24+2*w:]), f.data[34+3*w:]
	if offset == 0 {
		return nil
	}
	f.entrySize = int(f.u16(tail))
	count, nameIndex := uint64(f.u16(tail[2:])), uint64(f.u16(tail[4:]))
	first, ok := slice(f.data, offset, uint64(f.entrySize))
	if !ok || f.entrySize < 16+6*w {
		return fmt.Errorf("its section headers, at offset %d, are not within its %d bytes", offset, len(f.data))
	}
	// Numbers too large for the file header are kept in section 0.
	if count == 0 {
		count = f.word(first[8+3*w:])
	}
	if nameIndex == extendedIndex {
		nameIndex = uint64(f.u32(first[8+4*w:]))
	}
	if count > (uint64(len(f.data))-offset)/uint64(f.entrySize) {
		return fmt.Errorf("its %d section headers, at offset %d, are not within its %d bytes", count, offset, len(f.data))
	}
	f.headers = f.data[offset:][:int(count)*f.entrySize]
	total := 0
	for i := range int(count) {
		s, ok := f.section(i)
		if !ok {
			return fmt.Errorf("section %d is not within its %d bytes", i, len(f.data))
		}
		// Cubins give some data two names, but sections that all cover the
		// whole file would make a walk of them quadratic.
		if total += len(s.Data); total > 8*len(f.data) {
			return errors.New("its sections overlap")
		}
	}
	f.names = f.SectionAt(int(nameIndex)).Data
	return nil
}

// HasProgramHeaders reports whether the file holds all the program headers that it claims, which may be none.
func (f *ELF) HasProgramHeaders() bool {
	w := f.wordSize()
	sizes := f.data[30+3*w:]
	_, ok := slice(f.data, f.word(f.data[24+w:]), uint64(f.u16(sizes))*uint64(f.u16(sizes[2:])))
	return ok
}

// NumSections returns the number of sections, the null one included.
func (f *ELF) NumSections() int { return len(f.headers) / max(f.entrySize, 1) }

// SectionAt returns section i, or the zero Section if there is none.
func (f *ELF) SectionAt(i int) Section {
	if i <= 0 || i >= f.NumSections() {
		return Section{}
	}
	s, _ := f.section(i)
	return s
}

// Sections yields the sections in order, without the null one.
func (f *ELF) Sections() iter.Seq[Section] {
	return func(yield func(Section) bool) {
		for i := 1; i < f.NumSections(); i++ {
			if !yield(f.SectionAt(i)) {
				return
			}
		}
	}
}

// Section returns the data of the first section of that name.
func (f *ELF) Section(name string) (data []byte, ok bool) {
	for s := range f.Sections() {
		if string(s.Name) == name {
			return s.Data, true
		}
	}
	return nil, false
}

// Replace returns the file with other data for some sections, by their indexes, which it adds at the end. It
// changes f's own bytes, and is for a relocatable file of 64 bits whose low byte comes first.
func (f *ELF) Replace(sections map[int][]byte) []byte {
	const offsetField, sizeField = 24, 32
	var added []byte
	for _, i := range slices.Sorted(maps.Keys(sections)) {
		added = append(added, make([]byte, -(len(f.data)+len(added))&7)...)
		binary.LittleEndian.PutUint64(f.headers[i*f.entrySize+offsetField:], uint64(len(f.data)+len(added)))
		binary.LittleEndian.PutUint64(f.headers[i*f.entrySize+sizeField:], uint64(len(sections[i])))
		added = append(added, sections[i]...)
	}
	return append(f.data, added...)
}

func (f *ELF) section(i int) (s Section, ok bool) {
	h, w := f.headers[i*f.entrySize:], f.wordSize()
	s = Section{
		Index: i, Name: stringAt(f.names, f.u32(h), maxSectionName), Type: f.u32(h[4:]), Flags: f.word(h[8:]),
		Size: f.word(h[8+3*w:]), Link: f.u32(h[8+4*w:]), Info: f.u32(h[12+4*w:]), Alignment: f.word(h[16+4*w:]),
	}
	if s.Type == 0 || s.Type == SectionNoBits {
		return s, true
	}
	s.Data, ok = slice(f.data, f.word(h[8+2*w:]), s.Size)
	// Cubins have section types of their own that take no room in the file.
	return s, ok || f.Machine == MachineCUDA && s.Type >= 0x70000000
}

// Section names are cut at this length, so that many sections that share one
// endless name cannot make a walk quadratic. None is looked up by a longer name.
const maxSectionName = 256

func stringAt(table []byte, offset uint32, limit int) []byte {
	if uint64(offset) >= uint64(len(table)) {
		return nil
	}
	s := table[offset:]
	s = s[:min(len(s), limit)]
	if end := bytes.IndexByte(s, 0); end >= 0 {
		s = s[:end]
	}
	return s[:len(s):len(s)]
}

func slice(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}

func (f *ELF) wordSize() int {
	if f.wide {
		return 8
	}
	return 4
}

func (f *ELF) u16(b []byte) uint16 {
	if f.big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (f *ELF) u32(b []byte) uint32 {
	if f.big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// word reads an address, offset or size, whose width depends on the class.
func (f *ELF) word(b []byte) uint64 {
	switch {
	case !f.wide:
		return uint64(f.u32(b))
	case f.big:
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}
