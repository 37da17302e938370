package assemble

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// An edit moves every line below it. So that the cache still has that code, ptxas is given
// stand-ins for the lines of a unit, and its cubin gets the real ones here.

// stampOf returns what ptxas would record of a source file, by which a profiler tells that it has changed.
func stampOf(path string) dwarf.Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return dwarf.Stamp{}
	}
	return dwarf.Stamp{Time: uint64(info.ModTime().Unix()), Size: uint64(info.Size())}
}

// withLines returns a unit's cubin as ptxas would have made it from the real lines.
func withLines(cubin []byte, hidden ptxir.HiddenLines) ([]byte, error) {
	out := bytes.Clone(cubin) // which the cache may yet be writing
	f, err := object.ParseELF(out)
	if err != nil {
		return nil, err
	}
	rewrite := dwarf.ProgramRewrite{
		Line: func(line int64) int64 {
			if line < 1 || line > int64(len(hidden.Located)) {
				return line
			}
			return int64(hidden.Located[line-1])
		},
		Stamp: func(path string, old dwarf.Stamp) dwarf.Stamp {
			if old != (dwarf.Stamp{Time: ptxir.HiddenTime}) {
				return old
			}
			return stampOf(path)
		},
	}
	tables := map[int][]byte{}
	// From sm_100 there is a second copy of the code and its tables, from which nvlink makes the first again.
	for _, prefix := range [...]string{"", ".nv.merc"} {
		if info, ok := f.Section(prefix + ".debug_info"); ok && len(hidden.Described) > 0 {
			abbrev, _ := f.Section(prefix + ".debug_abbrev")
			if err := dwarf.RestoreLines(info, abbrev, hidden.Described); err != nil {
				return nil, err
			}
		}
		for s := range f.Sections() {
			if string(s.Name) == prefix+".debug_line" && len(s.Data) > 0 {
				if tables[s.Index], err = rewriteTable(f, s, prefix, rewrite); err != nil {
					return nil, err
				}
			}
		}
	}
	return f.Replace(tables), nil
}

// rewriteTable returns a table of lines with its changes, and moves its relocations to suit.
func rewriteTable(f *object.ELF, s object.Section, prefix string, rewrite dwarf.ProgramRewrite) ([]byte, error) {
	table, moved, err := dwarf.RewriteProgram(s.Data, rewrite)
	if err != nil {
		return nil, err
	}
	for name, size := range map[string]int{".rel": 16, ".rela": 24} {
		relocations, _ := f.Section(prefix + name + ".debug_line")
		for ; len(relocations) >= size; relocations = relocations[size:] {
			offset, known := moved[binary.LittleEndian.Uint64(relocations)]
			if !known {
				return nil, errors.New("its table of lines has a relocation in an unknown place")
			}
			binary.LittleEndian.PutUint64(relocations, offset)
		}
	}
	return table, nil
}
