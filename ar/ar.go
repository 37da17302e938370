// Package ar reads and writes ar archives: static libraries and Rust's rlibs.
//
// An archive is the magic "!<arch>\n" followed by members. Each member is a
// 60-byte text header (name, date, owner, mode, size) and its data, padded to
// an even length. The dialects differ in two things that the original format
// lacks, long names and an index from symbols to members:
//
//   - GNU ends a name with "/". A longer name is "/N", an offset into the
//     member "//". The index is the member "/", or "/SYM64/" past 4 GiB.
//   - BSD writes a long name as "#1/N" and puts its N bytes before the data.
//     The index is the member "__.SYMDEF" or "__.SYMDEF_64".
//   - COFF is GNU with a second, sorted index and long names that end in NUL.
//   - A thin archive starts with "!<thin>\n" and is GNU without the data: each
//     name is a path, relative to the archive's folder.
//
// The reader works in place on a byte slice, which is typically a mapped file.
// That of blakesmith/ar, which writes the members, would not do: it checks no magic, knows
// no long names or index, and panics on the blank fields in rlibs.
// It copies no member and reads none, so the cost of a large member that the
// caller never looks at is nil.
package ar

import (
	"bytes"
	"fmt"
	"iter"
)

const (
	magic      = "!<arch>\n"
	thinMagic  = "!<thin>\n"
	headerSize = 60
)

// Format is a dialect of the archive format.
type Format int

// The dialects. An archive with no index and no members counts as GNU.
const (
	GNU Format = iota
	BSD
	COFF
)

func (f Format) String() string {
	switch f {
	case GNU:
		return "GNU"
	case BSD:
		return "BSD"
	case COFF:
		return "COFF"
	}
	return fmt.Sprintf("Format(%d)", int(f))
}

// A FormatError reports bytes that are not a well-formed archive.
type FormatError struct {
	Offset  int64 // from the start of the archive
	Problem string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("damaged archive at offset %d: %s", e.Offset, e.Problem)
}

func errorAt(offset int64, format string, args ...any) error {
	return &FormatError{Offset: offset, Problem: fmt.Sprintf(format, args...)}
}

// An Archive is a parsed archive. It is safe for concurrent use.
type Archive struct {
	data      []byte
	format    Format
	thin      bool
	first     int64 // offset of the first ordinary member
	longNames []byte
	index     index
}

// A Member is one file in an archive.
type Member struct {
	// Name is as stored. It need not be unique, and may be any path.
	Name string
	// Offset is where the member's header starts. It identifies the member,
	// and is what the symbol index refers to.
	Offset int64
	// Size is the length of the member's data.
	Size int64
	// Data is a part of the slice given to Parse. It is nil in a thin
	// archive, where the data is in the file that Name gives.
	Data []byte
}

// Is reports whether data starts as an archive does, thin or not.
func Is(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || IsThin(data)
}

// IsThin reports whether data starts as a thin archive does.
func IsThin(data []byte) bool { return bytes.HasPrefix(data, []byte(thinMagic)) }

// Parse reads the index and the table of long names at the front of an
// archive. It does not walk the members. The Archive keeps data, which must
// not change while it is in use.
func Parse(data []byte) (*Archive, error) {
	if !Is(data) {
		return nil, errorAt(0, "it does not start with %q", magic)
	}
	a := &Archive{data: data, thin: IsThin(data), first: int64(len(magic))}
	for !a.atEnd(a.first) {
		h, err := a.readHeader(a.first)
		if err != nil {
			return nil, err
		}
		if h.bsd && h.offset == int64(len(magic)) {
			a.format = BSD
		}
		if h.role == ordinary {
			break
		}
		if err := a.readTable(h); err != nil {
			return nil, err
		}
		a.first = h.next
	}
	return a, nil
}

// readTable takes in one of the members that describe the archive itself.
func (a *Archive) readTable(h header) (err error) {
	switch h.role {
	case gnuIndex32:
		if a.index.width != 0 {
			a.format = COFF // the second index says what the first does
			return nil
		}
		a.index, err = parseGNUIndex(h, 4)
	case gnuIndex64:
		a.index, err = parseGNUIndex(h, 8)
	case bsdIndex32:
		a.index, err = parseBSDIndex(h, 4)
	case bsdIndex64:
		a.index, err = parseBSDIndex(h, 8)
	case longNames:
		a.longNames = h.data
	case ordinary, otherTable:
	}
	return err
}

// atEnd reports whether no member starts at offset. Some archivers leave out
// the last member's padding, and some add a newline too many.
func (a *Archive) atEnd(offset int64) bool {
	left := int64(len(a.data)) - offset
	return left <= 0 || left == 1 && a.data[offset] == '\n'
}

// Format returns the archive's dialect.
func (a *Archive) Format() Format { return a.format }

// Thin reports whether the members' data is in other files.
func (a *Archive) Thin() bool { return a.thin }

// Members yields the members in order, without the index and the name table.
// At a damaged header it yields an error and stops.
func (a *Archive) Members() iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		for offset := a.first; !a.atEnd(offset); {
			h, err := a.readHeader(offset)
			if err != nil {
				yield(Member{}, err)
				return
			}
			offset = h.next
			if h.role != ordinary {
				continue
			}
			if m, err := a.member(h); !yield(m, err) || err != nil {
				return
			}
		}
	}
}

// MemberAt returns the member whose header starts at offset, which comes from
// [Archive.Symbols] or [Member.Offset]. It reads that header alone.
func (a *Archive) MemberAt(offset int64) (Member, error) {
	if offset < a.first || a.atEnd(offset) {
		return Member{}, errorAt(offset, "the index refers to a member here, outside the archive's %d bytes of members", max(0, int64(len(a.data))-a.first))
	}
	h, err := a.readHeader(offset)
	if err != nil {
		return Member{}, err
	}
	if h.role != ordinary {
		return Member{}, errorAt(offset, "the index refers to the table %q as a member", h.name)
	}
	return a.member(h)
}

func (a *Archive) member(h header) (Member, error) {
	name, err := a.memberName(h)
	if err != nil {
		return Member{}, err
	}
	return Member{Name: string(name), Offset: h.offset, Size: h.size, Data: h.data}, nil
}
