package dwarf

import (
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
	s.data, s.labels = make([]byte, 0, len(text)/4), map[string]int{}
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
	out, done := append(make([]byte, 0, 4*len(s.data)), '\n'), 0
	for _, r := range s.refs {
		out = appendBytes(out, s.data[done:r.at])
		out = append(append(strconv.AppendInt(append(out, ".b"...), 8*int64(r.size), 10), ' '), r.name...)
		if r.minus != "" {
			out = append(append(out, '-'), r.minus...)
		} else if r.offset != 0 {
			out = strconv.AppendInt(append(out, '+'), r.offset, 10)
		}
		out, done = append(out, '\n'), r.at+r.size
	}
	return string(appendBytes(out, s.data[done:]))
}

func appendBytes(out, data []byte) []byte {
	const perLine = 40
	for len(data) > 0 {
		line := data[:min(len(data), perLine)]
		out, data = append(out, ".b8 "...), data[len(line):]
		for _, b := range line {
			if b >= 100 {
				out = append(out, '0'+b/100)
			}
			if b >= 10 {
				out = append(out, '0'+b/10%10)
			}
			out = append(out, '0'+b%10, ',')
		}
		out[len(out)-1] = '\n'
	}
	return out
}
