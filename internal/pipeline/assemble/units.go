package assemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/support/runs"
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
		lists[i].HidesLines = true
	}
	moduleOf := a.code.Module.Partition(lists)
	if moduleOf == nil {
		return nil, errIndivisible
	}
	a.log.Say(fmt.Sprintf("%s: assembling in %d units", a.Arch, len(units)))
	// The longest start first, so that all end together. But those that the cache is likely to have can be fetched meanwhile.
	urgency := make([]int, len(units))
	for i, p := range units {
		if urgency[i] = p.cost; !slices.ContainsFunc(slices.Concat(p.Own, p.Copies), func(s *ptxir.Symbol) bool { return s.Fresh }) {
			urgency[i] -= math.MaxInt32
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(urgency[j], urgency[i]) })
	results, paths, done := make([]assembled, len(units)), make([]string, len(units)), a.log.Expect("assembling", len(units))
	group, unitsCtx := errgroup.WithContext(ctx)
	group.SetLimit(cap(a.Permits) + 1) // one is made ready while the others run
	ended := make(chan struct{}, len(units))
	for place, i := range order {
		if place == cap(a.Permits) {
			<-ended // or it would be ready before the longest, and take its permit
		}
		group.Go(func() (err error) {
			defer func() { done(); ended <- struct{}{} }()
			if a.limitsRegisters(ptxasFlags) {
				units[i].registers = 0 // the user's limit stands
			}
			name, module := a.nameOf(units[i]), moduleOf(i)
			if !units[i].whole {
				if err := a.Passes.Relocatable(&pass.Module{Module: module, Name: name, Target: a.PassTarget}); err != nil {
					return passes.Explain(err)
				}
			}
			flags := slices.Concat(ptxasFlags, units[i].flags())
			if units[i].whole {
				flags = append(flags, a.frameFlags(units[i].Own)...)
			}
			if results[i], err = a.ptxas(unitsCtx, name, module.Bytes(), flags); err == nil && module.Hidden != nil {
				lined := assembled{name: name + ".lines", log: results[i].log}
				lined.cubin, err = withLines(results[i].cubin, *module.Hidden)
				results[i] = lined
			}
			if err == nil {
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

// nameOf returns what a unit's files are called. ptxas writes that into a cubin with debug information, so it must not follow from the other units.
func (a *assembler) nameOf(p unit) string {
	name := fmt.Sprintf("%s.ptxas.%016x", a.Arch, runs.Hash(p.Own[0].Name))
	if a.constantsMove {
		name += ".again"
	}
	return name
}

// limitsRegisters reports whether the user has set a limit, here or when compiling.
func (a *assembler) limitsRegisters(ptxasFlags []string) bool {
	return slices.ContainsFunc(slices.Concat(ptxasFlags, a.PtxasArgs), func(arg string) bool { return strings.Contains(arg, "maxrregcount") })
}

// mixedUnits is what nvlink says of any units that are linked with those of -ewp. The layout
// keeps them to what cudadevrt is: functions that are called by name, and variables.
const mixedUnits = "-ewp compiled objects should only link with libcudadevrt"
