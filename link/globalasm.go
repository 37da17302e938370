package link

import (
	"slices"
	"strings"
)

// gatherAssembly takes the PTX of every global_asm!, in archives too. What it
// defines and who uses that is known only to ptxas, so all of it is kept, and
// a name that occurs in it is not undefined.
func (p *program) gatherAssembly() {
	var texts []string
	for _, m := range p.modules {
		if m.bitcode != nil && m.bitcode.Asm != "" {
			texts = append(texts, m.bitcode.Asm)
		}
	}
	slices.Sort(texts) // the inputs' order must not show
	p.assembly = strings.Join(texts, "\n")
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(p.assembly, func(r rune) bool { return r > 0x7f || !isNameByte(byte(r)) }) {
		words[word] = true
	}
	for _, d := range p.externs {
		d.supplied = d.supplied || words[d.name]
	}
}
