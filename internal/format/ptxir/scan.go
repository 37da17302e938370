package ptxir

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A SyntaxError is a fault in the text of a module.
type SyntaxError struct {
	Line, Column int // from 1
	Msg          string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Msg)
}

// A span is a range of bytes in some text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }
func (s span) shift(by int) span     { return span{s.start + by, s.end + by} }

type tokenKind uint8

const (
	tokEOF       tokenKind = iota
	tokName                // foo, %r1, $L__BB0_1
	tokDirective           // .reg, and each modifier of an opcode
	tokNumber
	tokString
	tokPunct // any other single byte
)

// Classes of byte, in order. The table is a constant so that it costs nothing at start-up.
const (
	classOther  = '.'
	classSpace  = '_'
	classDigit  = 'd'
	classLetter = 'l' // with _ and $

	classes = "........._____.................." +
		"_...l...........dddddddddd......" +
		".llllllllllllllllllllllllll....l" +
		".llllllllllllllllllllllllll....." +
		"................................................................" +
		"................................................................"
)

func isNameByte(c byte) bool { return classes[c] >= classDigit }

// A scanner holds one token of src at a time. After an error it holds tokEOF
// for good, so that every loop ends without checking for errors.
type scanner struct {
	src     string
	kind    tokenKind
	tok     string
	at      span // of tok
	prevEnd int  // of the token before it
	err     *SyntaxError

	// These say whether tok is between the comments that LLVM puts around assembly.
	inAssembly, inModuleAssembly bool
	// comments are those of inline assembly that have been passed, and firstComment is where they start.
	comments     []string
	firstComment int
}

// scanFile starts on the bytes of a file. It folds the line ends first, because
// bodies are kept as text: a CR would reach the output, and count towards the
// sizes that decide what is inlined.
func scanFile(data []byte) scanner {
	if text.IsUnmarkedUTF16(data) {
		return scanner{err: &SyntaxError{Line: 1, Column: 1, Msg: text.ErrUnmarkedUTF16.Error() + "; " + text.HelpEncoding}}
	}
	return scan(string(text.UnixLines(text.Decode(data))))
}

func scan(src string) scanner {
	s := scanner{src: src}
	s.next()
	return s
}

func (s *scanner) next() {
	src, i := s.src, s.at.end
	s.prevEnd = i
	for ; i < len(src); i++ {
		if c := src[i]; classes[c] != classSpace {
			if c != '/' && c != '#' {
				break
			}
			n := s.commentLen(i)
			if n == 0 {
				break
			}
			s.noteComment(i, src[i:i+n])
			i += n - 1
		}
	}
	if i >= len(src) || s.err != nil {
		s.kind, s.tok, s.at = tokEOF, "", span{len(src), len(src)}
		return
	}
	end := i + 1
	switch c := src[i]; {
	case classes[c] == classLetter, c == '%' && end < len(src) && isNameByte(src[end]):
		s.kind, end = tokName, nameEnd(src, end)
	case c == '.' && end < len(src) && isNameByte(src[end]):
		s.kind, end = tokDirective, modifierEnd(src, end)
	case classes[c] == classDigit:
		s.kind, end = tokNumber, nameEnd(src, end)
		if end < len(src) && src[end] == '.' && (end+1 == len(src) || classes[src[end+1]] != classLetter) {
			end = nameEnd(src, end+1)
		}
	case c == '"':
		if s.kind, end = tokString, stringEnd(src, end); end < 0 {
			s.failAt(i, "this string has no closing quote")
			return
		}
	case c == '#':
		s.failAt(i, "found a preprocessor directive; run the file through cpp first")
		return
	case c < ' ' || c > '~':
		s.failAt(i, "found the byte %#02x, but outside comments and strings PTX is plain ASCII", c)
		return
	default:
		s.kind = tokPunct
	}
	s.tok, s.at = src[i:end], span{i, end}
}

func nameEnd(src string, i int) int {
	for i < len(src) && isNameByte(src[i]) {
		i++
	}
	return i
}

// modifierEnd goes on past qualifiers, as in .shared::cta.
func modifierEnd(src string, i int) int {
	for i = nameEnd(src, i); i+1 < len(src) && src[i] == ':' && src[i+1] == ':'; {
		i = nameEnd(src, i+2)
	}
	return i
}

func (s *scanner) noteComment(at int, comment string) {
	within := s.inAssembly
	switch strings.TrimRight(comment, " \t") {
	case beginAssembly:
		s.inAssembly, within = true, true
	case endAssembly:
		s.inAssembly = false
	case BeginModuleAssembly:
		s.inModuleAssembly = true
	case EndModuleAssembly:
		s.inModuleAssembly = false
	}
	if within && comment[0] == '/' {
		if len(s.comments) == 0 {
			s.firstComment = at
		}
		s.comments = append(s.comments, comment)
	}
}

func stringEnd(src string, i int) int {
	for ; i < len(src) && src[i] != '\n'; i++ {
		switch src[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return -1
}

// commentLen returns the length of the comment at offset i, or 0. Like ptxas,
// it takes the line markers that a C preprocessor leaves as comments.
func (s *scanner) commentLen(i int) int {
	rest := s.src[i:]
	switch {
	case strings.HasPrefix(rest, "/*"):
		if n := strings.Index(rest[2:], "*/"); n >= 0 {
			return n + len("/**/")
		}
		s.failAt(i, "this comment has no closing */")
		return len(rest)
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#line"),
		len(rest) > 2 && rest[:2] == "# " && classes[rest[2]] == classDigit:
		if n := strings.IndexByte(rest, '\n'); n >= 0 {
			return n
		}
		return len(rest)
	}
	return 0
}

func (s *scanner) failAt(offset int, format string, args ...any) {
	if s.err == nil {
		before := s.src[:offset]
		s.err = &SyntaxError{
			Line:   strings.Count(before, "\n") + 1,
			Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
			Msg:    fmt.Sprintf(format, args...),
		}
	}
	s.kind, s.tok, s.at = tokEOF, "", span{len(s.src), len(s.src)}
}

func (s *scanner) expected(what string) {
	if s.kind == tokEOF {
		s.failAt(s.prevEnd, "expected %s, but the file ends here; was it cut short?", what)
	} else {
		s.failAt(s.at.start, "expected %s, found %.60q", what, s.tok)
	}
}

// is reports whether the token is the punctuation c.
func (s *scanner) is(c byte) bool { return s.kind == tokPunct && s.tok[0] == c }

func (s *scanner) accept(tok string) bool {
	if s.tok != tok {
		return false
	}
	s.next()
	return true
}

func (s *scanner) acceptByte(c byte) bool {
	if !s.is(c) {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(tok string) {
	if !s.accept(tok) {
		s.expected(strconv.Quote(tok))
	}
}

// take consumes a token of the given kind and returns where it was.
func (s *scanner) take(kind tokenKind, what string) span {
	if s.kind != kind {
		s.expected(what)
	}
	at := s.at
	s.next()
	return at
}

// maxInteger bounds sizes, counts and offsets, so that their sums cannot overflow.
const maxInteger = 1 << 48

func (s *scanner) integer(what string) int64 {
	n, ok := parseInteger(s.tok)
	if !ok {
		s.expected(what)
	}
	s.next()
	return n
}

func parseInteger(tok string) (int64, bool) {
	if len(tok) == 1 && classes[tok[0]] == classDigit {
		return int64(tok[0] - '0'), true
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(tok, "U"), 0, 64)
	if err != nil || n > maxInteger {
		return 0, false
	}
	return n, true
}
