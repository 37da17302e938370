package link

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/ptx"
)

// explain prints, for each name in Why, a shortest chain of uses from a root.
func (p *program) explain() {
	const most = 5
	if p != p.programs[0] {
		return
	}
	for _, name := range p.Why {
		found := p.findLive(name)
		if len(found) == 0 {
			p.print(name + " is not linked: no kernel or exported symbol reaches it")
		}
		for _, d := range found[:min(len(found), most)] {
			p.print(d.chain()...)
		}
		if len(found) > most {
			p.print(fmt.Sprintf("%d more symbols match %s", len(found)-most, name))
		}
	}
}

// findLive returns the definitions called name, mangled or not, or else those
// whose names contain it.
func (p *program) findLive(name string) (exact []*definition) {
	var partial []*definition
	for _, d := range slices.Concat(p.live, p.externs) {
		if plain := d.String(); name == d.name || name == d.output || name == plain {
			exact = append(exact, d)
		} else if strings.Contains(plain, name) {
			partial = append(partial, d)
		}
	}
	if len(exact) == 0 {
		return partial
	}
	return exact
}

func (d *definition) chain() []string {
	var lines []string
	for at := d; at != nil; at = at.parent {
		role, where := "uses", "undefined"
		if at.module != nil {
			where = at.module.short()
		}
		if at.parent == nil && at.kind == kernel {
			role = "kernel"
		} else if at.parent == nil {
			role = "export"
		}
		lines = append(lines, fmt.Sprintf("  %-6s  %s (%s)", role, at, where))
	}
	lines = append(lines, d.String()+" is linked because:")
	slices.Reverse(lines)
	return lines
}

// A mapRow is a symbol or a crate, with its bytes of PTX.
type mapRow struct {
	name, crate string
	size, count int
}

func (l *linker) writeMap() error {
	var out bytes.Buffer
	for _, p := range l.programs {
		if p.text == nil {
			fmt.Fprintf(&out, "%s: no PTX, since all the code is machine code\n", p.arch)
			continue
		}
		p.printMap(&out, p.mapRows(p.ptx))
	}
	return l.writeFile(l.Map, out.Bytes())
}

func (p *program) mapRows(m *ptx.Module) (rows []mapRow) {
	byOutput := make(map[string]*definition, len(p.live))
	for _, d := range p.live {
		byOutput[d.output] = d
	}
	rest := len(p.text)
	for _, s := range m.Symbols {
		if !s.Defined {
			continue
		}
		row := mapRow{name: text.Demangle(s.Name), crate: "(made by LLVM)", size: s.TextSize, count: 1}
		// Copies of a symbol get suffixes that start with a dollar sign.
		for name := s.Name; name != ""; name = strings.TrimSuffix(name[:max(strings.LastIndex(name, "$"), 0)], "_") {
			if d := byOutput[name]; d != nil {
				row.name, row.crate = d.String(), d.module.crate()
				break
			}
		}
		rows, rest = append(rows, row), rest-row.size
	}
	return append(rows, mapRow{name: "(header, declarations and debug sections)", crate: "(other)", size: rest})
}

func (p *program) printMap(out *bytes.Buffer, symbols []mapRow) {
	var crates []mapRow
	index, width := map[string]int{}, 0
	for _, s := range symbols {
		if _, ok := index[s.crate]; !ok {
			index[s.crate] = len(crates)
			crates = append(crates, mapRow{name: s.crate})
		}
		crate := &crates[index[s.crate]]
		crate.size, crate.count, width = crate.size+s.size, crate.count+s.count, max(width, len(s.crate))
	}
	largestFirst := func(a, b mapRow) int { return cmp.Or(b.size-a.size, cmp.Compare(a.name, b.name)) }
	slices.SortFunc(crates, largestFirst)
	slices.SortFunc(symbols, largestFirst)
	share := func(r mapRow) float64 { return 100 * float64(r.size) / float64(len(p.text)) }

	fmt.Fprintf(out, "%s: %d bytes of PTX\n\n%10s %6s %8s  %s\n", p.arch, len(p.text), "BYTES", "SHARE", "SYMBOLS", "CRATE")
	for _, r := range crates {
		fmt.Fprintf(out, "%10d %5.1f%% %8d  %s\n", r.size, share(r), r.count, text.Printable(r.name))
	}
	fmt.Fprintf(out, "\n%10s %6s  %-*s  %s\n", "BYTES", "SHARE", width, "CRATE", "SYMBOL")
	for _, r := range symbols {
		fmt.Fprintf(out, "%10d %5.1f%%  %-*s  %s\n", r.size, share(r), width, text.Printable(r.crate), text.Printable(r.name))
	}
}
