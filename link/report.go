package link

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// kernelUsage is what ptxas and nvlink said of one architecture's code.
type kernelUsage struct {
	arch     cuda.Arch
	bySymbol map[string]cuda.Usage
}

// printReport prints a row for each kernel and architecture.
func (l *linker) printReport() {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "ARCH\tREGISTERS\tSPILLS\tSTACK\tSHARED\tCOOPERATIVE\tKERNEL")
	for _, p := range l.programs {
		for _, name := range p.kernels() {
			usage := p.usage.bySymbol[name]
			spills, cooperative := p.describeKernel(name)
			_, _ = fmt.Fprintf(w, "%s\t%d\t%s\t%d\t%d\t%s\t%s\n",
				p.usage.arch, usage.Registers, spills, usage.Stack, usage.Shared, cooperative, text.Printable(text.Demangle(name)))
		}
	}
	_ = w.Flush() // a strings.Builder cannot fail
	l.print(strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n")...)
}

// describeKernel returns what depends on all the code that a kernel reaches.
// A cubin among the inputs tells neither, so both may be unknown.
func (p *program) describeKernel(name string) (spills, cooperative string) {
	stores, readsGrid, opaque := 0, false, false
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		stores += p.usage.bySymbol[queue[0]].SpillStores
		at, known := p.table.winners[queue[0]]
		opaque = opaque || known && at.module.machine != nil && at.symbol().kind != variable
		if p.ptx == nil || p.ptx.Lookup(queue[0]) == nil {
			continue
		}
		s := p.ptx.Lookup(queue[0])
		// A cooperative launch leaves the address of the grid's barrier in %envreg1 and %envreg2.
		readsGrid = readsGrid || slices.Contains(s.SpecialRegisters, "%envreg1")
		for _, ref := range s.Refs {
			if !seen[ref] {
				seen[ref], queue = true, append(queue, ref)
			}
		}
	}
	spills, cooperative = fmt.Sprint(stores), "no"
	if opaque {
		spills, cooperative = "?", "?"
	}
	if readsGrid {
		cooperative = "yes"
	}
	return spills, cooperative
}
