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

// Report returns a row for each kernel and architecture.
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
	return strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n")
}

// describeKernel returns what depends on all the code that a kernel reaches.
// A cubin among the inputs tells neither, so both may be unknown.
func describeKernel(p pack.Program, name string) (spills, cooperative string) {
	stores, readsGrid, unknown := 0, false, false
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		stores += p.Usage.BySymbol[queue[0]].SpillStores
		at, known := p.Winner(queue[0])
		unknown = unknown || known && at.Module.Machine != nil && at.Symbol().Kind != input.Variable
		if p.Module == nil || p.Module.Lookup(queue[0]) == nil {
			continue
		}
		s := p.Module.Lookup(queue[0])
		// A cooperative launch leaves the address of the grid's barrier in %envreg1 and %envreg2.
		readsGrid = readsGrid || slices.Contains(s.SpecialRegisters, "%envreg1")
		for _, ref := range s.Refs {
			if !seen[ref] {
				seen[ref], queue = true, append(queue, ref)
			}
		}
	}
	spills, cooperative = fmt.Sprint(stores), "no"
	if unknown {
		spills, cooperative = "?", "?"
	}
	if readsGrid {
		cooperative = "yes"
	}
	return spills, cooperative
}
