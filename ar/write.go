package ar

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	headers "github.com/blakesmith/ar"
)

// maxSize is the largest number that fits a header's ten-digit size field.
const maxSize int64 = 9_999_999_999

// A File is a member to be written.
type File struct {
	Name string // need not be unique
	Data []byte
	// Symbols are the external names that the member defines, for the index.
	Symbols []string
}

// Write writes a GNU archive of files, in order, with a symbol index. Dates,
// owners and modes are fixed, so the same files always give the same bytes.
func Write(w io.Writer, files []File) error {
	return write(w, files, math.MaxUint32)
}

// write takes the offset beyond which the index must be 64 bits wide.
func write(w io.Writer, files []File, max32 int64) error {
	members, err := nameMembers(files)
	if err != nil {
		return err
	}
	symbols, last := encodeIndex(members, "/", 4)
	if last > max32 {
		symbols, _ = encodeIndex(members, "/SYM64/", 8)
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := headers.NewWriter(buffered)
	if err := out.WriteGlobalHeader(); err != nil {
		return err
	}
	for _, m := range append([]File{symbols}, members...) {
		if err := writeMember(out, m); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// nameMembers returns files with their names as headers spell them, after the
// table of long names if one is needed.
func nameMembers(files []File) ([]File, error) {
	members := make([]File, 1, 1+len(files))
	var table []byte
	for _, f := range files {
		if err := f.check(); err != nil {
			return nil, err
		}
		if name := f.Name; len(name) < 16 && !strings.Contains(name, "/") {
			f.Name += "/"
		} else {
			f.Name = "/" + strconv.Itoa(len(table))
			table = append(append(table, name...), "/\n"...)
		}
		members = append(members, f)
	}
	if table == nil {
		return members[1:], nil
	}
	if len(table)%2 == 1 {
		table = append(table, '\n')
	}
	members[0] = File{Name: "//", Data: table}
	return members, nil
}

func (f File) check() error {
	if f.Name == "" || len(f.Name) > maxName || strings.ContainsAny(f.Name, "\n\x00") {
		return fmt.Errorf("an archive member cannot be called %q: a name has 1 to %d bytes, and no newline or NUL", f.Name, maxName)
	}
	if int64(len(f.Data)) > maxSize {
		return fmt.Errorf("member %q has %d bytes; an archive allows %d", f.Name, len(f.Data), maxSize)
	}
	for _, s := range f.Symbols {
		if strings.IndexByte(s, 0) >= 0 {
			return fmt.Errorf("symbol %q of member %q has a NUL in its name", s, f.Name)
		}
	}
	return nil
}

// encodeIndex returns the index that goes before members, and the offset of
// the last of them.
func encodeIndex(members []File, name string, width int) (index File, last int64) {
	var names []byte
	count := 0
	for _, m := range members {
		count += len(m.Symbols)
		for _, s := range m.Symbols {
			names = append(append(names, s...), 0)
		}
	}
	if len(names)%2 == 1 {
		names = append(names, 0)
	}
	size := width*(1+count) + len(names)
	data := appendNumber(make([]byte, 0, size), int64(count), width)
	offset := int64(len(magic) + headerSize + size)
	for _, m := range members {
		for range m.Symbols {
			data = appendNumber(data, offset, width)
		}
		last = offset
		offset += int64(headerSize + len(m.Data) + len(m.Data)%2)
	}
	return File{Name: name, Data: append(data, names...)}, last
}

func appendNumber(b []byte, n int64, width int) []byte {
	if width == 4 {
		return binary.BigEndian.AppendUint32(b, uint32(n))
	}
	return binary.BigEndian.AppendUint64(b, uint64(n))
}

func writeMember(out *headers.Writer, m File) error {
	h := headers.Header{Name: m.Name, ModTime: time.Unix(0, 0), Mode: 0o644, Size: int64(len(m.Data))}
	if err := out.WriteHeader(&h); err != nil {
		return err
	}
	// The library pads an odd write by appending to its argument, which may
	// be read-only memory. So the odd byte goes in a slice of its own.
	even := len(m.Data) &^ 1
	if _, err := out.Write(m.Data[:even]); err != nil || even == len(m.Data) {
		return err
	}
	_, err := out.Write([]byte{m.Data[even]})
	return err
}
