package explain

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
)

// An item is a kernel or a constant, as a host finds it.
type item struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Crate string `json:"crate"`
	// Layout is text, since many readers of JSON round a number to 53 bits.
	Layout      string `json:"layout"`
	Cooperative bool   `json:"cooperative"`
}

// Manifest returns JSON that lists the kernels and the constants that a host can name, for any of the architectures.
func Manifest(programs []pack.Program) ([]byte, error) {
	items := []item{}
	for _, p := range programs {
		for _, d := range p.Live {
			if d.Module == nil {
				continue
			}
			it := item{Name: d.Output, Crate: d.Module.Crate(), Layout: joinLayout(d.Layout())}
			switch {
			case d.Kind == input.Kernel:
				it.Kind, it.Cooperative = "kernel", reachOf(p, d.Output).readsGrid
			case d.Kind == input.Variable && d.Root && d.Symbol().Binding >= input.Weak && d.Module.Machine == nil && d.Space() == llvmir.ConstantMemory:
				it.Kind = "constant"
			default:
				continue
			}
			items = append(items, it)
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.Name, b.Name) })
	merged := items[:0]
	for _, it := range items {
		if last := len(merged) - 1; last >= 0 && merged[last].Name == it.Name {
			merged[last].Cooperative = merged[last].Cooperative || it.Cooperative
		} else {
			merged = append(merged, it)
		}
	}
	data, err := json.MarshalIndent(map[string][]item{"items": merged}, "", "  ")
	return append(data, '\n'), err
}

func joinLayout(layout []uint64) string {
	numbers := make([]string, len(layout))
	for i, n := range layout {
		numbers[i] = strconv.FormatUint(n, 10)
	}
	return strings.Join(numbers, ":")
}
