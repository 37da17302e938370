package resolve

import (
	"errors"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/stack"
)

// StackLimits returns the limits for each kernel's output name: its marker's, or else the link's.
func (g *Graph) StackLimits(link stack.Limits) func(kernel string) stack.Limits {
	marked := map[string]stack.Limits{}
	for _, d := range g.Live {
		if d.Kind == input.Kernel && d.Marker() != nil {
			marked[d.Output] = stack.Limits{Depth: d.Marker().RecursionDepth, Size: d.Marker().StackSize}
		}
	}
	return func(kernel string) stack.Limits { return marked[kernel].Or(link) }
}

// CheckStacks refuses the kernels that cannot be given what they need.
func (g *Graph) CheckStacks(needs map[string]stack.Need) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if why, help := needs[name].Excess(); why != "" {
			errs = append(errs, g.ByOutput(name).Refusal(why, help))
		}
	}
	return errors.Join(errs...)
}
