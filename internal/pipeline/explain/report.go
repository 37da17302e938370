package explain

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// Report returns a row for each kernel and architecture, and then the calls that inlining between files has left.
func Report(programs []pack.Program) []string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "ARCH\tREGISTERS\tSPILLS\tSTACK\tSHARED\tCOOPERATIVE\tKERNEL")
	for _, p := range programs {
		for _, name := range p.Code.Kernels(p.Graph) {
			usage := p.Usage.BySymbol[name]
			spills, cooperative := describeKernel(p, name)
			_, _ = fmt.Fprintf(w, "%s\t%d\t%s\t%d\t%d\t%s\t%s\n",
				p.Usage.Arch, usage.Registers, spills, usage.Stack, usage.Shared, cooperative, text.Printable(text.Demangle(name)))
		}
	}
	_ = w.Flush() // a strings.Builder cannot fail
	lines := strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n")
	for _, p := range programs {
		lines = append(lines, callsLeft(p)...)
	}
	return lines
}

// describeKernel returns what depends on all the code that a kernel reaches.
func describeKernel(p pack.Program, name string) (spills, cooperative string) {
	r := reachOf(p, name)
	spills, cooperative = fmt.Sprint(r.spillStores), "no"
	if r.unknown {
		spills, cooperative = "?", "?"
	}
	if r.readsGrid {
		cooperative = "yes"
	}
	return spills, cooperative
}

// A reach sums up all the code that a kernel reaches.
type reach struct {
	spillStores int
	readsGrid   bool // it uses the barrier that a cooperative launch makes
	unknown     bool // some of it came as a cubin, which tells neither
}

func reachOf(p pack.Program, name string) (r reach) {
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		r.spillStores += p.Usage.BySymbol[queue[0]].SpillStores
		at, known := p.Winner(queue[0])
		r.unknown = r.unknown || known && at.Module.Machine != nil && at.Symbol().Kind != input.Variable
		if p.Module == nil || p.Module.Lookup(queue[0]) == nil {
			continue
		}
		s := p.Module.Lookup(queue[0])
		// A cooperative launch leaves the address of the grid's barrier in %envreg1 and %envreg2.
		r.readsGrid = r.readsGrid || slices.Contains(s.SpecialRegisters, "%envreg1")
		for _, ref := range s.Refs {
			if !seen[ref] {
				seen[ref], queue = true, append(queue, ref)
			}
		}
	}
	return r
}
