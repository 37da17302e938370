package dwarf

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"sort"
	"strconv"
	"strings"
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

// refsWithin returns those that start in a range of bytes.
func (s *section) refsWithin(start, end int) []ref {
	first := sort.Search(len(s.refs), func(i int) bool { return s.refs[i].at >= start })
	last := first
	for last < len(s.refs) && s.refs[last].at < end {
		last++
	}
	return s.refs[first:last]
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
	s.data, s.labels = make([]byte, 0, len(text)/2), map[string]int{}
	s.refs = make([]ref, 0, len(text)/256)
	size := 0
	for i := 0; i < len(text) && err == nil; {
		switch c := text[i]; {
		case c <= ' ' || c == ',':
			i++
		case c >= '0' && c <= '9' && size == 1 && (c != '0' || i+1 == len(text) || !isNameByte(text[i+1])):
			// Nearly all of a section is these.
			value := byte(0)
			for ; i < len(text) && text[i] >= '0' && text[i] <= '9'; i++ {
				value = 10*value + text[i] - '0'
			}
			s.data = append(s.data, value)
		case c == '0' && size == wordSize && s.readHexWord(text[i:]):
			i += hexWordLength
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

const (
	wordSize      = 8
	hexWordLength = len("0x") + 2*wordSize
)

// readHexWord takes a word from the start of text, if it is as writeBytes writes one.
func (s *section) readHexWord(text string) bool {
	if len(text) <= hexWordLength || text[1] != 'x' || text[hexWordLength] != ',' && text[hexWordLength] != '\n' {
		return false
	}
	var word [wordSize]byte
	_, err := hex.Decode(word[:], []byte(text[len("0x"):hexWordLength]))
	if err == nil {
		s.data = binary.LittleEndian.AppendUint64(s.data, binary.BigEndian.Uint64(word[:]))
	}
	return err == nil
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
	kept := s.refs[:0]
	for _, r := range s.refs {
		for name, home := range sections {
			if len(home.labels) == 0 {
				continue
			}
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
	out.Grow(3*len(s.data) + 32*len(s.refs))
	out.WriteByte('\n')
	line, done := make([]byte, 0, 256), 0
	for _, r := range s.refs {
		writeBytes(&out, line, s.data[done:r.at])
		text := append(append(strconv.AppendInt(append(line, ".b"...), 8*int64(r.size), 10), ' '), r.name...)
		if r.minus != "" {
			text = append(append(text, '-'), r.minus...)
		} else if r.offset != 0 {
			text = strconv.AppendInt(append(text, '+'), r.offset, 10)
		}
		out.Write(append(text, '\n'))
		done = r.at + r.size
	}
	writeBytes(&out, line, s.data[done:])
	return out.String()
}

// writeBytes writes whole words where it can, which are shorter and quicker to read. Each line is made in room.
func writeBytes(out *strings.Builder, room, data []byte) {
	const perLine = 8 * wordSize
	for len(data) >= wordSize {
		size, line := min(len(data)&^(wordSize-1), perLine), append(room, ".b64 "...)
		for at := 0; at < size; at += wordSize {
			var word [wordSize]byte
			binary.BigEndian.PutUint64(word[:], binary.LittleEndian.Uint64(data[at:]))
			line = append(hex.AppendEncode(append(line, "0x"...), word[:]), ',')
		}
		line[len(line)-1], data = '\n', data[size:]
		out.Write(line)
	}
	if len(data) > 0 {
		line := append(room, ".b8 "...)
		for _, b := range data {
			line = append(strconv.AppendUint(line, uint64(b), 10), ',')
		}
		line[len(line)-1] = '\n'
		out.Write(line)
	}
}
