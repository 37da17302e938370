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

// CubinRegisters returns how many registers each function of a cubin uses, or nothing if the cubin is damaged.
func CubinRegisters(data []byte) map[string]int {
	const registerCount = 0x2f // a symbol, and a count
	f, err := ParseELF(data)
	if err != nil {
		return nil
	}
	symbols, _ := f.Symbols()
	info, _ := f.Section(".nv.info")
	counts := map[string]int{}
	for attribute, value := range CubinAttributes(info) {
		if attribute == registerCount && len(value) == 8 && int64(binary.LittleEndian.Uint32(value)) < int64(len(symbols)) {
			counts[string(symbols[binary.LittleEndian.Uint32(value)].Name)] = int(binary.LittleEndian.Uint32(value[4:]))
		}
	}
	return counts
}
