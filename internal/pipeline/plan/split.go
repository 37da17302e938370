// Package plan is the fourth step of a link. It divides a program's bitcode into
// parts, and says how much the optimiser is to do to each. It starts nothing and
// reads no bitcode.
//
// Parts compile side by side. And rustc has optimised most functions as far as
// they go: a link adds nothing to one unless it has something from another module
// to inline. Such functions go to parts of their own, which skip the optimiser.
//
// The plan depends on the inputs alone, so that the output does too.
package plan

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/support/runs"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Request says how to plan.
type Request struct {
	Optimize target.Level
	// OnePart and SmallestParts override the size that links fastest.
	OnePart, SmallestParts bool
	// KeepLists is set if the output is IR.
	KeepLists bool
}

// compiles reports whether d is for LLVM. Codegen itself prints the bulk data of PTX.
func (r Request) compiles(d *resolve.Definition) bool {
	return d.Module != nil && d.Module.IsIR() && (!d.Bulk || r.KeepLists)
}

// Parts returns the parts of a program. Each live definition that LLVM compiles
// is Private or Exported in exactly one.
func Parts(graph *resolve.Graph, request Request) []*Part {
	defs := slices.DeleteFunc(slices.Clone(graph.Live), func(d *resolve.Definition) bool {
		// A list such as llvm.used has done its work, unless a later link is to read it.
		return !request.compiles(d) || d.IsList() && !request.KeepLists
	})
	s := &splitter{triage: newTriage(graph, defs, request), owner: map[*resolve.Definition]*Part{}}
	if !s.canSplit(defs) {
		whole := &Part{Treatment: Optimise}
		for _, d := range defs {
			whole.add(d)
			whole.Weight += optimiserWeight * d.Size
		}
		return s.assignOwners([]*Part{whole})
	}
	s.cutChains(defs)
	parts := s.pack(s.groups(defs))
	if len(parts) == 0 {
		return nil
	}
	return s.assignOwners(parts)
}

// A splitter divides a program's bitcode into parts.
type splitter struct {
	*triage
	owner map[*resolve.Definition]*Part
}

// A group is a function that needs a body of its own, with all that may be inlined into it.
type group struct {
	defs      []*resolve.Definition
	treatment Treatment
	weight    int
}

// canSplit reports whether separate parts can be joined as PTX.
func (s *splitter) canSplit(defs []*resolve.Definition) bool {
	return len(defs) > 0 && !s.OnePart && !s.Indivisible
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
	g := group{defs: []*resolve.Definition{head}, treatment: s.treatment(head), weight: head.Size}
	seen := map[*resolve.Definition]bool{head: true}
	for i := 0; i < len(g.defs); i++ {
		for _, d := range s.visibleFrom(g.defs[i], g.treatment) {
			if !seen[d] {
				seen[d], g.defs, g.weight = true, append(g.defs, d), g.weight+d.Size
			}
		}
	}
	if s.Optimize != target.O0 && slices.ContainsFunc(g.defs, s.isUnoptimised) {
		g.treatment = max(g.treatment, Optimise)
	}
	if s.DebugInfo == llvmir.FullDebug {
		g.weight += describedWeight
	}
	if g.treatment >= InlineAndTidy {
		g.weight *= optimiserWeight
	}
	return g
}

// Up to fewParts, a link takes noticeably longer if its parts end at different times.
const fewParts = 12

// partSize returns about the most that a part should weigh. Each part costs as much as compiling some
// forty instructions, and many small parts keep many cores busy. It has few values, so that an edit seldom changes it.
func (s *splitter) partSize(total int) int {
	size := 500
	for size < 2000 && size*size < 200*total {
		size *= 2
	}
	if s.Optimize == target.O0 {
		size *= 3
	}
	for s.DebugInfo != llvmir.NoDebug && size < total/fewParts {
		size *= 2 // each part pays for all of its modules' debug nodes, used or not
	}
	return size
}

// pack makes parts of groups in the order reached, which keeps neighbours together.
func (s *splitter) pack(groups []group) (parts []*Part) {
	total, weights, most := 0, map[Treatment]int{}, CompileOnly
	for _, g := range groups {
		total, weights[g.treatment], most = total+g.weight, weights[g.treatment]+g.weight, max(most, g.treatment)
	}
	const notWorthAPart = 40
	size, split := s.partSize(total), runs.Split[group]
	if total/fewParts <= size {
		split = runs.SplitEvenly[group]
	}
	if s.DebugInfo != llvmir.NoDebug {
		// A module's functions share the descriptions of their types, which each part must repeat.
		place := make(map[*input.Module]int, len(s.Linked))
		for i, m := range s.Linked {
			place[m] = i
		}
		slices.SortStableFunc(groups, func(a, b group) int { return place[a.defs[0].Module] - place[b.defs[0].Module] })
	}
	var byTreatment [ThreadAndOptimise + 1][]group
	for _, g := range groups {
		switch {
		case s.SmallestParts:
			parts = append(parts, s.newPart(g.treatment, g))
		case weights[g.treatment] < notWorthAPart:
			byTreatment[most] = append(byTreatment[most], g)
		default:
			byTreatment[g.treatment] = append(byTreatment[g.treatment], g)
		}
	}
	for treatment, groups := range byTreatment {
		// A group that is larger than a part leaves the rest as they would be without it.
		var small []group
		for _, g := range groups {
			if g.weight >= size {
				parts = append(parts, s.newPart(Treatment(treatment), g))
			} else {
				small = append(small, g)
			}
		}
		for _, run := range split(small, size, func(g group) (string, int) { return g.defs[0].Output, g.weight }) {
			parts = append(parts, s.newPart(Treatment(treatment), run...))
		}
	}
	return parts
}

func (s *splitter) newPart(treatment Treatment, groups ...group) *Part {
	part := &Part{Treatment: treatment}
	for _, g := range groups {
		part.add(g.defs...)
		part.Weight += g.weight
		s.owner[g.defs[0]] = part
	}
	return part
}

// assignOwners gives each definition that has no owner yet to the first part that
// needs it, and marks what other parts must be able to see.
func (s *splitter) assignOwners(parts []*Part) []*Part {
	for _, part := range parts {
		for _, d := range part.Definitions {
			s.owner[d] = cmp.Or(s.owner[d], part)
		}
	}
	shared := map[*resolve.Definition]bool{}
	for _, part := range parts {
		for i := 0; i < len(part.Definitions); i++ { //nolint:intrange // part.Definitions grows
			shared[part.Definitions[i]] = shared[part.Definitions[i]] || s.owner[part.Definitions[i]] != part
			for _, d := range part.Definitions[i].Uses {
				if s.compiles(d) && s.owner[d] == nil {
					s.owner[d] = part
					part.add(d)
				}
				shared[d] = shared[d] || s.owner[d] != part
			}
		}
	}
	// Module assembly goes to a part that the join is sure to keep.
	home := parts[0]
	if i := slices.IndexFunc(s.Live, func(d *resolve.Definition) bool { return d.Root && s.owner[d] != nil }); i >= 0 {
		home = s.owner[s.Live[i]]
	}
	for _, part := range parts {
		part.HasAssembly = s.Assembly != "" && part == home
		for _, d := range part.Definitions {
			if s.owner[d] != part {
				part.Roles[d] = Copied
			} else if shared[d] || d.Root || d.UsedByName {
				part.Roles[d] = Exported
			}
		}
	}
	return parts
}
