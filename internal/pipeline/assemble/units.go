package assemble

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

var errIndivisible = errors.New("its DWARF cannot be divided")

// inUnits assembles units side by side, and links them with the other files.
func (a *assembler) inUnits(ctx context.Context, units []unit, ptxasFlags, files, nvlinkFlags []string) ([]byte, error) {
	a.keepToBound(units)
	constants, err := a.placeConstants(ctx, units, ptxasFlags)
	if err != nil {
		return nil, err
	}
	lists, order := make([]ptxir.Unit, len(units)), make([]int, len(units))
	for i, p := range units {
		lists[i], order[i] = p.Unit, i
	}
	modules := a.code.Module.Partition(lists)
	if modules == nil {
		return nil, errIndivisible
	}
	a.log.Say(fmt.Sprintf("%s: assembling in %d units", a.Arch, len(units)))
	// The longest start first, so that all end together.
	slices.SortStableFunc(order, func(i, j int) int { return units[j].cost - units[i].cost })
	results, paths, done := make([]assembled, len(units)), make([]string, len(units)), a.log.Expect("assembling", len(units))
	group, unitsCtx := errgroup.WithContext(ctx)
	group.SetLimit(cap(a.Permits))
	for _, i := range order {
		group.Go(func() (err error) {
			defer done()
			if a.limitsRegisters(ptxasFlags) {
				units[i].registers = 0 // the user's limit stands
			}
			name := fmt.Sprintf("%s.ptxas%d", a.Arch, i)
			if !units[i].whole {
				if err := a.Passes.Relocatable(&pass.Module{Module: modules[i], Name: name, Target: a.PassTarget}); err != nil {
					return passes.Explain(err)
				}
			}
			flags := slices.Concat(ptxasFlags, units[i].flags())
			if units[i].whole {
				flags = append(flags, a.frameFlags(units[i].Own)...)
			}
			if results[i], err = a.ptxas(unitsCtx, name, modules[i].Bytes(), flags); err == nil {
				paths[i], err = results[i].file(a.Runner)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	a.openUnits = nil
	for i, result := range results {
		if a.record(result.log, a.PtxasArgs); units[i].whole && a.needsFrames(units[i].Own) {
			a.openUnits = append(a.openUnits, units[i].Unit)
		}
	}
	cubin, err := a.nvlink(ctx, slices.Concat(files, paths), nvlinkFlags)
	if err == nil {
		err = checkConstants(cubin, constants)
	}
	return cubin, err
}

// limitsRegisters reports whether the user has set a limit, here or when compiling.
func (a *assembler) limitsRegisters(ptxasFlags []string) bool {
	return slices.ContainsFunc(slices.Concat(ptxasFlags, a.PtxasArgs), func(arg string) bool { return strings.Contains(arg, "maxrregcount") })
}

// mixedUnits is what nvlink says of any units that are linked with those of -ewp. The layout
// keeps them to what cudadevrt is: functions that are called by name, and variables.
const mixedUnits = "-ewp compiled objects should only link with libcudadevrt"
