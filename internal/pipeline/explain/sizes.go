package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// Map returns the PTX's size by crate and by symbol.
func Map(programs []pack.Program) []byte {
	var out bytes.Buffer
	for _, p := range programs {
		if p.Module == nil {
			fmt.Fprintf(&out, "%s: no PTX, since all the code is machine code\n", p.Arch)
		} else {
			printMap(&out, p, mapRows(p))
		}
	}
	return out.Bytes()
}

// A mapRow is a symbol or a crate, with its bytes of PTX.
type mapRow struct {
	name, crate string
	size, count int
}

func mapRows(p pack.Program) (rows []mapRow) {
	byOutput := make(map[string]*resolve.Definition, len(p.Live))
	for _, d := range p.Live {
		byOutput[d.Output] = d
	}
	rest := len(p.Print())
	for _, s := range p.Module.Symbols {
		if !s.Defined {
			continue
		}
		row := mapRow{name: text.Demangle(s.Name), crate: "(made by LLVM)", size: s.TextSize(), count: 1}
		// Copies of a symbol get suffixes that start with a dollar sign.
		for name := s.Name; name != ""; name = strings.TrimSuffix(name[:max(strings.LastIndex(name, "$"), 0)], "_") {
			if d := byOutput[name]; d != nil {
				row.name, row.crate = d.String(), d.Module.Crate()
				break
			}
		}
		rows, rest = append(rows, row), rest-row.size
	}
	return append(rows, mapRow{name: "(header, declarations and debug sections)", crate: "(other)", size: rest})
}

func printMap(out *bytes.Buffer, p pack.Program, symbols []mapRow) {
	var crates []mapRow
	index, width, total := map[string]int{}, 0, 0
	for _, s := range symbols {
		if _, ok := index[s.crate]; !ok {
			index[s.crate] = len(crates)
			crates = append(crates, mapRow{name: s.crate})
		}
		total += s.size
		crate := &crates[index[s.crate]]
		crate.size, crate.count, width = crate.size+s.size, crate.count+s.count, max(width, len(s.crate))
	}
	largestFirst := func(a, b mapRow) int { return cmp.Or(b.size-a.size, cmp.Compare(a.name, b.name)) }
	slices.SortFunc(crates, largestFirst)
	slices.SortFunc(symbols, largestFirst)
	share := func(r mapRow) float64 { return 100 * float64(r.size) / float64(total) }

	fmt.Fprintf(out, "%s: %d bytes of PTX\n\n%10s %6s %8s  %s\n", p.Arch, total, "BYTES", "SHARE", "SYMBOLS", "CRATE")
	for _, r := range crates {
		fmt.Fprintf(out, "%10d %5.1f%% %8d  %s\n", r.size, share(r), r.count, text.Printable(r.name))
	}
	fmt.Fprintf(out, "\n%10s %6s  %-*s  %s\n", "BYTES", "SHARE", width, "CRATE", "SYMBOL")
	for _, r := range symbols {
		fmt.Fprintf(out, "%10d %5.1f%%  %-*s  %s\n", r.size, share(r), width, text.Printable(r.crate), text.Printable(r.name))
	}
}
