package dwarf

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
)

// A section is bytes, some of which stand for addresses that only ptxas can work out.
type section struct {
	data   []byte
	refs   []ref // in order
	labels map[string]int
}

// A ref is a value such as "a", "a+4" or "a-b". Its bytes are zero.
type ref struct {
	at, size    int
	name, minus string
	offset      int64
}

// refsFrom returns those that start at a byte or after it.
func (s *section) refsFrom(start int) []ref {
	return s.refs[sort.Search(len(s.refs), func(i int) bool { return s.refs[i].at >= start }):]
}

func (s *section) addNumber(value uint64, size int) {
	for i := range size {
		s.data = append(s.data, byte(value>>(8*i)))
	}
}

func (s *section) addRef(r ref) {
	r.at = len(s.data)
	s.refs = append(s.refs, r)
	s.addNumber(0, r.size)
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c == '.' || c == '%' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// readSection reads lists such as ".b8 1, 2" and ".b64 label+4".
func readSection(text string) (s section, err error) {
	s.data, s.labels = make([]byte, 0, len(text)/3), map[string]int{}
	s.refs = make([]ref, 0, len(text)/128)
	size := 0
	for i := 0; i < len(text) && err == nil; {
		switch c := text[i]; {
		case c <= ' ' || c == ',':
			i++
		case size == 1 && startsDecimal(text, i):
			i = s.readBytes(text, i)
		case strings.HasPrefix(text[i:], ".b8 "):
			i, size = i+len(".b8 "), 1
		case strings.HasPrefix(text[i:], "//"):
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment)
		default:
			end := i + 1
			for end < len(text) && (isNameByte(text[end]) || text[end] == '+' || text[end] == '-') {
				end++
			}
			if end < len(text) && text[end] == ':' {
				s.labels[text[i:end]] = len(s.data)
				end++
			} else {
				size, err = s.readWord(text[i:end], size)
			}
			i = end
		}
	}
	return s, err
}

// readBytes takes a list of bytes in decimal, which nearly all of a section is, and returns where it ends.
func (s *section) readBytes(text string, i int) int {
	data := s.data
	for ; startsDecimal(text, i); i++ {
		value := byte(0)
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			value = 10*value + text[i] - '0'
		}
		if data = append(data, value); i == len(text) || text[i] != ',' {
			break
		}
	}
	s.data = data
	return i
}

func startsDecimal(text string, i int) bool {
	return i < len(text) && text[i]-'0' <= 9 && (text[i] != '0' || i+1 == len(text) || !isNameByte(text[i+1]))
}

// readWord takes a directive or a value, and returns the size of the values that follow.
func (s *section) readWord(word string, size int) (int, error) {
	switch word {
	case ".b8":
		return 1, nil
	case ".b16":
		return 2, nil
	case ".b32":
		return 4, nil
	case ".b64":
		return 8, nil
	}
	digits, negative := strings.CutPrefix(word, "-")
	if size == 0 || digits == "" || !isNameByte(digits[0]) {
		return 0, fmt.Errorf("%.40q is no data", word)
	}
	if negative || digits[0] >= '0' && digits[0] <= '9' {
		value, err := strconv.ParseUint(digits, 0, 64)
		if negative {
			value = -value
		}
		s.addNumber(value, size)
		return size, err
	}
	r := ref{size: size}
	var err error
	if name, offset, adds := strings.Cut(word, "+"); adds {
		r.name = name
		r.offset, err = strconv.ParseInt(offset, 0, 64)
	} else {
		r.name, r.minus, _ = strings.Cut(word, "-")
	}
	s.addRef(r)
	return size, err
}

// placeLabels turns each label that one of some sections defines into an offset in that section.
func (s *section) placeLabels(sections map[string]*section) {
	sections = maps.Clone(sections)
	if maps.DeleteFunc(sections, func(_ string, home *section) bool { return len(home.labels) == 0 }); len(sections) == 0 {
		return
	}
	kept := s.refs[:0]
	for _, r := range s.refs {
		for name, home := range sections {
			at, ok := home.labels[r.name]
			if from, subtracts := home.labels[r.minus]; ok && subtracts {
				for i := range r.size {
					s.data[r.at+i] = byte((at - from) >> (8 * i))
				}
				r.name = ""
			} else if ok {
				r.name, r.offset = name, r.offset+int64(at)
			}
		}
		if r.name != "" {
			kept = append(kept, r)
		}
	}
	s.refs = kept
}

// text returns the section as PTX has it between braces.
func (s *section) text() string {
	var out strings.Builder
	out.Grow(4*len(s.data) + 16*len(s.refs))
	out.WriteByte('\n')
	line, done := make([]byte, 0, 256), 0
	for _, r := range s.refs {
		writeBytes(&out, s.data[done:r.at])
		text := append(append(strconv.AppendInt(append(line, ".b"...), 8*int64(r.size), 10), ' '), r.name...)
		if r.minus != "" {
			text = append(append(text, '-'), r.minus...)
		} else if r.offset != 0 {
			text = strconv.AppendInt(append(text, '+'), r.offset, 10)
		}
		out.Write(append(text, '\n'))
		done = r.at + r.size
	}
	writeBytes(&out, s.data[done:])
	return out.String()
}

// decimals holds each byte's digits and a comma, from the low end, and then in the top byte their length.
var decimals = sync.OnceValue(func() (table *[256]uint64) {
	table = new([256]uint64)
	for b := range table {
		text := strconv.Itoa(b) + ","
		table[b] = number([]byte(text)) | uint64(len(text))<<56
	}
	return table
})

// writeBytes writes no wider words, although they would be shorter: ptxas 13.0 fails on such a .b64 in an entry.
func writeBytes(out *strings.Builder, data []byte) {
	const perLine, directive = 40, ".b8 "
	var line [len(directive) + 4*perLine]byte
	copy(line[:], directive)
	table := decimals()
	for some := range slices.Chunk(data, perLine) {
		end := len(directive)
		for _, b := range some {
			binary.LittleEndian.PutUint32(line[end:], uint32(table[b]))
			end += int(table[b] >> 56)
		}
		line[end-1] = '\n'
		out.Write(line[:end])
	}
}
