// Package plan is the fourth step of a link. It divides a program's bitcode into
// units, and says how much the optimiser is to do to each. It starts nothing and
// reads no bitcode.
//
// Units compile side by side. And rustc has optimised most functions as far as
// they go: a link adds nothing to one unless it has something from another module
// to inline. Such functions go to units of their own, which skip the optimiser.
//
// The plan depends on the inputs alone, so that the output does too.
package plan

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/support/runs"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Request says how to plan.
type Request struct {
	Optimize target.Level
	// OneUnit and SmallestUnits override the size that links fastest.
	OneUnit, SmallestUnits bool
	// KeepLists is set if the output is IR.
	KeepLists bool
}

// compiles reports whether d is for LLVM. Codegen itself prints the bulk data of PTX.
func (r Request) compiles(d *resolve.Definition) bool {
	return d.Module != nil && d.Module.IsIR() && (!d.Bulk || r.KeepLists)
}

// Units returns the units of a program. Each live definition that LLVM compiles
// is Private or Exported in exactly one.
func Units(graph *resolve.Graph, request Request) []*Unit {
	defs := slices.DeleteFunc(slices.Clone(graph.Live), func(d *resolve.Definition) bool {
		// A list such as llvm.used has done its work, unless a later link is to read it.
		return !request.compiles(d) || d.IsList() && (!request.KeepLists || len(d.Uses) == 0)
	})
	s := &splitter{policy: newPolicy(graph, defs, request), owner: map[*resolve.Definition]*Unit{}}
	if !s.canSplit(defs) {
		whole := &Unit{OptLevel: Optimise, hasLongChain: s.keepChainsShort(defs)}
		for _, d := range defs {
			whole.add(d)
			whole.Weight += optimiserWeight * d.Size
		}
		return s.assignOwners([]*Unit{whole})
	}
	s.breakChains(defs)
	units := s.pack(s.groups(defs))
	if len(units) == 0 {
		return nil
	}
	return s.assignOwners(units)
}

// A splitter divides a program's bitcode into units.
type splitter struct {
	*policy
	owner map[*resolve.Definition]*Unit
}

// A group is a function that needs a body of its own, with all that may be inlined into it.
type group struct {
	defs     []*resolve.Definition
	optLevel OptLevel
	weight   int
}

// canSplit reports whether separate units can be joined as PTX.
func (s *splitter) canSplit(defs []*resolve.Definition) bool {
	return len(defs) > 0 && !s.OneUnit && !s.Indivisible
}

// groups returns a group for each root, and for each function that has a
// use which inlining cannot remove.
func (s *splitter) groups(defs []*resolve.Definition) (groups []group) {
	needsBody := map[*resolve.Definition]bool{}
	for _, d := range defs {
		inlined := make(map[*resolve.Definition]bool, len(d.Calls))
		for _, callee := range s.inlined(d) {
			inlined[callee] = true
		}
		for _, used := range d.Uses {
			needsBody[used] = needsBody[used] || !inlined[used] || used.Taken
		}
	}
	for _, d := range defs {
		if d.Root || d.UsedByName || needsBody[d] && d.Kind != input.Variable {
			groups = append(groups, s.group(d))
		}
	}
	return groups
}

// optimiserWeight is about how many times longer code takes with the optimiser than without.
const optimiserWeight = 2

// describedWeight is what a function's entry in the DWARF costs, in instructions.
const describedWeight = 8

func (s *splitter) group(head *resolve.Definition) group {
	g := group{defs: []*resolve.Definition{head}, optLevel: s.levelOf(head), weight: head.Size}
	seen := map[*resolve.Definition]bool{head: true}
	for i := 0; i < len(g.defs); i++ {
		for _, d := range s.visibleFrom(g.defs[i], g.optLevel) {
			if !seen[d] {
				seen[d], g.defs, g.weight = true, append(g.defs, d), g.weight+d.Size
			}
		}
	}
	if s.Optimize != target.O0 && slices.ContainsFunc(g.defs, s.isUnoptimised) {
		g.optLevel = max(g.optLevel, Optimise)
	}
	if s.DebugInfo == llvmir.FullDebug {
		g.weight += describedWeight
	}
	if g.optLevel >= InlineAndTidy {
		g.weight *= optimiserWeight
	}
	return g
}

// Up to fewUnits, a link takes noticeably longer if its units end at different times.
const fewUnits = 12

// unitSize returns about the most that a unit should weigh. Each unit costs as much as compiling some
// forty instructions, and many small units keep many cores busy. It has few values, so that an edit seldom changes it.
func (s *splitter) unitSize(total int) int {
	size := 500
	for size < 2000 && size*size < 200*total {
		size *= 2
	}
	if s.Optimize == target.O0 {
		size *= 3
	}
	for s.DebugInfo != llvmir.NoDebug && size < total/fewUnits {
		size *= 2 // each unit pays for all of its modules' debug nodes, used or not
	}
	return size
}

// pack makes units of groups in the order reached, which keeps neighbours together.
func (s *splitter) pack(groups []group) (units []*Unit) {
	total, weights, most := 0, map[OptLevel]int{}, CompileOnly
	for _, g := range groups {
		total, weights[g.optLevel], most = total+g.weight, weights[g.optLevel]+g.weight, max(most, g.optLevel)
	}
	const notWorthAUnit = 40
	size, split := s.unitSize(total), runs.Split[group]
	if total/fewUnits <= size {
		split = runs.SplitEvenly[group]
	}
	if s.DebugInfo != llvmir.NoDebug {
		// A module's functions share the descriptions of their types, which each unit must repeat.
		place := make(map[*input.Module]int, len(s.Linked))
		for i, m := range s.Linked {
			place[m] = i
		}
		slices.SortStableFunc(groups, func(a, b group) int { return place[a.defs[0].Module] - place[b.defs[0].Module] })
	}
	var byLevel [ThreadAndOptimise + 1][]group
	for _, g := range groups {
		switch {
		case s.SmallestUnits:
			units = append(units, s.newUnit(g.optLevel, g))
		case weights[g.optLevel] < notWorthAUnit:
			byLevel[most] = append(byLevel[most], g)
		default:
			byLevel[g.optLevel] = append(byLevel[g.optLevel], g)
		}
	}
	for optLevel, groups := range byLevel {
		// A group that is larger than a unit leaves the rest as they would be without it.
		var small []group
		for _, g := range groups {
			if g.weight >= size {
				units = append(units, s.newUnit(OptLevel(optLevel), g))
			} else {
				small = append(small, g)
			}
		}
		for _, run := range split(small, size, func(g group) (string, int) { return g.defs[0].Output, g.weight }) {
			units = append(units, s.newUnit(OptLevel(optLevel), run...))
		}
	}
	return units
}

func (s *splitter) newUnit(optLevel OptLevel, groups ...group) *Unit {
	unit := &Unit{OptLevel: optLevel}
	for _, g := range groups {
		unit.add(g.defs...)
		unit.Weight += g.weight
		s.owner[g.defs[0]] = unit
	}
	return unit
}

// assignOwners gives each definition that has no owner yet to the first unit that
// needs it, and marks what other units must be able to see.
func (s *splitter) assignOwners(units []*Unit) []*Unit {
	for _, unit := range units {
		for _, d := range unit.Definitions {
			s.owner[d] = cmp.Or(s.owner[d], unit)
		}
	}
	shared := map[*resolve.Definition]bool{}
	for _, unit := range units {
		for i := 0; i < len(unit.Definitions); i++ { //nolint:intrange // unit.Definitions grows
			shared[unit.Definitions[i]] = shared[unit.Definitions[i]] || s.owner[unit.Definitions[i]] != unit
			for _, d := range unit.Definitions[i].Uses {
				if s.compiles(d) && s.owner[d] == nil {
					s.owner[d] = unit
					unit.add(d)
				}
				shared[d] = shared[d] || s.owner[d] != unit
			}
		}
	}
	// Module assembly goes to a unit that the join is sure to keep.
	home := units[0]
	if i := slices.IndexFunc(s.Live, func(d *resolve.Definition) bool { return d.Root && s.owner[d] != nil }); i >= 0 {
		home = s.owner[s.Live[i]]
	}
	for _, unit := range units {
		unit.HasAssembly, unit.KeptCalls = s.Assembly != "" && unit == home, s.kept
		for _, d := range unit.Definitions {
			switch {
			case s.owner[d] != unit:
				unit.Roles[d] = Copied
			case shared[d] || d.Root || d.UsedByName:
				unit.Roles[d] = Exported
			case helper.IsPanicSite(d.Name):
				unit.Roles[d] = Exported // so that LLVM leaves it the argument that a later pass fills in
			}
		}
	}
	return units
}
