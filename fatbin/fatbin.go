// Package fatbin reads the containers that CUDA device code travels in, and
// the cubins inside them.
//
// A fatbin holds one translation unit, or one linked program, in several forms,
// from which the driver or the linker picks. It is a 16-byte header (the magic
// 0xBA55ED50, a version, the header's size and the entries' size) and entries
// end to end. Each entry has a header of its own, 64 bytes or more, and a
// payload: PTX, a cubin or LTO IR, compressed with LZ4 up to CUDA 12 and with
// zstd from CUDA 13. All numbers are little-endian:
//
//	 0  u16 kind              28  u32 architecture: 90 for sm_90
//	 4  u32 header size       32  u32 offset, u32 size of the source's name
//	 8  u64 payload size      40  u64 flags
//	16  u32 compressed size   48  u64 key of an obfuscated payload
//	20  u32 offset of options 56  u64 unpacked size
//	24  u16 minor, u16 major version of the payload's format
//
// Compilers put fatbins in sections of host objects: .nv_fatbin for code that
// is ready to load, and __nv_relfatbin for code that awaits a device link
// (nvcc -dc, and clang -fgpu-rdc with the old offload driver). Host linkers
// join these sections, so a program has many fatbins in each. clang's new
// offload driver has a container of its own, in .llvm.offloading, which this
// package presents as a fatbin too.
//
// A cubin is an ELF file of machine code for one architecture; see [ParseCubin].
//
// NVIDIA does not document these formats. What is read here is checked against
// cuobjdump.
package fatbin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
)

const (
	magic           = "\x50\xed\x55\xba"
	headerSize      = 16
	entryHeaderSize = 64
)

// The flags of an entry.
const (
	flagDebug      = 0x2
	flagOldPacking = 0x1000
	flagLZ4        = 0x2000
	flagZstd       = 0x8000
	flagArchOnly   = 0x100000 // sm_90a
	flagFamily     = 0x200000 // sm_100f
)

// Kind is the form of the code in an entry.
type Kind int

// The kinds of entry.
const (
	Other   Kind = iota // an index, or a form that this package does not know
	PTX                 // text
	Cubin               // machine code
	LTO                 // nvcc's -dlto IR, which only NVIDIA's tools read
	Bitcode             // LLVM bitcode from clang's -foffload-lto
)

func (k Kind) String() string {
	switch k {
	case PTX:
		return "PTX"
	case Cubin:
		return "cubin"
	case LTO:
		return "LTO IR"
	case Bitcode:
		return "LLVM bitcode"
	case Other:
	}
	return "other"
}

// A Version numbers a format or a CUDA release. Zero means that it is not known.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// A Fatbin is one piece of device code in all the forms it was compiled to.
type Fatbin struct {
	Entries []Entry
	// Data is the whole container, a part of the slice that it was read from.
	Data []byte

	// The rest says where Find found it.

	Member  string // of the archive, or empty
	Section string // of the host file, or empty
	// Relocatable reports a section for code that awaits a device link.
	Relocatable bool
}

// An Entry is one form of a fatbin's code.
type Entry struct {
	Kind Kind
	// Arch is the architecture, spelt sm_90 or sm_90a for every kind.
	Arch string
	// Version is that of the payload's format: for PTX, the ISA.
	Version Version
	Source  string // the source file's name, if the compiler recorded it
	Options string // for ptxas or the LTO compiler, whichever takes the payload
	Debug   bool

	Compression Compression
	// Stored is the payload as the file has it. [Entry.Unpack] gives the code.
	// Where nvcc -concat has compressed several as one, the first has it all.
	Stored []byte
	// Size is the size that the header claims for the unpacked payload.
	Size int64
	// Obfuscated reports that the payload cannot be unpacked. LTO IR always is.
	Obfuscated bool

	whole []byte // its header and padded payload, or its group's
	group *Entry // the concatenated entry that it is compressed in, if any
	start int64  // in the group's unpacked payload
}

// Filter returns a new container with only the entries that keep accepts. It is
// for NVIDIA's format, and not for a Fatbin from [OffloadSection].
// Entries that nvcc -concat has joined all stay if one does.
func (f Fatbin) Filter(keep func(*Entry) bool) []byte {
	start := u16(f.Data[6:])
	out := bytes.Clone(f.Data[:start])
	var last []byte
	for i := range f.Entries {
		if e := &f.Entries[i]; keep(e) && (len(last) == 0 || len(e.whole) == 0 || &last[0] != &e.whole[0]) {
			out, last = append(out, e.whole...), e.whole
		}
	}
	binary.LittleEndian.PutUint64(out[8:], uint64(len(out))-start)
	return out
}

// A FormatError reports bytes that are not a well-formed fatbin.
type FormatError struct {
	Offset  int64 // from the start of the fatbin file or of the section
	Problem string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("damaged fatbin at offset %d: %s", e.Offset, e.Problem)
}

func errorAt(offset int, format string, args ...any) error {
	return &FormatError{Offset: int64(offset), Problem: fmt.Sprintf(format, args...)}
}

// Parse reads a fatbin file, or a section's worth of fatbins laid end to end.
// It unpacks nothing. The result refers to data, which must not change.
func Parse(data []byte) ([]Fatbin, error) {
	return parseAll(data, parseFatbin)
}

// parseAll reads containers, skipping the zeros that align each.
func parseAll(data []byte, parse func(data []byte, offset int) (Fatbin, error)) ([]Fatbin, error) {
	var all []Fatbin
	for rest := data; len(rest) > 0; {
		f, err := parse(rest, len(data)-len(rest))
		if err != nil {
			return nil, err
		}
		all = append(all, f)
		rest = bytes.TrimLeft(rest[len(f.Data):], "\x00")
	}
	return all, nil
}

func parseFatbin(data []byte, offset int) (Fatbin, error) {
	if len(data) < headerSize || string(data[:4]) != magic {
		return Fatbin{}, errorAt(offset, "no fatbin header starts here")
	}
	if version := u16(data[4:]); version != 1 {
		return Fatbin{}, errorAt(offset+4, "its version is %d, and only version 1 is known", version)
	}
	start, size := u16(data[6:]), u64(data[8:])
	rest, ok := slice(data, start, size)
	if !ok || start < headerSize {
		return Fatbin{}, errorAt(offset, "it claims %d bytes after a header of %d, and %d are left", size, start, len(data))
	}
	f := Fatbin{Data: data[: start+size : start+size]}
	for len(rest) > 0 {
		entry, n, err := parseEntry(rest, offset+len(f.Data)-len(rest))
		if err != nil {
			return Fatbin{}, err
		}
		entries := []Entry{entry}
		if u16(rest) == kindConcatenated {
			if entries, err = members(entry, offset+len(f.Data)-len(rest)); err != nil {
				return Fatbin{}, err
			}
		}
		f.Entries, rest = append(f.Entries, entries...), rest[n:]
	}
	return f, nil
}

// parseEntry returns the entry at the start of data and the room it takes.
func parseEntry(data []byte, offset int) (Entry, uint64, error) {
	if len(data) < entryHeaderSize {
		return Entry{}, 0, errorAt(offset, "it ends inside an entry's header")
	}
	start, size, flags := u32(data[4:]), u64(data[8:]), u64(data[40:])
	payload, ok := slice(data, start, size)
	if !ok || start < entryHeaderSize {
		return Entry{}, 0, errorAt(offset, "an entry claims %d bytes after a header of %d, and %d are left", size, start, len(data))
	}
	header := data[:start]
	e := describe(header)
	e.Compression, e.Stored, e.Size, e.whole = compression(flags), payload, int64(size), data[:start+size]
	if e.Compression != None {
		e.Size = int64(u64(header[56:]))
		if e.Stored, ok = slice(payload, 0, u32(header[16:])); !ok || e.Size < 0 {
			return Entry{}, 0, errorAt(offset, "an entry of %d bytes claims %d compressed and %d unpacked", size, u32(header[16:]), u64(header[56:]))
		}
	}
	return e, start + size, nil
}

// describe returns what an entry's header says of its code.
func describe(header []byte) Entry {
	flags := u64(header[40:])
	e := Entry{
		Kind: entryKind(u16(header)), Arch: archName(u32(header[28:]), flags),
		Version: Version{Major: int(u16(header[26:])), Minor: int(u16(header[24:]))},
		Source:  headerString(header, 32), Debug: flags&flagDebug != 0, Obfuscated: u64(header[48:]) != 0,
	}
	// A cubin's header keeps binary attributes where the others keep options.
	if at := u32(header[20:]); at != 0 && e.Kind != Cubin {
		e.Options = headerString(header, at)
	}
	return e
}

func entryKind(code uint64) Kind {
	switch code {
	case 1:
		return PTX
	case 2:
		return Cubin
	case 8:
		return LTO
	}
	return Other
}

func archName(sm, flags uint64) string {
	name := "sm_" + strconv.FormatUint(sm, 10)
	switch {
	case flags&flagArchOnly != 0:
		return name + "a"
	case flags&flagFamily != 0:
		return name + "f"
	}
	return name
}

// headerString reads the string whose offset and size are at header[at:].
func headerString(header []byte, at uint64) string {
	place, ok := slice(header, at, 8)
	if !ok {
		return ""
	}
	s, _ := slice(header, u32(place), u32(place[4:]))
	return string(bytes.Trim(s, " \x00"))
}

func slice(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}

func u16(b []byte) uint64 { return uint64(binary.LittleEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.LittleEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }
