package codegen

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// canShareTypes reports whether all debug information is from Rust 1.73 or later. Other compilers define
// methods within their types, which LLVM refuses once modules share those.
func canShareTypes(modules []*input.Module) bool {
	return !slices.ContainsFunc(modules, func(m *input.Module) bool {
		return m.Bitcode != nil && !m.IsLibdevice() && (!m.Bitcode.FromRust() || m.Bitcode.LLVMVersion() < 17)
	})
}

const sectionStart = "\t.section\t"

// cutSections returns LLVM's PTX up to its DWARF, and the rest.
func cutSections(text []byte) (code, sections []byte) {
	at := bytes.Index(text, []byte("\n"+sectionStart+".debug"))
	if at < 0 {
		return text, nil
	}
	return text[: at+1 : at+1], text[at+1:]
}

// finish returns a part's text with its real names, except those in the DWARF's entries. The
// join writes each entry anew in any case, so they wait for that, in a last section.
func (g *glossary) finish(code, sections []byte) ([]byte, error) {
	names := g.inDWARF.Section()
	out := g.restore(make([]byte, 0, (len(code)+len(sections))*3/2+len(names.Text)), code)
	for text := range bytes.SplitSeq(sections, []byte(sectionStart)) {
		name, rest, _ := bytes.Cut(text, []byte("{"))
		data, _, _ := bytes.Cut(rest, []byte("}"))
		if name = bytes.TrimSpace(name); len(name) == 0 {
			continue
		}
		if out = fmt.Appendf(out, "%s%s {", sectionStart, name); string(name) != ".debug_str" {
			out = append(g.restore(out, data), "}\n"...)
			continue
		}
		strings, err := dwarf.RewriteStrings(g.restoreString(string(data)), g.inDWARF.Expand)
		if err != nil {
			return nil, err
		}
		out = append(append(out, strings...), "}\n"...)
	}
	return append(append(fmt.Appendf(out, "%s%s { ", sectionStart, names.Name), names.Text...), " }\n"...), nil
}
