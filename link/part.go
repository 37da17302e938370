package link

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ir"
)

// A part is a share of the program that LLVM compiles on its own.
type part struct {
	defs      []*definition
	roles     map[*definition]role
	treatment treatment
	weight    int
}

// A role is how a definition appears in a part. Each is private or exported in exactly one.
type role uint8

const (
	declared role = iota
	private       // no other part sees it
	exported      // other parts or the outside do
	borrowed      // it is another part's, and is here to be inlined or folded
)

func (t *part) add(defs ...*definition) {
	if t.roles == nil {
		t.roles = map[*definition]role{}
	}
	for _, d := range defs {
		if t.roles[d] == declared {
			t.defs, t.roles[d] = append(t.defs, d), private
		}
	}
}

func (t *part) first() string {
	if len(t.defs) == 0 {
		return "nothing"
	}
	return t.defs[0].String()
}

// pieces groups the part's definitions by module, the largest first: LLVM
// moves the others into that one.
func (t *part) pieces() [][]*definition {
	var pieces [][]*definition
	index, size := map[*module]int{}, map[*module]int{}
	var copies [][]*definition // each needs a module of its own
	for _, d := range t.defs {
		if d.isCopy {
			copies = append(copies, []*definition{d})
			continue
		}
		if _, ok := index[d.module]; !ok {
			index[d.module] = len(pieces)
			pieces = append(pieces, nil)
		}
		pieces[index[d.module]] = append(pieces[index[d.module]], d)
		size[d.module] += d.size()
	}
	for _, piece := range pieces {
		slices.SortFunc(piece, func(a, b *definition) int { return cmp.Compare(a.source, b.source) })
	}
	slices.SortStableFunc(pieces, func(a, b []*definition) int { return cmp.Compare(size[b[0].module], size[a[0].module]) })
	return append(pieces, copies...)
}

// names returns the names of the definitions in a role.
func (t *part) names(r role) (names []string) {
	for _, d := range t.defs {
		if t.roles[d] == r {
			names = append(names, d.output)
		}
	}
	return names
}

// linkage is external for most: they become private once the modules are merged.
func (t *part) linkage(d *definition) ir.Linkage {
	switch original := d.global().Linkage; {
	case d.isList():
		return original
	case t.roles[d] == borrowed:
		return ir.AvailableExternally
	case !d.root || d.symbol().binding != weak:
		return ir.External
	case original == ir.WeakODR || original == ir.LinkOnceODR:
		return ir.WeakODR
	}
	return ir.WeakAny
}
