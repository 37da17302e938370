package codegen

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/support/runs"
)

// A glossary stands short tokens in for the names in one part's debug information, while LLVM has it.
// LLVM prints a line for each byte of a name, and Rust's mangled ones are most of its DWARF.
type glossary struct {
	names  [][]byte
	tokens map[string][]byte
}

// A token is a mark and then a number, in digits that are neither null nor that mark.
const (
	tokenMark  = 0x7f
	firstDigit = '!'
	tokenBase  = tokenMark - firstDigit
)

func (g *glossary) shorten(name []byte) []byte {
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

func (g *glossary) expand(token []byte) []byte {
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

// cutSections returns LLVM's PTX up to its DWARF, and the rest.
func cutSections(text []byte) (code, sections []byte) {
	at := bytes.Index(text, []byte("\n\t.section\t.debug"))
	if at < 0 {
		return text, nil
	}
	return text[: at+1 : at+1], text[at+1:]
}

// finishDebugInfo returns a part's PTX with its real names. DWARF cites labels as if they were module-wide,
// so those get numbers that follow from the part's name, which spares the join from renaming them.
func (g *glossary) finishDebugInfo(code, sections []byte, partName string) ([]byte, error) {
	number := fmt.Sprint(1e5 + runs.Hash(partName)%9e5)
	var pairs []string
	for _, stem := range [...]string{"$L__func_begin", "$L__func_end", "$L__tmp", "$L__info_string", "__local_depot"} {
		pairs = append(pairs, stem, stem+number)
	}
	rename := strings.NewReplacer(pairs...).Replace
	var all, kept []dwarf.Section
	for text := range strings.SplitSeq(string(sections), "\t.section\t") {
		name, rest, _ := strings.Cut(text, "{")
		data, _, _ := strings.Cut(rest, "}")
		s := dwarf.Section{Name: strings.TrimSpace(name), Text: data}
		if all = append(all, s); s.Name == ".debug_str" {
			text, err := dwarf.RewriteStrings(rename(data), g.expand)
			if err != nil {
				return nil, err
			}
			kept = append(kept, dwarf.Section{Name: s.Name, Text: text})
		}
	}
	info, err := dwarf.Read(all)
	if err != nil {
		return nil, err
	}
	out := []byte(rename(string(code)))
	if !info.IsEmpty() {
		var w dwarf.Writer
		w.Add(info, dwarf.Rewrite{Name: rename, String: g.expand})
		kept = append(kept, w.Sections()...)
	}
	for _, s := range kept {
		out = fmt.Appendf(out, "\t.section\t%s\n\t{%s}\n", s.Name, s.Text)
	}
	return out, nil
}
