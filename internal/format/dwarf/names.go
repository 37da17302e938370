package dwarf

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"strings"
)

// NameTableSection names a section of ptxlink's own, which no output has. It abridges the
// DWARF beside it: [Read] takes it in, and [Merge] writes the DWARF in full.
const NameTableSection = ".debug_ptxlink"

// A NameTable stands short tokens in for the names in DWARF.
type NameTable struct {
	names  [][]byte
	tokens map[string][]byte
}

// NewNameTable returns one with room for so many names.
func NewNameTable(size int) *NameTable {
	return &NameTable{names: make([][]byte, 0, size), tokens: make(map[string][]byte, size)}
}

// A token is a mark and then a number, in digits that are neither null nor that mark.
const (
	tokenMark  = 0x7f
	firstDigit = '!'
	tokenBase  = tokenMark - firstDigit
)

// Shorten returns what to write in place of a name, which must not change afterwards.
func (t *NameTable) Shorten(name []byte) []byte {
	if len(name) <= 4 && !bytes.HasPrefix(name, []byte{tokenMark}) {
		return name
	}
	token, known := t.tokens[string(name)]
	if !known {
		token = []byte{tokenMark}
		for n := len(t.names); n > 0; n /= tokenBase {
			token = append(token, byte(firstDigit+n%tokenBase))
		}
		t.names, t.tokens[string(name)] = append(t.names, name), token
	}
	return token
}

// Names returns those that have tokens.
func (t *NameTable) Names() [][]byte { return t.names }

// Expand undoes Shorten.
func (t *NameTable) Expand(token []byte) []byte {
	if len(token) == 0 || token[0] != tokenMark {
		return token
	}
	n := 0
	for i := len(token) - 1; i > 0; i-- {
		n = n*tokenBase + int(token[i]-firstDigit)
	}
	if n < 0 || n >= len(t.names) {
		return token
	}
	return t.names[n]
}

// Section returns the table in Base64: each name after its length.
func (t *NameTable) Section() Section {
	size := 0
	for _, name := range t.names {
		size += len(name) + 2
	}
	data := make([]byte, 0, size)
	for _, name := range t.names {
		data = append(binary.AppendUvarint(data, uint64(len(name))), name...)
	}
	return Section{NameTableSection, base64.RawURLEncoding.EncodeToString(data)}
}

func readNameTable(text string) (*NameTable, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return nil, errDamaged
	}
	t := &NameTable{}
	for len(data) > 0 {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > uint64(len(data)-size) {
			return nil, errDamaged
		}
		end := size + int(length)
		name, _, _ := bytes.Cut(data[size:end], []byte{0}) // which would end it in an entry
		t.names, data = append(t.names, name), data[end:]
	}
	return t, nil
}
