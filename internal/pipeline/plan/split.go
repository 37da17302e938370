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
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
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

// Parts returns the parts of a program. Each live definition that LLVM compiles
// is Private or Exported in exactly one.
func Parts(graph *resolve.Graph, request Request) []*Part {
	defs := slices.DeleteFunc(slices.Clone(graph.Live), func(d *resolve.Definition) bool {
		// A list such as llvm.used has done its work, unless a later link is to read it.
		return !d.Module.IsIR() || d.IsList() && !request.KeepLists
	})
	s := &splitter{triage: newTriage(graph, defs, request), owner: map[*resolve.Definition]*Part{}}
	if !s.canSplit(defs) {
		whole := &Part{Treatment: Optimise}
		whole.add(defs...)
		return s.assignOwners([]*Part{whole})
	}
	return s.assignOwners(s.pack(s.groups(defs)))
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

// canSplit reports whether separate parts can be joined as PTX. DWARF would
// repeat in each, and assembly must stay with what it names.
func (s *splitter) canSplit(defs []*resolve.Definition) bool {
	return len(defs) > 0 && !s.OnePart && !s.Indivisible && s.Assembly == "" && s.DebugInfo != ir.FullDebug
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

func (s *splitter) group(head *resolve.Definition) group {
	c := group{defs: []*resolve.Definition{head}, treatment: s.treatment(head), weight: head.Size}
	seen := map[*resolve.Definition]bool{head: true}
	for i := 0; i < len(c.defs); i++ {
		for _, d := range s.visibleFrom(c.defs[i], c.treatment) {
			if !seen[d] {
				seen[d], c.defs, c.weight = true, append(c.defs, d), c.weight+d.Size
			}
		}
	}
	if s.Optimize != target.O0 && slices.ContainsFunc(c.defs, s.isUnoptimised) {
		c.treatment = max(c.treatment, Optimise)
	}
	if c.treatment >= InlineAndTidy {
		c.weight *= optimiserWeight
	}
	return c
}

// partSize returns the weight of a part. Each part costs as much as compiling
// some forty instructions, and many small parts keep many cores busy.
func (s *splitter) partSize(total int) int {
	size := min(max(12*int(math.Sqrt(float64(total))), 300), 1500)
	if s.Optimize == target.O0 {
		size *= 3
	}
	if s.DebugInfo != ir.NoDebug {
		size = max(size, total/8) // each part carries its modules' debug information whole
	}
	return size
}

// pack fills parts with groups in the order reached, which keeps neighbours together.
func (s *splitter) pack(groups []group) (parts []*Part) {
	total, weights, most := 0, map[Treatment]int{}, CompileOnly
	for _, c := range groups {
		total, weights[c.treatment], most = total+c.weight, weights[c.treatment]+c.weight, max(most, c.treatment)
	}
	const notWorthAPart = 40
	size, filling := s.partSize(total), map[Treatment]*Part{}
	for _, c := range groups {
		if weights[c.treatment] < notWorthAPart && !s.SmallestParts {
			c.treatment = most
		}
		t := filling[c.treatment]
		if t == nil || s.SmallestParts || t.Weight+c.weight > size && t.Weight > notWorthAPart && c.weight > notWorthAPart {
			t = &Part{Treatment: c.treatment}
			parts = append(parts, t)
			if c.weight < size || filling[c.treatment] == nil {
				filling[c.treatment] = t
			}
		}
		t.add(c.defs...)
		t.Weight += c.weight
		s.owner[c.defs[0]] = t
	}
	return parts
}

// assignOwners gives each definition that has no owner yet to the first part that
// needs it, and marks what other parts must be able to see.
func (s *splitter) assignOwners(parts []*Part) []*Part {
	for _, t := range parts {
		for _, d := range t.Definitions {
			s.owner[d] = cmp.Or(s.owner[d], t)
		}
	}
	shared := map[*resolve.Definition]bool{}
	for _, t := range parts {
		for i := 0; i < len(t.Definitions); i++ { //nolint:intrange // t.defs grows
			shared[t.Definitions[i]] = shared[t.Definitions[i]] || s.owner[t.Definitions[i]] != t
			for _, d := range t.Definitions[i].Uses {
				if d.Module != nil && d.Module.IsIR() && s.owner[d] == nil {
					s.owner[d] = t
					t.add(d)
				}
				shared[d] = shared[d] || s.owner[d] != t
			}
		}
	}
	for _, t := range parts {
		for _, d := range t.Definitions {
			if s.owner[d] != t {
				t.Roles[d] = Copied
			} else if shared[d] || d.Root || d.UsedByName {
				t.Roles[d] = Exported
			}
		}
	}
	return parts
}
