package llvmir

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// A node is a numbered piece of metadata: a string, a value or a tuple, or
// else debug information. A tuple's operands are node numbers plus one.
type node struct {
	record
	text []byte
}

func (n node) isTuple() bool { return n.code == mdNode || n.code == mdDistinctNode }

func (n node) isDebug() bool { return !n.isTuple() && n.code != mdString && n.code != mdValue }

// metadata is the content of a module's or a function's metadata block. A
// function's nodes are numbered after its module's.
type metadata struct {
	nodes    []node
	lists    []namedList
	attached [][]uint64 // a global, then pairs of kind and node
	// A block starts with its strings in one record, kept here so that it can be copied whole.
	stringOps  []uint64
	stringBlob []byte
	// unshaped is set if it has a debug node whose shape is unknown.
	unshaped bool
}

type namedList struct {
	name  string
	nodes []uint64
}

func (md *metadata) node(id uint64) node {
	if id < uint64(len(md.nodes)) {
		return md.nodes[id]
	}
	return node{}
}

func (md *metadata) named(name string) []uint64 {
	if i := slices.IndexFunc(md.lists, func(l namedList) bool { return l.name == name }); i >= 0 {
		return md.lists[i].nodes
	}
	return nil
}

// read keeps the operands of debug nodes only if asked to.
func (md *metadata) read(b bitstream.Block, store *arena, keepDebug bool) error {
	var name string
	c := b.Open()
	for c.Next() {
		switch {
		case c.IsBlock, c.Code == mdKind, c.Code == mdIndex, c.Code == mdIndexOffset:
		case c.Code == mdName:
			name = text(c.Ops)
		case c.Code == mdNamedNode:
			md.lists = append(md.lists, namedList{name, store.keep(c.Ops)})
		case c.Code == mdGlobalAttach && len(c.Ops)%2 == 1:
			md.attached = append(md.attached, store.keep(c.Ops))
		case c.Code == mdStrings:
			md.readStrings(c)
		case c.Code == mdString:
			md.nodes = append(md.nodes, node{record{code: mdString}, []byte(text(c.Ops))})
		case c.Code == mdValue && len(c.Ops) != 2:
			c.Fail("a metadata value is malformed")
		case !keepDebug && (node{record: record{code: c.Code}}).isDebug():
			md.nodes = append(md.nodes, node{})
		default:
			n := node{record: record{c.Code, store.keep(c.Ops)}}
			md.nodes, md.unshaped = append(md.nodes, n), md.unshaped || n.isDebug() && !hasShape(n.code, n.ops)
		}
	}
	return c.Err()
}

func (md *metadata) readStrings(c *bitstream.Cursor) {
	if len(c.Ops) != 2 || c.Ops[1] > uint64(len(c.Blob)) || len(md.nodes) > 0 {
		c.Fail("the metadata strings are malformed")
		return
	}
	lengths, ok := bitstream.Lengths(c.Blob[:c.Ops[1]], c.Ops[0])
	chars := c.Blob[c.Ops[1]:]
	md.nodes = slices.Grow(md.nodes, 3*len(lengths)) // about what compilers write
	for _, n := range lengths {
		if ok = ok && n <= uint64(len(chars)); ok {
			md.nodes = append(md.nodes, node{record{code: mdString}, chars[:n]})
			chars = chars[n:]
		}
	}
	if !ok {
		c.Fail("the metadata strings are cut short")
		return
	}
	md.stringOps, md.stringBlob = slices.Clone(c.Ops), c.Blob
}

// compileUnits names the list of a module's compile units.
const compileUnits = "llvm.dbg.cu"

// The fields of a compile unit that say what debug information to emit, and their values.
const (
	unitEmissionKind   = 8
	emitNothing        = 0
	emitDirectivesOnly = 3
)

// HasDebugInfo reports whether a function was compiled with debug information.
// Its module may have some without that, from code that was inlined into it.
func (m *Module) HasDebugInfo(global int) bool {
	g := &m.Globals[global]
	if g.block == nil || m.loadTables() != nil || !slices.ContainsFunc(m.nodes(true).named(compileUnits), func(id uint64) bool {
		return field(m.nodes(true).node(id).ops, unitEmissionKind) != emitNothing
	}) {
		return false
	}
	b, err := decodeBody(m, g, false)
	return err == nil && b.subprogram() != 0
}

// subprogram returns the number, plus one, of the node that describes the
// function to a debugger, or 0.
func (b *body) subprogram() uint64 {
	for _, ops := range b.attachments {
		if len(ops) > 0 && len(ops)%2 == 0 && ops[0] == kindDebug {
			return ops[1] + 1
		}
	}
	return 0
}

func (m *Module) metadataKinds() map[uint64]string {
	m.kindsOnce.Do(func() {
		m.kinds = map[uint64]string{}
		for c := m.blocks.kinds.Open(); c.Next(); {
			if !c.IsBlock && len(c.Ops) > 0 {
				m.kinds[c.Ops[0]] = text(c.Ops[1:])
			}
		}
	})
	return m.kinds
}

// lookUp returns a node of the module's or, past those, of a function's.
func (md *moduleNodes) lookUp(b *body, id uint64) node {
	if shared := uint64(len(md.nodes)); b != nil && id >= shared {
		return b.metadata.node(id - shared)
	}
	return md.node(id)
}

// node returns one that a function can name.
func (d *Definition) node(id uint64) node {
	return d.m.nodes(d.body.hasDebug).lookUp(d.body, id)
}
