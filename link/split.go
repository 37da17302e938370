package link

import (
	"cmp"
	"math"
	"slices"
)

// A program is compiled in parts, for two reasons. Parts compile side by side.
// And rustc has optimised most functions as far as they go: a link adds nothing
// to one unless it has something from another module to inline. Such settled
// functions go to parts of their own, which skip the optimiser.
//
// The split depends on the inputs alone, so that the output does too.

// A splitter divides a program's bitcode into parts.
type splitter struct {
	*triage
	owner map[*definition]*part
}

// A cluster is a function that needs a body of its own, with all that may be inlined into it.
type cluster struct {
	defs      []*definition
	treatment treatment
	weight    int
}

func (p *program) split() []*part {
	defs := slices.DeleteFunc(slices.Clone(p.live), func(d *definition) bool { return !d.module.isIR() || d.isList() && !p.Emit.isIR() })
	s := &splitter{triage: p.newTriage(defs), owner: map[*definition]*part{}}
	if !s.canSplit(defs) {
		whole := &part{treatment: fresh}
		whole.add(defs...)
		return s.settle([]*part{whole})
	}
	return s.settle(s.pack(s.clusters(defs)))
}

// canSplit reports whether separate parts can be joined as PTX. DWARF would
// repeat in each, and assembly must stay with what it names.
func (s *splitter) canSplit(defs []*definition) bool {
	return len(defs) > 0 && s.Split != NoSplit && !s.mustBeWhole && s.assembly == "" && !s.Emit.isIR() && !s.hasDWARF()
}

// clusters returns a cluster for each root, and for each function that has a
// use which inlining cannot remove.
func (s *splitter) clusters(defs []*definition) (clusters []cluster) {
	needsBody := map[*definition]bool{}
	for _, d := range defs {
		inlined := make(map[*definition]bool, len(d.calls))
		for _, callee := range s.inlined(d) {
			inlined[callee] = true
		}
		for _, target := range d.uses {
			needsBody[target] = needsBody[target] || !inlined[target] || target.taken
		}
	}
	for _, d := range defs {
		if d.root || d.foreign || needsBody[d] && d.kind != variable {
			clusters = append(clusters, s.cluster(d))
		}
	}
	return clusters
}

// optimiserWeight is about how many times longer code takes with the optimiser than without.
const optimiserWeight = 2

func (s *splitter) cluster(head *definition) cluster {
	c := cluster{defs: []*definition{head}, treatment: s.treatment(head), weight: head.size()}
	seen := map[*definition]bool{head: true}
	for i := 0; i < len(c.defs); i++ {
		for _, d := range s.visibleFrom(c.defs[i], c.treatment) {
			if !seen[d] {
				seen[d], c.defs, c.weight = true, append(c.defs, d), c.weight+d.size()
			}
		}
	}
	if s.Optimize != O0 && slices.ContainsFunc(c.defs, s.isRaw) {
		c.treatment = max(c.treatment, fresh)
	}
	if c.treatment >= rework {
		c.weight *= optimiserWeight
	}
	return c
}

// partSize returns the weight of a part. Each part costs as much as compiling
// some forty instructions, and many small parts keep many cores busy.
func (s *splitter) partSize(total int) int {
	size := min(max(12*int(math.Sqrt(float64(total))), 300), 1500)
	if s.Optimize == O0 {
		size *= 3
	}
	if s.debug {
		size = max(size, total/8) // each part carries its modules' debug information whole
	}
	return size
}

// pack fills parts with clusters in the order reached, which keeps neighbours together.
func (s *splitter) pack(clusters []cluster) (parts []*part) {
	total, weights, most := 0, map[treatment]int{}, settled
	for _, c := range clusters {
		total, weights[c.treatment], most = total+c.weight, weights[c.treatment]+c.weight, max(most, c.treatment)
	}
	const notWorthAPart = 40
	size, filling := s.partSize(total), map[treatment]*part{}
	for _, c := range clusters {
		if weights[c.treatment] < notWorthAPart && s.Split != MaxSplit {
			c.treatment = most
		}
		t := filling[c.treatment]
		if t == nil || s.Split == MaxSplit || t.weight+c.weight > size && t.weight > notWorthAPart && c.weight > notWorthAPart {
			t = &part{treatment: c.treatment}
			parts = append(parts, t)
			if c.weight < size || filling[c.treatment] == nil {
				filling[c.treatment] = t
			}
		}
		t.add(c.defs...)
		t.weight += c.weight
		s.owner[c.defs[0]] = t
	}
	return parts
}

// settle gives each definition that has no owner yet to the first part that
// needs it, and marks what other parts must be able to see.
func (s *splitter) settle(parts []*part) []*part {
	for _, t := range parts {
		for _, d := range t.defs {
			s.owner[d] = cmp.Or(s.owner[d], t)
		}
	}
	shared := map[*definition]bool{}
	for _, t := range parts {
		for i := 0; i < len(t.defs); i++ { //nolint:intrange // t.defs grows
			shared[t.defs[i]] = shared[t.defs[i]] || s.owner[t.defs[i]] != t
			for _, d := range t.defs[i].uses {
				if d.module != nil && d.module.isIR() && s.owner[d] == nil {
					s.owner[d] = t
					t.add(d)
				}
				shared[d] = shared[d] || s.owner[d] != t
			}
		}
	}
	for _, t := range parts {
		for _, d := range t.defs {
			if s.owner[d] != t {
				t.roles[d] = borrowed
			} else if shared[d] || d.root || d.foreign {
				t.roles[d] = exported
			}
		}
	}
	return parts
}
