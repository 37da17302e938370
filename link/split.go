package link

import (
	"cmp"
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/ir"
)

// A program is compiled in parts, for two reasons. Parts compile side by side.
// And rustc has optimised most functions as far as they go: a link adds nothing
// to one unless it has something from another module to inline. Such settled
// functions go to parts of their own, which skip the optimiser.
//
// The split depends on the inputs alone, so that the output does too.

// A splitter divides a program's bitcode into parts.
type splitter struct {
	*program
	optimised map[*module]bool
	inlines   map[*definition][]*definition // see inlined
	owner     map[*definition]*part
}

// A cluster is a function that needs a body of its own, with all that may be inlined into it.
type cluster struct {
	defs      []*definition
	treatment treatment
	weight    int
}

func (p *program) split() []*part {
	defs := slices.DeleteFunc(slices.Clone(p.live), func(d *definition) bool { return !d.module.isIR() })
	s := &splitter{program: p, optimised: map[*module]bool{}, inlines: map[*definition][]*definition{}, owner: map[*definition]*part{}}
	if !s.canSplit(defs) {
		whole := &part{treatment: fresh}
		whole.add(defs...)
		return s.settle([]*part{whole})
	}
	for _, d := range defs {
		if d.code != nil && d.code.TailCalls && d.module.bitcode.FromRust() || d.module.isStandardLibrary() {
			s.optimised[d.module] = true
		}
	}
	return s.settle(s.pack(s.clusters(defs)))
}

// canSplit reports whether separate parts can be joined as PTX. DWARF would
// repeat in each, and an alias or a list must stay with what it names.
func (s *splitter) canSplit(defs []*definition) bool {
	return len(defs) > 0 && !s.Emit.isIR() && s.debugLevel() != ir.FullDebug && !slices.ContainsFunc(defs, func(d *definition) bool {
		return d.isList() || d.global().Kind == ir.Alias
	})
}

// smallLibraryFunction is the most instructions of a function in core or alloc
// that is worth inlining. Those that matter to speed are generic or #[inline],
// and are in their caller's module already.
const smallLibraryFunction = 24

// inlined returns the functions that the optimiser may inline into d.
func (s *splitter) inlined(d *definition) []*definition {
	callees, ok := s.inlines[d]
	if ok || s.Optimize == O0 {
		return callees
	}
	for _, callee := range d.calls {
		switch m := callee.module; {
		case m == nil || !m.isIR() || callee == d || callee.symbol().kind != function:
		case m.helper != nil:
			callees = append(callees, callee)
		case m == d.module && s.optimised[m]: // rustc has decided against it
		case m.isStandardLibrary() && !m.isBuiltins() && callee.size() > smallLibraryFunction:
		case callee.root && callee.symbol().binding == weak, m.bitcode.NoInline(callee.index):
		default:
			callees = append(callees, callee)
		}
	}
	s.inlines[d] = callees
	return callees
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
		if d.root || d.foreign || needsBody[d] && d.symbol().kind != variable {
			clusters = append(clusters, s.cluster(d))
		}
	}
	return clusters
}

// optimiserWeight is about how many times longer code takes with the optimiser than without.
const optimiserWeight = 2

func (s *splitter) cluster(head *definition) cluster {
	c := cluster{defs: []*definition{head}, treatment: s.treatment(head), weight: head.size()}
	if c.treatment == settled {
		return c
	}
	seen := map[*definition]bool{head: true}
	for i := 0; i < len(c.defs); i++ {
		for _, d := range s.visibleFrom(c.defs[i]) {
			if !seen[d] {
				seen[d], c.defs, c.weight = true, append(c.defs, d), c.weight+d.size()
			}
		}
	}
	c.weight *= optimiserWeight
	return c
}

func (s *splitter) treatment(head *definition) treatment {
	switch {
	case s.Optimize == O0 || head.code == nil || head.symbol().kind == variable:
		return settled
	case head.symbol().kind == kernel && head.code.IndexedLocals:
		return threaded
	case len(s.inlined(head)) > 0 || !s.optimised[head.module]:
		return fresh
	}
	return settled
}

// visibleFrom returns the definitions that the optimiser should see along with
// d: what it may inline, constants that it may fold, and the functions behind
// pointers that inlining may make plain calls of.
func (s *splitter) visibleFrom(d *definition) []*definition {
	visible := slices.Clone(s.inlined(d))
	for _, target := range d.uses {
		if m := target.module; m != nil && m.bitcode != nil && (!target.root || target.symbol().binding != weak) &&
			(target.global().Constant || target.taken && target.symbol().kind == function && !m.isStandardLibrary()) {
			visible = append(visible, target)
		}
	}
	return visible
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
	total, unchanged := 0, 0
	for _, c := range clusters {
		if total += c.weight; c.treatment == settled {
			unchanged += c.weight
		}
	}
	const notWorthAPart = 40
	size, optimiseAll := s.partSize(total), unchanged < total && unchanged < notWorthAPart
	filling := map[treatment]*part{}
	for _, c := range clusters {
		if optimiseAll && c.treatment == settled {
			c.treatment = fresh
		}
		t := filling[c.treatment]
		if t == nil || t.weight+c.weight > size && t.weight > notWorthAPart && c.weight > notWorthAPart {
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
		for i := 0; i < len(t.defs); i++ {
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
