package repair

import (
	"bytes"
	"slices"
	"strings"
)

// A statement is one that LLVM has printed on a line of its own.
type statement struct {
	word string // its first: an opcode with its modifiers, or a directive
	rest string // up to its semicolon
	// instead, if set, is the text that takes its place.
	instead string
	*printed
}

// printed is the PTX of one part, which is being read line by line.
type printed struct {
	text     []byte
	function int             // where the current one starts
	floats   map[string]bool // see holdsFloat
	bools    map[string]bool // see mayHoldBool
}

// body returns that of the current function.
func (p *printed) body() []byte {
	body, _, _ := bytes.Cut(p.text[p.function:], []byte("\n}"))
	return body
}

func (s *statement) replace(text string) { s.instead = text }

func renameTo(word string) func(*statement) { return func(s *statement) { s.word = word } }

// operands splits the rest at its commas, except within braces.
func (s *statement) operands() (operands []string) {
	start, depth := 0, 0
	for i, c := range s.rest + "," {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && depth == 0:
			operands, start = append(operands, strings.TrimSpace(s.rest[start:i])), i+1
		}
	}
	return operands
}

// Print makes the repairs of the Printing stage to LLVM's output. It leaves
// inline assembly as its author wrote it, and may overwrite text.
func Print(text []byte, target Target) []byte {
	repairs, byWord := needed(Printing, target), make(map[string][]func(*statement), 128)
	for _, r := range repairs {
		if r.module != nil {
			text = r.module(text)
		}
	}
	repairs = slices.DeleteFunc(repairs, func(r *repair) bool { return r.statement == nil })
	p := &printed{text: text}
	var out []byte
	copied, at, inAsm := 0, 0, false
	for line := range bytes.Lines(text) {
		at += len(line)
		if line[0] == '{' {
			p.function, p.floats, p.bools = at, nil, nil
		}
		if line = line[skipSpace(line):]; isInert(line) {
			continue
		}
		if bytes.HasPrefix(line, []byte("// ")) {
			inAsm = inAsm && !bytes.HasPrefix(line, []byte("// end inline asm")) || bytes.HasPrefix(line, []byte("// begin inline asm"))
			continue
		}
		word := line[:wordLength(line)]
		mends, known := byWord[string(word)]
		if !known && len(word) > 0 {
			mends = repairsFor(repairs, string(word))
			byWord[string(word)] = mends
		}
		if len(mends) == 0 || inAsm {
			continue
		}
		end := bytes.IndexByte(line, ';')
		if end < len(word) {
			continue
		}
		s := statement{word: string(word), rest: string(line[len(word):end]), printed: p}
		for _, mend := range mends {
			mend(&s)
		}
		if s.instead == "" && (s.word != string(word) || s.rest != string(line[len(word):end])) {
			s.instead = s.word + s.rest + ";"
		}
		if start := at - len(line); s.instead != "" {
			out, copied = append(append(roomFor(out, text), text[copied:start]...), s.instead...), start+end+1
		}
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// isInert reports whether a line is a label, a location or a declaration in a function, as half of them are. No repair wants those.
func isInert(line []byte) bool {
	return len(line) < len(".reg ") || line[0] == '$' || line[0] == '.' && (string(line[:5]) == ".loc\t" || string(line[:5]) == ".reg " || string(line[:5]) == ".para")
}

// roomFor returns out, or if that is nil a buffer for a repaired copy of text.
func roomFor(out, text []byte) []byte {
	if out == nil {
		return make([]byte, 0, len(text)+len(text)/2)
	}
	return out
}

// inBodies returns a repair of a module, given one that returns a function's new body, or nil.
func inBodies(rewrite func(body []byte, isKernel bool) []byte) func([]byte) []byte {
	return func(text []byte) []byte { return rewriteBodies(text, rewrite) }
}

func rewriteBodies(text []byte, rewrite func(body []byte, isKernel bool) []byte) []byte {
	var out []byte
	copied := 0
	for at := 0; ; {
		open := bytes.Index(text[at:], []byte("\n{\n"))
		if open < 0 {
			break
		}
		start := at + open + len("\n{\n")
		size := bytes.Index(text[start:], []byte("\n}\n")) + 1
		if size == 0 {
			break
		}
		head, body := text[at:start], text[start:start+size]
		if rewritten := rewrite(body, endsInKernel(head)); rewritten != nil {
			out, copied = append(append(roomFor(out, text), text[copied:start]...), rewritten...), start+size
		}
		at = start + size
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// endsInKernel reports whether the last function that some text declares is a kernel.
func endsInKernel(text []byte) bool {
	for at := len(text); at >= 0; {
		at = bytes.LastIndexByte(text[:at], '.')
		if rest := text[at+1:]; bytes.HasPrefix(rest, []byte("entry ")) || bytes.HasPrefix(rest, []byte("func ")) {
			return rest[0] == 'e'
		}
	}
	return false
}

func repairsFor(repairs []*repair, word string) (mends []func(*statement)) {
	for _, r := range repairs {
		if mend := r.statement(word); mend != nil {
			mends = append(mends, mend)
		}
	}
	return mends
}

func skipSpace(line []byte) (n int) {
	for n < len(line) && line[n] <= ' ' {
		n++
	}
	return n
}

func wordLength(line []byte) (n int) {
	for n < len(line) && line[n] > ' ' && line[n] != ';' {
		n++
	}
	return n
}
