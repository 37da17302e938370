package assemble

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// ptxas -ewp gives the constants that a unit declares their offsets there and then. So one unit defines
// all of them and is assembled first, and the others declare them in the order that it gave them.

// errConstantsMoved reports that nvlink has put another cubin's constants among them.
var errConstantsMoved = errors.New("nvlink moved the variables in constant memory")

func isConstant(s *ptxir.Symbol) bool { return s.Kind == ptxir.Variable && s.Space == ptxir.ConstSpace }

// placeConstants tells the units that are whole programs where the constants are, and returns their offsets.
func (a *assembler) placeConstants(ctx context.Context, units []unit, ptxasFlags []string) (map[string]uint64, error) {
	m := a.code.Module
	usesConstant := func(s *ptxir.Symbol) bool {
		return slices.ContainsFunc(s.Refs, func(name string) bool { return isConstant(m.Lookup(name)) })
	}
	needsThem := func(p unit) bool { return p.whole && slices.ContainsFunc(slices.Concat(p.Own, p.Copies), usesConstant) }
	if !slices.ContainsFunc(units, needsThem) {
		return nil, nil
	}
	owner := units[slices.IndexFunc(units, func(p unit) bool { return isConstant(p.Own[0]) })]
	result, err := a.ptxas(ctx, a.Arch.String()+".constants", m.Partition([]ptxir.Unit{owner.Unit})(0).Bytes(), slices.Concat(ptxasFlags, owner.flags()))
	if err != nil {
		return nil, err
	}
	offsets, err := offsetsOf(result.cubin, func(name string) bool { s := m.Lookup(name); return s != nil && isConstant(s) })
	inOrder := slices.SortedStableFunc(slices.Values(owner.Own), func(a, b *ptxir.Symbol) int {
		return cmp.Or(cmp.Compare(offsets[a.Name], offsets[b.Name]), cmp.Compare(a.DataSize, b.DataSize))
	})
	for i := range units {
		if units[i].whole {
			units[i].Constants = inOrder
		}
	}
	return offsets, err
}

func offsetsOf(cubin []byte, isWanted func(name string) bool) (map[string]uint64, error) {
	f, err := object.ParseELF(cubin)
	if err != nil {
		return nil, err
	}
	symbols, err := f.Symbols()
	offsets := map[string]uint64{}
	for _, s := range symbols {
		if s.Section > 0 && isWanted(string(s.Name)) {
			offsets[string(s.Name)] = s.Value
		}
	}
	return offsets, err
}

// checkConstants makes sure that the linked cubin has them where the units were told.
func checkConstants(cubin []byte, told map[string]uint64) error {
	if told == nil {
		return nil
	}
	offsets, err := offsetsOf(cubin, func(name string) bool { _, ok := told[name]; return ok })
	if err == nil && !maps.Equal(offsets, told) {
		return errConstantsMoved
	}
	return err
}
