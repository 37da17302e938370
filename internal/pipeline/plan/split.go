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
	// ForPtxas is set if machine code is to be made. In a debug build these units are then ptxas's too, which takes several times as long as LLVM.
	ForPtxas bool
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
	return s.assignOwners(append(s.packLocations(defs), units...)) // they come first so as to own the names of their files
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

// unitSize returns about the most that a unit of a class should weigh, given the weights of the program and of
// the user's own code. Each unit costs as much as compiling some forty instructions, and in a debug build
// repeats the types that it shares with others. Small units keep many cores busy, and an edit compiles one again.
func (s *splitter) unitSize(c class, total, own int) int {
	switch debug := s.Optimize == target.O0; {
	case !debug && s.ForPtxas && c.optLevel == CompileOnly && total < 40000:
		return 700 // ptxas hides the cost in a cold link, but in a larger program every link would pay it
	case !debug && total < 2000:
		return 700
	case !debug:
		return 1400
	case !s.ForPtxas:
		return 4000
	case !c.edited || own > 10000:
		return 1500
	case own > 2000:
		return 700
	}
	return 300
}

// A class is the groups that may share a unit.
type class struct {
	optLevel OptLevel
	// edited is set for the user's own code. Its units are smaller, since it is what an edit changes.
	edited bool
}

// pack makes units of groups in the order of their names, which keeps neighbours together and which no edit changes.
func (s *splitter) pack(groups []group) (units []*Unit) {
	total, own, weights, most := 0, 0, map[OptLevel]int{}, CompileOnly
	for _, g := range groups {
		total, weights[g.optLevel], most = total+g.weight, weights[g.optLevel]+g.weight, max(most, g.optLevel)
		if g.defs[0].InWorkspace {
			own += g.weight
		}
	}
	// With debug information, a module's functions share the descriptions of their types.
	place := map[*input.Module]int{}
	for i := 0; s.DebugInfo == llvmir.FullDebug && i < len(s.Modules); i++ {
		place[s.Modules[i]] = i
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(place[b.defs[0].Module]-place[a.defs[0].Module], cmp.Compare(a.defs[0].Output, b.defs[0].Output))
	})
	const notWorthAUnit = 40
	classes := map[class][]group{}
	for _, g := range groups {
		c := class{g.optLevel, g.defs[0].InWorkspace}
		if weights[g.optLevel] < notWorthAUnit {
			c.optLevel = most
		}
		switch {
		case s.SmallestUnits:
			units = append(units, s.newUnit(g.optLevel, g))
		case g.weight >= s.unitSize(c, total, own): // which leaves the rest as they would be without it
			units = append(units, s.newUnit(c.optLevel, g))
		default:
			classes[c] = append(classes[c], g)
		}
	}
	for _, edited := range [...]bool{false, true} {
		for optLevel := range ThreadAndOptimise + 1 {
			c := class{optLevel, edited}
			for _, run := range runs.Split(classes[c], s.unitSize(c, total, own), group.describe) {
				units = append(units, s.newUnit(optLevel, run...))
			}
		}
	}
	return units
}

// packLocations returns units of the places in the source that panics report. They change whenever a line
// moves, and no code needs to be compiled again for that. Those that are known to be a dependency's stay with its code.
func (s *splitter) packLocations(defs []*resolve.Definition) (units []*Unit) {
	var locations []group
	for _, d := range defs {
		if d.IsLocation && s.owner[d] == nil && (s.DebugInfo != llvmir.FullDebug || d.Parent != nil && d.Parent.InWorkspace) {
			locations = append(locations, group{defs: []*resolve.Definition{d}, weight: 1})
		}
	}
	slices.SortFunc(locations, func(a, b group) int { return cmp.Compare(a.defs[0].Output, b.defs[0].Output) })
	const most = 4000
	for _, run := range runs.Split(locations, most, group.describe) {
		units = append(units, s.newUnit(CompileOnly, run...))
	}
	return units
}

func (g group) describe() (name string, weight int) { return g.defs[0].Output, g.weight }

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
			case s.Optimize == target.O0 && unit.OptLevel == CompileOnly:
				unit.Roles[d] = Exported // which costs nothing, and then a use in another unit does not change this one
			case helper.IsPanicSite(d.Name):
				unit.Roles[d] = Exported // so that LLVM leaves it the argument that a later pass fills in
			}
		}
	}
	return units
}
