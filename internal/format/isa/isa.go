// Package isa knows what PTX needs in order to load: the version and the GPU that
// each instruction came with, and the limits on parameters and static memory.
package isa

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// Needs are what some PTX asks of its header.
type Needs struct {
	PTX target.PTX // zero if any version will do
	SM  int
	// Instruction is one that needs that GPU, and Function is where it is.
	Instruction, Function string
}

// Scan returns the needs of what LLVM has printed. LLVM checks most of its own
// instructions, but no inline assembly.
func Scan(text []byte) (needs Needs) {
	seen := map[string]bool{}
	var header []byte // of the current function
	note := func(word []byte) {
		if seen[string(word)] {
			return
		}
		seen[string(word)] = true
		version, sm := lookUp(string(word))
		if needs.PTX = target.Newer(needs.PTX, target.DecodePTX(version)); sm > needs.SM {
			needs.SM, needs.Instruction, needs.Function = sm, string(word), functionName(header)
		}
	}
	code, sections, _ := bytes.Cut(text, []byte("\n\t.section\t.debug"))
	for line := range bytes.Lines(code) {
		if line[0] == '.' { // LLVM indents all else
			header, needs.PTX = line, target.Newer(needs.PTX, target.DecodePTX(dataVersion(line)))
			continue
		}
		if isPlain(line) {
			continue
		}
		eachNewRegister(line, note)
		for len(line) > 0 {
			var word []byte
			if word, line = nextStatement(line); len(word) > 0 {
				note(word)
			}
		}
	}
	if bytes.Contains(sections, []byte("-$L")) { // DWARF that subtracts labels
		needs.PTX = target.Newer(needs.PTX, target.PTX{Major: 7, Minor: 5})
	}
	return needs
}

// isPlain reports whether a line is one of the commonest kinds that LLVM prints, which any version has.
func isPlain(line []byte) bool {
	const length = len("\t.loc\t")
	if len(line) < length {
		return false
	}
	switch string(line[:length]) {
	case "\t.loc\t":
		return true
	case "\t.para", "\t.reg ", "\tbra.u":
		end := bytes.IndexByte(line, ';')
		return end < 0 || end >= len(line)-len(";\n")
	}
	return false
}

// eachNewRegister visits those of a line's special registers that may have come after PTX 6.0.
func eachNewRegister(line []byte, visit func(name []byte)) {
	const shortest = len("%clusterid")
	for i := 0; i+shortest <= len(line); i++ {
		// Ordinary registers have a digit or a capital by their third character.
		if line[i] == '%' && line[i+2] >= '_' && line[i+3] >= '_' {
			if n := 1 + nameLength(line[i+1:]); n >= shortest {
				visit(line[i : i+n])
			}
		}
	}
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func nameLength(text []byte) (n int) {
	for n < len(text) && isNameByte(text[n]) {
		n++
	}
	return n
}

// nextStatement returns the opcode, with its modifiers, of a line's first statement, and the line after that.
func nextStatement(line []byte) (word, rest []byte) {
	for len(line) > 0 {
		n := 0
		for n < len(line) && (isNameByte(line[n]) || line[n] == '.' || line[n] == ':' || line[n] == '@' || line[n] == '!' || line[n] == '%') {
			n++
		}
		switch {
		case line[0] == '/':
			return nil, nil
		case n == 0:
			line = line[1:]
		case line[0] == '@' || line[n-1] == ':': // a guard, or a label
			line = line[n:]
		default:
			_, rest, _ = bytes.Cut(line[n:], []byte(";"))
			return line[:n], rest
		}
	}
	return nil, nil
}

func lookUp(word string) (version, sm int) {
	if word[0] == '.' { // a directive
		return 0, 0
	}
	parts := strings.Split(word, ".")
	for _, f := range features {
		if f.pattern[0] != word[0] && (f.pattern[0] != '*' || !strings.Contains(word, f.pattern[len("* "):][:3])) {
			continue // as nearly all do
		}
		opcode, modifiers, _ := strings.Cut(f.pattern, " ")
		if (opcode == parts[0] || opcode == "*") && hasAll(parts[1:], modifiers) {
			version, sm = max(version, f.ptx), max(sm, f.sm)
		}
	}
	if strings.Contains(word, ".proxy.tensormap") {
		version = 83 // whose .release and .acquire are older than those of other fences
	}
	return version, sm
}

func hasAll(parts []string, modifiers string) bool {
	for want := range strings.FieldsSeq(modifiers) {
		if !slices.ContainsFunc(parts, func(part string) bool {
			return part == want || strings.HasSuffix(want, "::") && strings.HasPrefix(part, want)
		}) {
			return false
		}
	}
	return true
}

// dataVersion looks for the masks that take the bytes of an unaligned pointer.
func dataVersion(line []byte) (version int) {
	for found := true; found; {
		if _, line, found = bytes.Cut(line, []byte("0xFF(")); found && len(line) > 0 {
			if version = max(version, 71); line[0] >= '0' && line[0] <= '9' || line[0] == '-' {
				return 73
			}
		}
	}
	return version
}

// functionName returns the name in the first line of a function.
func functionName(header []byte) string {
	if _, after, ok := bytes.Cut(header, []byte(") ")); ok {
		header = after // past its result
	}
	header, _, _ = bytes.Cut(header, []byte("("))
	return string(bytes.TrimSpace(header[bytes.LastIndexByte(header, ' ')+1:]))
}
