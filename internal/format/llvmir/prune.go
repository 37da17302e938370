package llvmir

import (
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// A module's debug information describes all of its functions, and an Extract has few of them.
// So the nodes that an Extract does not reach are left empty, under their old numbers. Any operand
// that might number a node counts as one, unless its place is known to hold something else.

// A shape says what the operands of a kind of debug node are, with a bit for each.
type shape struct {
	// plain are numbers such as a line's, and names are strings that LLVM only copies to the DWARF.
	plain, names uint32
}

func places(places ...int) (bits uint32) {
	for _, place := range places {
		bits |= 1 << place
	}
	return bits
}

// The LLVMs whose debug nodes have these shapes.
const firstShaped, lastShaped = 15, 23

var shapes = [...]shape{
	mdValue:          {plain: math.MaxUint32},
	mdLocation:       {plain: places(0, 1, 2, 5, 6, 7)},
	mdEnumerator:     {plain: math.MaxUint32 &^ places(2), names: places(2)},
	mdBasicType:      {plain: places(0, 1, 4, 5, 6)},
	mdFile:           {plain: places(0, 3)},
	mdDerivedType:    {plain: places(0, 1, 4, 8, 10, 12), names: places(2)},
	mdComposite:      {plain: places(0, 1, 4, 8, 10, 12), names: places(2, 15)},
	mdSubroutineType: {plain: places(0, 1, 3)},
	mdCompileUnit:    {plain: places(0, 1, 4, 6, 8)},
	mdSubprogram:     {plain: places(0, 5, 7, 9, 10, 11, 16), names: places(subprogramName, subprogramLinkageName)},
	mdBlock:          {plain: places(0, 3, 4)},
	mdBlockFile:      {plain: places(0, 3)},
	mdNamespace:      {plain: places(0), names: places(2)},
	mdTemplateType:   {plain: places(0, 3)},
	mdGlobalVariable: {plain: places(0, 5, 7, 8, 11), names: places(2, 3)},
	mdLocalVariable:  {plain: places(0, 4, 6, 7, 8), names: places(2)},
	mdExpression:     {plain: math.MaxUint32},
}

// A need is why a node is kept.
type need uint8

const (
	asName need = 1 << iota
	asItIs
)

// A pruner finds the nodes that an Extract needs.
type pruner struct {
	m     *Module
	md    *moduleNodes
	needs map[*body][]need // with nil for the module's
	// shared are the module's, and last those of the function that keepBody has had last.
	shared, last []need
	work         []nodeKey
	// lists are tuples that are written with other operands.
	lists map[uint64][]uint64
}

// newPruner returns nil unless the shapes of m's nodes are known.
func newPruner(m *Module) *pruner {
	if version := m.LLVMVersion(); version < firstShaped || version > lastShaped {
		return nil
	}
	shared := make([]need, len(m.nodes(true).nodes))
	return &pruner{m: m, md: m.nodes(true), needs: map[*body][]need{nil: shared}, shared: shared, lists: map[uint64][]uint64{}}
}

// keep takes the number of a node of the module's or of b's, which is the last function, and then all that it leads to.
func (p *pruner) keep(b *body, id uint64) {
	shared, own := p.shared, p.last
	note := func(id uint64, why need) {
		needs, at := shared, id
		if b != nil && id >= uint64(len(shared)) {
			needs, at = own, id-uint64(len(shared))
		}
		if at < uint64(len(needs)) {
			if needs[at] == 0 {
				p.work = append(p.work, nodeKey{b, id})
			}
			needs[at] |= why
		}
	}
	for note(id, asItIs); len(p.work) > 0; {
		key, n := p.md.lookUp(b, p.work[len(p.work)-1].id)
		p.work = p.work[:len(p.work)-1]
		if n.isTuple() {
			n.ops = p.listOf(key.id, n)
		}
		var is shape
		if int(n.code) < len(shapes) {
			is = shapes[n.code]
		}
		for i, op := range n.ops {
			switch bit := uint32(1) << min(i, 31); {
			case is.plain&bit != 0:
			case n.code == mdArgList, n.code == mdLocation && i == 3: // these cannot be null, and so have no 1 added
				note(op, asItIs)
			case op == 0:
			case is.names&bit != 0:
				note(op-1, asName)
			default:
				note(op-1, asItIs)
			}
		}
	}
}

// keepBody keeps what a function's instructions lead to, and its debug records if those are to be written.
func (p *pruner) keepBody(b *body, records bool) {
	p.last = make([]need, len(b.metadata.nodes))
	p.needs[b] = p.last
	for _, ops := range b.attachments {
		for i := len(ops)%2 + 1; i < len(ops); i += 2 {
			p.keep(b, ops[i])
		}
	}
	for i, in := range b.insts {
		switch ops := b.operands(i); {
		case in.code == instLocation:
			p.keep(b, field(ops, 2)-1)
			p.keep(b, field(ops, 3)-1)
		case in.class == debugRecord && records && !b.isRemoved(i):
			for j, op := range ops {
				if in.code != instDebugSimple || j < 3 {
					p.keep(b, op)
				}
			}
		}
		for _, u := range b.usesOf(i) {
			if u.encoding == relativeNode {
				p.keep(b, uint64(u.id))
			}
		}
	}
}

// trimUnits takes from each compile unit's lists the variables that are defined elsewhere, which a debugger would find
// there with no address. Of Rust's it also takes the enums, since those in use are described anyway.
func (p *pruner) trimUnits(defines func(global uint64) bool) {
	const enums, globals = 9, 12
	md, elsewhere := p.md, map[uint64]bool{}
	for _, ops := range md.attached {
		for i := 2; i < len(ops); i += 2 {
			elsewhere[ops[i]+1] = !defines(ops[0])
		}
	}
	for _, id := range md.named("llvm.dbg.cu") {
		unit := md.node(id).ops
		if list := field(unit, globals) - 1; md.node(list).isTuple() {
			p.lists[list] = slices.DeleteFunc(slices.Clone(md.node(list).ops), func(op uint64) bool { return elsewhere[op] })
		}
		if list := field(unit, enums) - 1; md.node(list).isTuple() && p.m.FromRust() {
			p.lists[list] = nil
		}
	}
}

// listOf returns the operands with which to write a tuple.
func (p *pruner) listOf(id uint64, tuple node) []uint64 {
	if list, ok := p.lists[id]; ok {
		return list
	}
	return tuple.ops
}

// needed returns a test of whether a node of a function's, or with nil the module's, is needed. It counts from the first of those.
func (p *pruner) needed(b *body) func(i int) bool {
	if p == nil {
		return func(int) bool { return true }
	}
	needs := p.needs[b]
	return func(i int) bool { return needs[i] != 0 }
}

// strings returns the record of a block's strings, with those that are not needed empty.
func (p *pruner) strings(b *body, nodes []node, shorten func([]byte) []byte) (ops []uint64, blob []byte) {
	lengths, needs := make([]uint64, len(nodes)), p.needs[b]
	var chars []byte
	for i, n := range nodes {
		if needs[i] == asName && shorten != nil {
			n.text = shorten(n.text)
		}
		if needs[i] != 0 {
			lengths[i], chars = uint64(len(n.text)), append(chars, n.text...)
		}
	}
	blob = bitstream.PackLengths(lengths)
	return []uint64{uint64(len(nodes)), uint64(len(blob))}, append(blob, chars...)
}
