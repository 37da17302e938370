package stubs

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// Only the device link sees the C++ that a Rust kernel calls. If that synchronises the grid, the
// device-link object defines a symbol, to which the kernel's stub has a weak reference.

func cooperativeSymbol(module, kernel string) string { return module + "_cooperative_" + kernel }

// CooperativeSymbols returns those that a device link must define.
func CooperativeSymbols(set *input.Set, programs []pack.Program) (symbols []string) {
	for _, host := range set.Hosts {
		if !host.IsFromRust() || !host.IsPending() {
			continue
		}
		for _, p := range programs {
			for _, d := range p.Live {
				if d.Kind != input.Kernel || d.Module.File != host.File || d.Module.Member != host.Member || !synchronisesGrid(d) {
					continue
				}
				for _, module := range host.Modules {
					symbols = append(symbols, cooperativeSymbol(module, d.Name))
				}
			}
		}
	}
	slices.Sort(symbols)
	return slices.Compact(symbols)
}

func synchronisesGrid(kernel *resolve.Definition) bool {
	var findsBarrier, arrives bool
	seen := map[*resolve.Definition]bool{kernel: true}
	for queue := []*resolve.Definition{kernel}; len(queue) > 0; queue = queue[1:] {
		if code, s := ptxOf(queue[0]); s != nil && s.Kind != ptxir.Variable {
			// A cooperative launch leaves the barrier's address in %envreg1. With -G, any use of the grid reads that.
			if slices.Contains(s.SpecialRegisters, "%envreg1") {
				findsBarrier, arrives = true, arrives || !code.Debug
			}
			arrives = arrives || code.Debug && strings.Contains(s.Text(), "atom.add.release.gpu")
		}
		for _, used := range queue[0].Uses {
			if !seen[used] && used.Module != nil && used.Kind != input.Kernel {
				seen[used], queue = true, append(queue, used)
			}
		}
	}
	return findsBarrier && arrives
}

// ptxOf also finds the PTX that came with machine code.
func ptxOf(d *resolve.Definition) (*ptxir.Module, *ptxir.Symbol) {
	code := d.Module.PTX
	if d.Module.Machine != nil {
		code = d.Module.Machine.PTX()
	}
	if code == nil {
		return nil, nil
	}
	return code, code.Lookup(d.Name)
}
