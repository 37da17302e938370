package dwarf

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"strings"
)

// GlossaryName is that of a section of ptxlink's own, which no output has. It abridges the
// DWARF beside it: [Read] takes it in, and [Merge] writes the DWARF in full.
const GlossaryName = ".debug_ptxlink"

// A Glossary stands short tokens in for the names in DWARF.
type Glossary struct {
	// oneUnit makes one unit of all, which must be alike but for their names and addresses.
	// cuda-gdb shows no members of a struct that another unit describes.
	oneUnit bool

	names  [][]byte
	tokens map[string][]byte
}

// NewGlossary returns one with room for so many names.
func NewGlossary(size int, oneUnit bool) *Glossary {
	return &Glossary{oneUnit: oneUnit, names: make([][]byte, 0, size), tokens: make(map[string][]byte, size)}
}

// A token is a mark and then a number, in digits that are neither null nor that mark.
const (
	tokenMark  = 0x7f
	firstDigit = '!'
	tokenBase  = tokenMark - firstDigit
)

// Shorten returns what to write in place of a name, which must not change afterwards.
func (g *Glossary) Shorten(name []byte) []byte {
	if len(name) <= 4 && !bytes.HasPrefix(name, []byte{tokenMark}) {
		return name
	}
	token, known := g.tokens[string(name)]
	if !known {
		token = []byte{tokenMark}
		for n := len(g.names); n > 0; n /= tokenBase {
			token = append(token, byte(firstDigit+n%tokenBase))
		}
		g.names, g.tokens[string(name)] = append(g.names, name), token
	}
	return token
}

// Names returns those that have tokens.
func (g *Glossary) Names() [][]byte { return g.names }

// Expand undoes Shorten.
func (g *Glossary) Expand(token []byte) []byte {
	if len(token) == 0 || token[0] != tokenMark {
		return token
	}
	n := 0
	for i := len(token) - 1; i > 0; i-- {
		n = n*tokenBase + int(token[i]-firstDigit)
	}
	if n < 0 || n >= len(g.names) {
		return token
	}
	return g.names[n]
}

// Section returns the glossary in Base64: a byte for oneUnit, and then each name after its length.
func (g *Glossary) Section() Section {
	size := 1
	for _, name := range g.names {
		size += len(name) + 2
	}
	data := make([]byte, 1, size)
	if g.oneUnit {
		data[0] = 1
	}
	for _, name := range g.names {
		data = append(binary.AppendUvarint(data, uint64(len(name))), name...)
	}
	return Section{GlossaryName, base64.RawURLEncoding.EncodeToString(data)}
}

func readGlossary(text string) (*Glossary, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(data) == 0 {
		return nil, errDamaged
	}
	g := &Glossary{oneUnit: data[0] != 0}
	for data = data[1:]; len(data) > 0; {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > uint64(len(data)-size) {
			return nil, errDamaged
		}
		end := size + int(length)
		name, _, _ := bytes.Cut(data[size:end], []byte{0}) // which would end it in an entry
		g.names, data = append(g.names, name), data[end:]
	}
	return g, nil
}

// NameTableSection is the section that holds a unit's long names.
const NameTableSection = GlossaryName
