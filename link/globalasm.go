package link

import (
	"iter"
	"slices"
	"strings"
)

// gatherAssembly takes the PTX of every global_asm!, in archives too. What it
// defines and who uses that is known only to ptxas, so all of it is kept. A name
// that occurs in it is not undefined, and is kept if the inputs define it.
func (p *program) gatherAssembly() {
	var texts []string
	for _, m := range p.modules {
		if m.bitcode != nil && m.bitcode.Asm != "" {
			texts = append(texts, m.bitcode.Asm)
		}
	}
	slices.Sort(texts) // the inputs' order must not show
	p.assembly = strings.Join(texts, "\n")
	p.inAssembly = map[string]bool{}
	for name := range namesIn(p.assembly) {
		p.inAssembly[name] = true
	}
	p.keepNamedIn(p.assembly, nil)
}

// keepNamedIn keeps the external definitions that assembly names, under those names.
func (p *program) keepNamedIn(assembly string, from *definition) {
	for name := range namesIn(assembly) {
		if at, ok := p.table.winners[name]; ok && !at.module.isStandardLibrary() {
			d := p.reachByName(at, from)
			d.root, d.foreign = true, true
		}
	}
}

// namesIn yields the words of PTX that could be symbols: not registers,
// directives, or opcodes with modifiers.
func namesIn(assembly string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(assembly) {
			line, _, _ = strings.Cut(line, "//")
			for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r > 0x7f || !isNameByte(byte(r)) && r != '.' && r != '%' }) {
				if !strings.ContainsAny(word, ".%") && !yield(word) {
					return
				}
			}
		}
	}
}
