package link

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/ir"
)

// A part is a share of the program that LLVM compiles on its own.
type part struct {
	defs  []*definition
	roles map[*definition]role
}

// A role is how a definition appears in a part.
type role uint8

const (
	declared role = iota
	private       // a copy that no other part sees
	owned         // the one that other parts or the outside see
	borrowed      // another part's, here to be inlined or folded
)

func (p *program) split() []*part {
	whole := &part{roles: map[*definition]role{}}
	for _, d := range p.live {
		if d.module.isIR() {
			whole.defs = append(whole.defs, d)
			if whole.roles[d] = private; d.root || d.foreign {
				whole.roles[d] = owned
			}
		}
	}
	return []*part{whole}
}

// pieces groups the part's definitions by module, the largest first: LLVM
// moves the others into that one.
func (t *part) pieces() [][]*definition {
	var pieces [][]*definition
	index, size := map[*module]int{}, map[*module]int{}
	for _, d := range t.defs {
		if _, ok := index[d.module]; !ok {
			index[d.module] = len(pieces)
			pieces = append(pieces, nil)
		}
		pieces[index[d.module]] = append(pieces[index[d.module]], d)
		size[d.module] += d.size
	}
	slices.SortStableFunc(pieces, func(a, b []*definition) int { return cmp.Compare(size[b[0].module], size[a[0].module]) })
	return pieces
}

// external returns the names that LLVM must not make private.
func (t *part) external() (names []string) {
	for _, d := range t.defs {
		if t.roles[d] != private {
			names = append(names, d.output)
		}
	}
	return names
}

func (t *part) linkage(d *definition) ir.Linkage {
	switch original := d.module.bitcode.Globals[d.index].Linkage; {
	case d.isList():
		return original
	case t.roles[d] == borrowed:
		return ir.AvailableExternally
	case !d.root || d.symbol().binding != weak:
		return ir.External // until the modules are merged
	case original == ir.WeakODR || original == ir.LinkOnceODR:
		return ir.WeakODR
	}
	return ir.WeakAny
}
