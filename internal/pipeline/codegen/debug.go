package codegen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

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

// cutSections returns LLVM's PTX up to its DWARF, and the rest.
func cutSections(text []byte) (code, sections []byte) {
	at := bytes.Index(text, []byte("\n\t.section\t.debug"))
	if at < 0 {
		return text, nil
	}
	return text[: at+1 : at+1], text[at+1:]
}

// finishDebugInfo returns a part's DWARF with its real names.
func (g *glossary) finishDebugInfo(sections []byte, oneUnit bool) ([]dwarf.Section, error) {
	var all, kept []dwarf.Section
	for text := range strings.SplitSeq(string(sections), "\t.section\t") {
		name, rest, _ := strings.Cut(text, "{")
		data, _, _ := strings.Cut(rest, "}")
		s := dwarf.Section{Name: strings.TrimSpace(name), Text: data}
		if all = append(all, s); s.Name == ".debug_str" {
			text, err := dwarf.RewriteStrings(g.restoreString(data), g.expand)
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
	if !info.IsEmpty() {
		rewrite := dwarf.Rewrite{Name: g.restoreCited, String: g.expand, OneUnit: oneUnit}
		kept = append(kept, dwarf.Merge([]dwarf.Module{{Info: info, Rewrite: rewrite}}, true)...)
	}
	return kept, nil
}

func appendSections(text []byte, sections []dwarf.Section) []byte {
	for _, s := range sections {
		text = append(append(fmt.Appendf(text, "\t.section\t%s\n\t{", s.Name), s.Text...), "}\n"...)
	}
	return text
}
