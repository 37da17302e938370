// Package dwarf merges the debug information of PTX modules, which is DWARF spelt out
// as numbers and labels.
//
// Setting the sections end to end would not do. An entry names its source file by a
// number in the module's table, often in one byte, and others by their offsets. So each
// entry is written anew, with one table of abbreviations for all.
//
// debug/dwarf cannot write, and takes no labels for addresses.
package dwarf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// The sections that are merged.
const (
	abbrevName = ".debug_abbrev"
	infoName   = ".debug_info"
	locName    = ".debug_loc"
	rangesName = ".debug_ranges"
)

// A Section is the text between the braces of a .section directive.
type Section struct{ Name, Text string }

// Info is the DWARF of one module.
type Info struct {
	info, loc, ranges section
	units             []unit
	entries           []entry         // in order
	abbreviations     []*abbreviation // those in use
	nameTable         *NameTable      // nil unless it is abridged
	crossUnits        bool            // some entry may cite one in another unit
}

// A unit is a header and a tree of entries.
type unit struct {
	start, end int // in info
	version    uint16
	entries    []entry
}

// An entry is a node of that tree or, with no abbreviation, the end of a node's children.
type entry struct {
	*abbreviation
	start, values int // in info
}

// An abbreviation says what an entry is, and how its values are stored.
type abbreviation struct {
	tag         uint64
	children    byte
	fields      []field
	hasWideLine bool
	index       int  // in Info.abbreviations, or -1
	spansAll    bool // it may be the root of several units, and so is written without the first's addresses and folder
}

type field struct{ attribute, form uint64 }

// The attributes that bound some code, name its language and its compiler's folder, and number a source file.
const (
	attrLowPC    = 0x11
	attrHighPC   = 0x12
	attrLanguage = 0x13
	attrCompDir  = 0x1b
	attrDeclFile = 0x3a
	attrCallFile = 0x58
)

// The forms of a value, up to DWARF 4.
const (
	formAddr        = 0x01
	formBlock2      = 0x03
	formBlock4      = 0x04
	formData2       = 0x05
	formData4       = 0x06
	formData8       = 0x07
	formString      = 0x08
	formBlock       = 0x09
	formBlock1      = 0x0a
	formData1       = 0x0b
	formFlag        = 0x0c
	formSigned      = 0x0d
	formStrp        = 0x0e
	formUnsigned    = 0x0f
	formRefAddr     = 0x10
	formRef4        = 0x13
	formSecOffset   = 0x17
	formExpression  = 0x18
	formFlagPresent = 0x19
)

// A unit's header is its length, its version, the offset of its abbreviations and the size of an address.
const (
	headerSize  = 11
	addressSize = 8
)

var errDamaged = errors.New("its DWARF is damaged")

// Read reads a module's sections. It passes over .debug_str, whose labels are like
// any other names, and over the indexes, which a debugger can do without.
func Read(sections []Section) (*Info, error) {
	in := &Info{}
	var abbrev section
	into := map[string]*section{abbrevName: &abbrev, infoName: &in.info, locName: &in.loc, rangesName: &in.ranges}
	texts := map[string]string{}
	for _, s := range sections {
		if s.Name == ".debug_line" {
			return nil, errors.New("it has a table of lines of its own")
		}
		texts[s.Name] += s.Text
	}
	for name, s := range into {
		var err error
		if *s, err = readSection(texts[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, s := range into {
		s.placeLabels(into)
	}
	if err := in.readUnits(abbrev.data); err != nil {
		return nil, err
	}
	if text, abridged := texts[NameTableSection]; abridged {
		var err error
		if in.nameTable, err = readNameTable(text); err != nil {
			return nil, err
		}
	}
	in.widenRoots()
	return in, nil
}

func (in *Info) readUnits(abbrev []byte) error {
	in.entries = make([]entry, 0, len(in.info.data)/16)
	tables := map[int]map[uint64]*abbreviation{}
	for at := 0; at < len(in.info.data); at = in.units[len(in.units)-1].end {
		u, offset, err := in.readHeader(at)
		if err != nil {
			return err
		}
		if tables[offset] == nil {
			if offset < 0 || offset > len(abbrev) {
				return errDamaged
			}
			tables[offset] = readAbbreviations(abbrev[offset:])
		}
		if err := in.readEntries(&u, tables[offset]); err != nil {
			return err
		}
		in.units = append(in.units, u)
	}
	return nil
}

func (in *Info) readHeader(at int) (u unit, abbreviations int, err error) {
	header := in.info.data[at:]
	if len(header) < headerSize {
		return u, 0, errDamaged
	}
	u = unit{start: at, end: at + 4 + int(binary.LittleEndian.Uint32(header)), version: binary.LittleEndian.Uint16(header[4:])}
	switch {
	case u.version < 2 || u.version > 4 || header[10] != addressSize:
		return u, 0, fmt.Errorf("its DWARF has version %d and addresses of %d bytes", u.version, header[10])
	case u.end < at+headerSize || u.end > len(in.info.data):
		return u, 0, errDamaged
	}
	return u, in.offsetAt(at+6, 4), nil
}

// offsetAt returns a value that is a number, or a section's name with a number added.
func (in *Info) offsetAt(at, size int) int {
	if refs := in.info.refsFrom(at); len(refs) > 0 && refs[0].at < at+size {
		return int(refs[0].offset)
	}
	return int(number(in.info.data[at : at+size]))
}

func number(data []byte) (value uint64) {
	for i, b := range data {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// readAbbreviations stops at damage, which shows when an entry's abbreviation is missing.
func readAbbreviations(data []byte) map[uint64]*abbreviation {
	next := func() uint64 {
		value, size := binary.Uvarint(data)
		data = data[max(size, 0):]
		return value
	}
	table := map[uint64]*abbreviation{}
	for code := next(); code != 0; code = next() {
		a := &abbreviation{tag: next(), children: byte(next()), index: -1}
		for f := (field{next(), next()}); f.attribute != 0; f = (field{next(), next()}) {
			a.fields, a.hasWideLine = append(a.fields, f), a.hasWideLine || f.isWideLine()
		}
		if len(a.fields) <= mostFields {
			table[code] = a
		}
	}
	return table
}

// mostFields is several times what compilers write. A field may take no room, so the work needs a bound.
const mostFields = 64

func (in *Info) readEntries(u *unit, table map[uint64]*abbreviation) error {
	data, first := in.info.data[:u.end], len(in.entries)
	for at := u.start + headerSize; at < u.end; {
		code, size := binary.Uvarint(data[at:])
		e := entry{table[code], at, at + size}
		if size <= 0 || code != 0 && e.abbreviation == nil {
			return errDamaged
		}
		if at = e.values; code != 0 {
			if e.index < 0 {
				e.index, in.abbreviations = len(in.abbreviations), append(in.abbreviations, e.abbreviation)
			}
			for _, f := range e.fields {
				size := u.sizeOf(f.form, data[at:])
				if size < 0 || size > u.end-at {
					return fmt.Errorf("its DWARF has a value of form %#x that cannot be read", f.form)
				}
				at += size
			}
		}
		in.entries = append(in.entries, e)
	}
	u.entries = in.entries[first:]
	return nil
}

// sizeOf returns the size of the value that starts data, or -1.
func (u *unit) sizeOf(form uint64, data []byte) int {
	counted := func(prefix int) int { return prefix + int(number(data[:min(prefix, len(data))])) }
	switch form {
	case formFlagPresent:
		return 0
	case formData1, formFlag:
		return 1
	case formData2:
		return 2
	case formData4, formRef4, formStrp, formSecOffset:
		return 4
	case formData8, formAddr:
		return addressSize
	case formRefAddr:
		if u.version == 2 {
			return addressSize
		}
		return 4
	case formBlock1:
		return counted(1)
	case formBlock2:
		return counted(2)
	case formBlock4:
		return counted(4)
	case formString:
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return end + 1
		}
	case formSigned, formUnsigned:
		for i, b := range data {
			if b < 0x80 {
				return i + 1
			}
		}
	case formBlock, formExpression:
		if length, size := binary.Uvarint(data); size > 0 && length <= uint64(len(data)) {
			return size + int(length)
		}
	}
	return -1
}

// Size returns about how many names [Info.Names] yields.
func (in *Info) Size() int { return len(in.info.refs) + len(in.loc.refs) + len(in.ranges.refs) }

// Subtracts reports whether any value is the difference of two labels.
func (in *Info) Subtracts() bool {
	return slices.ContainsFunc([]*section{&in.info, &in.loc, &in.ranges}, func(s *section) bool {
		return slices.ContainsFunc(s.refs, func(r ref) bool { return r.minus != "" })
	})
}

// Names yields the labels and symbols that the DWARF cites, some more than once.
func (in *Info) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, s := range []*section{&in.info, &in.loc, &in.ranges} {
			for _, r := range s.refs {
				if r.name[0] != '.' && !yield(r.name) || r.minus != "" && !yield(r.minus) {
					return
				}
			}
		}
	}
}
