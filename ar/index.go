package ar

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// An index is a symbol table whose bounds Parse has checked.
//
// GNU's is a count, that many member offsets, and the names in the same order,
// all big-endian. BSD's is the size of a table of (name offset, member offset)
// pairs, that table, and the size and bytes of the names, all little-endian.
type index struct {
	width   int // of one number; 0 when there is no index
	bsd     bool
	count   int
	entries []byte
	names   []byte
}

func (x *index) number(b []byte) uint64 {
	switch {
	case x.bsd && x.width == 4:
		return uint64(binary.LittleEndian.Uint32(b))
	case x.bsd:
		return binary.LittleEndian.Uint64(b)
	case x.width == 4:
		return uint64(binary.BigEndian.Uint32(b))
	}
	return binary.BigEndian.Uint64(b)
}

// cut splits off a table that is preceded by its length in units of unit bytes.
func (x *index) cut(b []byte, unit int) (table, rest []byte, ok bool) {
	if len(b) < x.width {
		return nil, nil, false
	}
	n, b := x.number(b), b[x.width:]
	if n > uint64(len(b)/unit) {
		return nil, nil, false
	}
	return b[:int(n)*unit], b[int(n)*unit:], true
}

func parseGNUIndex(h header, width int) (index, error) {
	x := index{width: width}
	var ok bool
	if x.entries, x.names, ok = x.cut(h.data, width); !ok {
		return index{}, errorAt(h.offset, "the symbol index has more entries than fit in its %d bytes", h.size)
	}
	x.count = len(x.entries) / width
	if names := bytes.Count(x.names, []byte{0}); names < x.count {
		return index{}, errorAt(h.offset, "the symbol index has %d entries but %d names", x.count, names)
	}
	return x, nil
}

func parseBSDIndex(h header, width int) (index, error) {
	x := index{width: width, bsd: true}
	entries, rest, ok := x.cut(h.data, 1)
	if ok {
		x.names, _, ok = x.cut(rest, 1)
	}
	if !ok {
		return index{}, errorAt(h.offset, "the symbol index has tables that do not fit in its %d bytes", h.size)
	}
	x.entries, x.count = entries, len(entries)/(2*width)
	// Entries may share a name, but one long name shared by all would make a
	// walk of the index quadratic.
	budget := 64*len(h.data) + 1<<20
	for i := range x.count {
		at := x.number(entries[2*i*width:])
		if at >= uint64(len(x.names)) {
			return index{}, errorAt(h.offset, "the name of symbol %d is outside the symbol index", i)
		}
		if budget -= len(cString(x.names[at:])); budget < 0 {
			return index{}, errorAt(h.offset, "the names in the symbol index overlap")
		}
	}
	return x, nil
}

func cString(b []byte) []byte {
	if end := bytes.IndexByte(b, 0); end >= 0 {
		return b[:end:end]
	}
	return b
}

// HasIndex reports whether the archive has a symbol index. An index may be
// empty, and lists only the members whose format its archiver knew.
func (a *Archive) HasIndex() bool { return a.index.width != 0 }

// NumSymbols returns the number of entries in the symbol index.
func (a *Archive) NumSymbols() int { return a.index.count }

// Symbols yields each entry of the index: the name of a symbol, and the offset
// of the member that defines it, for [Archive.MemberAt]. A name may come more
// than once. Names are parts of the slice given to Parse; nothing is allocated.
func (a *Archive) Symbols() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		x := &a.index
		entries, names := x.entries, x.names
		for range x.count {
			if x.bsd {
				names, entries = x.names[x.number(entries):], entries[x.width:]
			}
			name := cString(names)
			if !yield(name, int64(x.number(entries))) {
				return
			}
			entries, names = entries[x.width:], names[min(len(name)+1, len(names)):]
		}
	}
}
