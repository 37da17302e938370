package hostobj

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// An Edit puts Data in place of a section's bytes from Start to End.
type Edit struct {
	Start, End int
	Data       []byte
}

// A splice is a section's edits, in order, and where each now starts.
type splice struct {
	edits  []Edit
	starts []int
}

// Apply returns data after the edits, which are in order and do not overlap.
func Apply(data []byte, edits []Edit) []byte {
	out, _ := apply(data, edits)
	return out
}

func apply(data []byte, edits []Edit) (out []byte, s splice) {
	at := 0
	for _, e := range edits {
		out = append(out, data[at:e.Start]...)
		s.starts = append(s.starts, len(out))
		out, at = append(out, e.Data...), e.End
	}
	s.edits = edits
	return append(out, data[at:]...), s
}

// moved returns the new place of an offset. An address relative to the program
// counter is stored a few bytes short, so those bytes go with what follows them.
func (s splice) moved(offset int64) int64 {
	const short = 8
	i := sort.Search(len(s.edits), func(i int) bool { return int64(s.edits[i].Start) >= offset }) - 1
	if i < 0 {
		return offset
	}
	e, start := s.edits[i], int64(s.starts[i])
	if past := offset - int64(e.End); past > -short {
		return start + int64(len(e.Data)) + past
	}
	return start + min(offset-int64(e.Start), int64(len(e.Data)))
}

// Splice returns a relocatable object with edits made to its sections, which are
// given by index. Its symbols and relocations follow what they pointed at.
func Splice(data []byte, edits map[int][]Edit) ([]byte, error) {
	f, err := parseForEditing(data)
	if err != nil {
		return nil, err
	}
	symbols, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	contents, splices := make([][]byte, f.NumSections()), map[int]splice{}
	for s := range f.Sections() {
		if contents[s.Index] = s.Data; edits[s.Index] != nil {
			contents[s.Index], splices[s.Index] = apply(s.Data, edits[s.Index])
		}
	}
	table, _ := f.SymbolSections()
	for s := range f.Sections() {
		switch {
		case s.Type == object.SectionRel || s.Type == sectionCompactRel || s.Type == object.SectionRela && edits[int(s.Info)] != nil:
			return nil, fmt.Errorf("its section %s has relocations that cannot be moved", s.Name)
		case s.Type == object.SectionRela:
			contents[s.Index] = moveAddends(s.Data, symbols, splices)
		case s.Index == table.Index:
			contents[s.Index] = moveSymbols(s.Data, symbols, splices)
		}
	}
	return layOutAgain(data, f, contents), nil
}

// sectionCompactRel is LLVM's CREL.
const sectionCompactRel = 0x40000014

func moveSymbols(table []byte, symbols []object.Symbol, splices map[int]splice) []byte {
	table = slices.Clone(table)
	for i, symbol := range symbols {
		if s, ok := splices[symbol.Section]; ok {
			start := s.moved(int64(symbol.Value))
			binary.LittleEndian.PutUint64(table[i*symbolSize+8:], uint64(start))
			binary.LittleEndian.PutUint64(table[i*symbolSize+16:], uint64(s.moved(int64(symbol.Value+symbol.Size))-start))
		}
	}
	return table
}

func moveAddends(table []byte, symbols []object.Symbol, splices map[int]splice) []byte {
	table = slices.Clone(table)
	for entry := table; len(entry) >= relaSize; entry = entry[relaSize:] {
		i := uint64(binary.LittleEndian.Uint32(entry[12:]))
		if i >= uint64(len(symbols)) {
			continue
		}
		if s, ok := splices[symbols[i].Section]; ok {
			base, addend := int64(symbols[i].Value), int64(binary.LittleEndian.Uint64(entry[16:]))
			binary.LittleEndian.PutUint64(entry[16:], uint64(s.moved(base+addend)-s.moved(base)))
		}
	}
	return table
}

// layOutAgain writes the sections, the most aligned first so as to need little padding, and
// then their headers. In a file that is never loaded, nothing needs more than eight bytes.
func layOutAgain(data []byte, f *object.ELF, contents [][]byte) []byte {
	entrySize := int(binary.LittleEndian.Uint16(data[58:]))
	headers := slices.Clone(data[binary.LittleEndian.Uint64(data[40:]):][:len(contents)*entrySize])
	out := slices.Clone(data[:fileHeaderSize])
	align := func(to uint64) {
		for uint64(len(out))%min(max(to, 1), 8) != 0 {
			out = append(out, 0)
		}
	}
	sections := slices.Collect(f.Sections())
	slices.SortStableFunc(sections, func(a, b object.Section) int { return cmp.Compare(min(b.Alignment, 8), min(a.Alignment, 8)) })
	for _, s := range sections {
		align(s.Alignment)
		header := headers[s.Index*entrySize:]
		binary.LittleEndian.PutUint64(header[24:], uint64(len(out)))
		if s.Data != nil {
			binary.LittleEndian.PutUint64(header[32:], uint64(len(contents[s.Index])))
			out = append(out, contents[s.Index]...)
		}
	}
	align(8)
	binary.LittleEndian.PutUint64(out[40:], uint64(len(out)))
	return append(out, headers...)
}

// AddExcluded returns a copy of a relocatable object with one more section, which
// ld -r keeps, and which is left out of a program or a shared library.
func AddExcluded(data []byte, name string, contents []byte) ([]byte, error) {
	const flagExclude, firstReserved, extendedIndex = 0x80000000, 0xff00, 0xffff
	le := binary.LittleEndian
	f, err := parseForEditing(data)
	if err != nil {
		return nil, err
	} else if f.NumSections() == 0 || le.Uint16(data[58:]) != sectionHeaderSize {
		return nil, errors.New("it has no section headers of the usual size")
	}
	headers := slices.Clone(data[le.Uint64(data[40:]):][:f.NumSections()*sectionHeaderSize])
	namesIndex := int(le.Uint16(data[62:]))
	if namesIndex == extendedIndex { // numbers too large for the file header are kept in section 0
		namesIndex = int(le.Uint32(headers[40:]))
	}
	names := f.SectionAt(namesIndex)
	if names.Type != object.SectionStrtab {
		return nil, errors.New("its sections have no names")
	}
	out := slices.Clone(data)
	place := func(header []byte, contents ...[]byte) {
		le.PutUint64(header[24:], uint64(len(out)))
		le.PutUint64(header[32:], uint64(len(slices.Concat(contents...))))
		out = append(out, slices.Concat(contents...)...)
	}
	place(headers[namesIndex*sectionHeaderSize:], names.Data, []byte(name+"\x00"))
	added := make([]byte, sectionHeaderSize)
	le.PutUint32(added, uint32(len(names.Data)))
	le.PutUint32(added[4:], object.SectionProgBits)
	le.PutUint64(added[8:], flagExclude)
	le.PutUint64(added[48:], 1) // so that ld -r puts nothing between two
	place(added, contents)

	out = pad(out)
	le.PutUint64(out[40:], uint64(len(out)))
	count := f.NumSections() + 1
	if count >= firstReserved {
		le.PutUint64(headers[32:], uint64(count))
		count = 0
	}
	le.PutUint16(out[60:], uint16(count))
	return slices.Concat(out, headers, added), nil
}
