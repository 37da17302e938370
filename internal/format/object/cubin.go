package object

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// CubinAttributes yields the records of a .nv.info or .nv.compat section. Each is a
// format byte, an attribute byte and two bytes that are the value or, in
// format 4, its size.
func CubinAttributes(data []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for rest := data; len(rest) >= 4; {
			value, size := rest[2:4], 4
			if rest[0] == 4 {
				var ok bool
				if value, ok = slice(rest, 4, uint64(binary.LittleEndian.Uint16(value))); !ok {
					return
				}
				size += len(value)
			}
			if !yield(rest[1], value) {
				return
			}
			rest = rest[size:]
		}
	}
}

// CubinSymbolEntries yields each name in a cubin's symbol tables with its 24 bytes there, which may be changed in place.
// From sm_100 a cubin holds its code in a second form too, which has a table of its own.
func (f *ELF) CubinSymbolEntries() iter.Seq2[[]byte, []byte] {
	const entrySize = 24
	return func(yield func(name, entry []byte) bool) {
		for s := range f.Sections() {
			if s.Type != SectionSymtab && string(s.Name) != ".nv.merc.symtab" {
				continue
			}
			names := f.SectionAt(int(s.Link)).Data
			for entries := s.Data; len(entries) >= entrySize; entries = entries[entrySize:] {
				name, _, _ := bytes.Cut(names[min(uint64(binary.LittleEndian.Uint32(entries)), uint64(len(names))):], []byte{0})
				if !yield(name, entries[:entrySize]) {
					return
				}
			}
		}
	}
}
