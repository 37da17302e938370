package llvmir

import (
	"fmt"
	"slices"
)

// An Extract treats metadata in one of two ways. With debug information, nodes
// keep their old numbers, so the layouts of debug nodes, which change
// with each LLVM, need not be known in full. Without it, only the tuples, strings and
// values in use are kept, under new numbers, all at module level.

// A nodeTable numbers the nodes of an Extract without debug information.
type nodeTable struct {
	numbers map[nodeKey]uint64
	order   []nodeKey // operands first, which LLVM reads fastest
	lists   []namedList
}

// maxNodeDepth bounds recursion. Outside debug information, tuples nest a few deep.
const maxNodeDepth = 10000

// gatherNode numbers a node and its operands, leaving out debug information.
func (c *extractor) gatherNode(b *body, id uint64, depth int) {
	key, n := c.md.lookUp(b, id)
	if _, ok := c.nodes.numbers[key]; ok || n.isDebug() {
		return
	}
	if depth > maxNodeDepth {
		c.fail(fmt.Errorf("its metadata is nested more than %d deep", maxNodeDepth))
		return
	}
	if c.nodes.numbers == nil {
		c.nodes.numbers = map[nodeKey]uint64{}
	}
	c.nodes.numbers[key] = 0
	if n.code == mdValue {
		c.gatherPlainValue(n.ops[1], 0)
	}
	if n.isTuple() {
		for _, op := range n.ops {
			c.gatherNode(b, op-1, depth+1)
		}
	}
	c.nodes.numbers[key] = uint64(len(c.nodes.order))
	c.nodes.order = append(c.nodes.order, key)
}

// gatherPlainValue keeps a constant that metadata uses, unless that would take
// in a global that nothing else needs.
func (c *extractor) gatherPlainValue(id uint64, depth int) bool {
	globals := uint64(len(c.m.Globals))
	if c.has(id) || id < globals || depth > 4 {
		return c.has(id)
	}
	plain, k := true, &c.m.constants[id-globals]
	if k.eachOperand(func(op int) { plain = plain && c.gatherPlainValue(k.ops[op], depth+1) }) != nil || !plain {
		return false
	}
	c.gatherValue(id)
	return true
}

// nodeNumber returns a node's new number, and whether it is kept.
func (c *extractor) nodeNumber(b *body, id uint64) (uint64, bool) {
	if c.Debug != NoDebug {
		return id, true
	}
	key, _ := c.md.lookUp(b, id)
	n, ok := c.nodes.numbers[key]
	return n, ok
}

func (c *extractor) gatherValuesOf(b *body, md *metadata) {
	needed := c.pruner.needed(b)
	for i := range md.nodes {
		if n := &md.nodes[i]; needed(i) && n.code == mdValue {
			c.gatherPlainValue(n.ops[1], 0)
		}
	}
}

func (c *extractor) gatherBodyMetadata(b *body) {
	if c.Debug != NoDebug {
		if c.pruner != nil {
			c.pruner.keepBody(b, c.Debug == FullDebug)
		}
		c.gatherValuesOf(b, &b.metadata)
		return
	}
	for _, ops := range b.attachments {
		for i := len(ops)%2 + 1; i < len(ops); i += 2 {
			c.gatherNode(b, ops[i], 0)
		}
	}
}

func (c *extractor) gatherModuleMetadata() {
	md := &c.md.metadata
	for _, list := range md.lists {
		nodes := slices.DeleteFunc(slices.Clone(list.nodes), func(id uint64) bool { return !c.wantsListed(id) })
		if len(nodes) == 0 {
			continue
		}
		c.nodes.lists = append(c.nodes.lists, namedList{list.name, nodes})
		for _, id := range nodes {
			if c.Debug == NoDebug {
				c.gatherNode(nil, id, 0)
			} else if c.pruner != nil {
				c.pruner.keep(nil, id)
			}
		}
	}
	for _, ops := range md.attached {
		for i := 2; c.pruner != nil && c.own[ops[0]] != nil && i < len(ops); i += 2 {
			c.pruner.keep(nil, ops[i])
		}
	}
	if c.Debug != NoDebug {
		c.gatherValuesOf(nil, md)
	}
}

// wantsListed reports whether a node of a named list is kept. An annotation
// goes where the definition that it describes goes, unless a kernel stops being one.
func (c *extractor) wantsListed(id uint64) bool {
	n := c.md.node(id)
	if !n.isTuple() {
		return c.Debug != NoDebug
	}
	if subject := c.md.node(field(n.ops, 0) - 1); subject.code == mdValue && subject.ops[1] < uint64(len(c.m.Globals)) {
		g := c.own[subject.ops[1]]
		return g != nil && g.Kernel == g.Binding.Kernel
	}
	// Given this flag, LLVM verifies the module once more as it loads it.
	return c.Debug != NoDebug || string(c.md.node(field(n.ops, 1)-1).text) != "Debug Info Version"
}

// writeKinds names the kinds of metadata that are attached to what is defined, which are few of those that a module lists.
func (c *extractor) writeKinds() {
	var used []uint64
	note := func(attachments [][]uint64) {
		for _, ops := range attachments {
			for i := len(ops) % 2; i < len(ops); i += 2 {
				if !slices.Contains(used, ops[i]) {
					used = append(used, ops[i])
				}
			}
		}
	}
	note(c.md.attached)
	for _, d := range c.Define {
		if d.body != nil {
			note(d.body.attachments)
		}
		if d.body != nil && len(d.body.hints) > 0 {
			note([][]uint64{{kindLoop, 0}})
		}
	}
	var records [][]uint64
	for _, kind := range used {
		if name, known := c.m.metadataKinds()[kind]; known {
			records = append(records, appendText([]uint64{kind}, name))
		}
	}
	c.writeRecords(blockMetadataKinds, mdKind, records)
}

func (c *extractor) writeModuleMetadata() {
	c.w.Enter(blockMetadata)
	if c.Debug != NoDebug {
		c.copyNodes(nil, c.number)
		for _, ops := range c.md.attached {
			if g := c.own[ops[0]]; g != nil {
				c.w.Record(mdGlobalAttach, append([]uint64{uint64(g.place)}, ops[1:]...)...)
			}
		}
	}
	var ops []uint64
	for _, key := range c.nodes.order {
		_, n := c.md.lookUp(key.owner, key.id)
		if n.isTuple() {
			ops = ops[:0]
			for _, op := range n.ops {
				if id, ok := c.nodeNumber(key.owner, op-1); ok {
					ops = append(ops, id+1)
				} else if op == 0 {
					ops = append(ops, 0)
				}
			}
			n.ops = ops
		}
		c.writeNode(n, nil, c.number)
	}
	for _, list := range c.nodes.lists {
		for i, id := range list.nodes {
			list.nodes[i], _ = c.nodeNumber(nil, id)
		}
		c.w.Text(mdName, list.name)
		c.w.Record(mdNamedNode, list.nodes...)
	}
	c.w.End()
}

// copyNodes copies those of a function, or with nil the module's.
func (c *extractor) copyNodes(b *body, number func(uint64) uint64) {
	md := &c.md.metadata
	if b != nil {
		md = &b.metadata
	}
	first := 0
	if ops, blob := md.stringOps, md.stringBlob; ops != nil {
		if first = int(ops[0]); c.pruner != nil {
			ops, blob = c.pruner.strings(b, md.nodes[:first], c.Shorten)
		}
		c.w.Blob(mdStrings, ops, blob)
	}
	needed := c.pruner.needed(b)
	for i := first; i < len(md.nodes); i++ {
		if !needed(i) {
			c.w.Record(mdNode)
			continue
		}
		n := md.nodes[i]
		if b == nil && c.pruner != nil && n.isTuple() {
			n.ops = c.pruner.listOf(uint64(i), n)
		}
		c.writeNode(n, b, number)
	}
}

func (c *extractor) writeNode(n node, b *body, number func(uint64) uint64) {
	switch {
	case n.code == mdString:
		c.w.Text(mdString, string(n.text))
	case n.code == mdValue && c.has(n.ops[1]) && (b != nil || n.ops[1] < uint64(c.m.valueCount())):
		c.w.Record(mdValue, n.ops[0], number(n.ops[1]))
	case n.code == mdValue:
		c.w.Record(mdNode) // an empty tuple is how LLVM writes a value that is gone
	case n.code == mdSubprogram && c.LinkageNames && len(n.ops) > subprogramLinkageName && n.ops[0]&1 != 0 && n.ops[subprogramLinkageName] == 0:
		ops := slices.Clone(n.ops)
		ops[subprogramLinkageName] = ops[subprogramName]
		c.w.Record(n.code, ops...)
	case n.code == mdBasicType && c.UnitsAsStructs && isUnit(c.m, b, n):
		c.w.Record(mdComposite, emptyStruct(n)...)
	case n.code == mdCompileUnit:
		ops := slices.Clone(n.ops)
		if c.Debug == LinesOnly && field(ops, unitEmissionKind) != emitNothing {
			ops[unitEmissionKind] = emitDirectivesOnly
		}
		c.w.Record(n.code, ops...)
	default:
		c.w.Record(n.code, n.ops...)
	}
}
