package dwarf

import (
	"encoding/binary"
	"errors"
)

// The attributes that number a line.
const (
	attrDeclLine = 0x3b
	attrCallLine = 0x59
)

// isWideLine reports whether a field holds a line's number, and has room for any other.
func (f field) isWideLine() bool {
	return (f.attribute == attrDeclLine || f.attribute == attrCallLine) && f.form == formData4
}

// ChangeLines replaces, in order, each line's number that has four bytes.
func (in *Info) ChangeLines(change func(line uint32) uint32) {
	data := in.info.data
	for i := range in.units {
		u := &in.units[i]
		for _, e := range u.entries {
			if e.abbreviation == nil || !e.hasWideLine {
				continue
			}
			at := e.values
			for _, f := range e.fields {
				if f.isWideLine() {
					binary.LittleEndian.PutUint32(data[at:], change(binary.LittleEndian.Uint32(data[at:])))
				}
				at += u.sizeOf(f.form, data[at:u.end])
			}
		}
	}
}

// RestoreLines gives those fields their values, in the bytes of .debug_info that an assembler has made.
func RestoreLines(info, abbrev []byte, lines []uint32) error {
	in := &Info{info: section{data: info}}
	if err := in.readUnits(abbrev); err != nil {
		return err
	}
	found := 0
	in.ChangeLines(func(uint32) (line uint32) {
		if found++; found <= len(lines) {
			line = lines[found-1]
		}
		return line
	})
	if found != len(lines) {
		return errors.New("the assembler has changed the entries of its DWARF")
	}
	return nil
}
