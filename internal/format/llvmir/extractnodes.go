package llvmir

import (
	"fmt"
	"slices"
	"sync"
)

// This file finds the metadata that an Extract needs, and numbers it in the order of first use. So
// nothing that the rest of the module has shows in the extract. That takes the shape of each debug node. If
// one is unknown, as from a later LLVM, all nodes are copied under their old numbers.

// A nodeClass is a stretch of the numbers. They are in the order that LLVM reads fastest.
type nodeClass uint32

const (
	stringNodes nodeClass = iota + 1
	valueNodes
	distinctNodes
	uniquedNodes // operands first
	localNodes   // those of one function, which name its values
)

// A nodePlace is a class, and an index within it. It is 0 for a node that is left out.
type nodePlace uint32

const classShift = 29

func placeIn(class nodeClass, index int) nodePlace {
	return nodePlace(class)<<classShift | nodePlace(index)
}

func (p nodePlace) class() nodeClass { return nodeClass(p >> classShift) }

func (p nodePlace) index() int { return int(p & (1<<classShift - 1)) }

// An ownedNode is a node as it is to be written, and the function in which its operands are numbers.
type ownedNode struct {
	node
	owner *function
}

// A nodeTable numbers the nodes of an Extract.
type nodeTable struct {
	// keepsNumbers is set if all nodes are copied.
	keepsNumbers bool
	*nodeRoom
	// asItIs holds, for each string, whether it is used as anything but a name.
	asItIs []bool
	// followed is how many distinct nodes have had their operands gathered.
	followed int
	lists    []namedList
	// trimmed are tuples that are written with other operands.
	trimmed map[uint64][]uint64
}

// A nodeRoom is the bulk of a nodeTable, which one extract leaves to the next.
type nodeRoom struct {
	places  []nodePlace // of the module's nodes
	classes [localNodes][]ownedNode
}

var nodeRooms = sync.Pool{New: func() any { return new(nodeRoom) }}

func (r *nodeRoom) release() {
	clear(r.places)
	for i, nodes := range r.classes {
		clear(nodes)
		r.classes[i] = nodes[:0]
	}
	r.places = r.places[:0]
	nodeRooms.Put(r)
}

// first returns the number at which a class starts.
func (t *nodeTable) first(class nodeClass) (n uint64) {
	for _, nodes := range t.classes[:class] {
		n += uint64(len(nodes))
	}
	return n
}

// maxNodeDepth bounds recursion. Outside debug information, tuples nest a few deep.
const maxNodeDepth = 1_000_000

func (c *extractor) startNodes() {
	version := c.m.LLVMVersion()
	c.nodes.nodeRoom = nodeRooms.Get().(*nodeRoom) //nolint:forcetypeassert // the pool holds nothing else
	c.nodes.keepsNumbers = c.Debug != NoDebug && (version < firstShaped || version > lastShaped || c.md.unshaped ||
		slices.ContainsFunc(c.Define, func(d *Definition) bool { return d.body != nil && d.body.metadata.unshaped }))
	if c.nodes.keepsNumbers {
		return
	}
	if c.nodes.places = slices.Grow(c.nodes.places, len(c.md.nodes))[:len(c.md.nodes)]; c.Debug != NoDebug {
		c.trimUnits()
	}
}

// placeOf returns where the place is kept of a node of the module's or of f's, or nil if there is no such node.
func (c *extractor) placeOf(f *function, id uint64) (*nodePlace, *node) {
	if id < uint64(len(c.nodes.places)) {
		return &c.nodes.places[id], &c.md.nodes[id]
	}
	if id -= uint64(len(c.nodes.places)); f != nil && id < uint64(len(f.places)) {
		return &f.places[id], &f.metadata.nodes[id]
	}
	return nil, nil
}

// nodeNumber returns a node's new number, and whether it is kept.
func (c *extractor) nodeNumber(f *function, id uint64) (uint64, bool) {
	if c.nodes.keepsNumbers {
		return id, true
	}
	place, _ := c.placeOf(f, id)
	if place == nil || *place == 0 {
		return 0, false
	}
	return c.nodes.first(place.class()) + uint64(place.index()), true
}

// gatherNode numbers a node, and all that it leads to.
func (c *extractor) gatherNode(f *function, id uint64) {
	t := &c.nodes
	if t.keepsNumbers {
		return
	}
	for c.reachNode(f, id, false, 0); t.followed < len(t.classes[distinctNodes]); t.followed++ {
		n := t.classes[distinctNodes][t.followed]
		c.reachOperands(n.owner, n.node, 0)
	}
}

func (c *extractor) reachOperands(f *function, n node, depth int) {
	n.eachNode(func(_ int, id, _ uint64, isName bool) { c.reachNode(f, id, isName, depth+1) })
}

// reachNode leaves the operands of distinct nodes for later.
func (c *extractor) reachNode(f *function, id uint64, isName bool, depth int) {
	t := &c.nodes
	place, old := c.placeOf(f, id)
	switch {
	case place == nil:
		return
	case *place != 0:
		if place.class() == stringNodes && !isName {
			t.asItIs[place.index()] = true
		}
		return
	case old.isDebug() && (c.Debug == NoDebug || old.code == 0):
		return
	case depth > maxNodeDepth:
		c.fail(fmt.Errorf("its metadata is nested more than %d deep", maxNodeDepth))
		return
	}
	n, class := c.rewritten(f, id, *old), uniquedNodes
	switch {
	case n.code == mdString:
		class, t.asItIs = stringNodes, append(t.asItIs, !isName)
	case n.code == mdValue && f != nil && c.isVariable(f, n.ops[1]):
		class = localNodes
	case n.code == mdValue:
		c.gatherPlainValue(f, n.ops[1], 0)
		class = valueNodes
	case n.isDistinct():
		class = distinctNodes
	default:
		*place = placeIn(class, 0) // in case it leads to itself
		if c.reachOperands(f, n, depth); n.code == mdArgList && f != nil {
			class = localNodes
		}
	}
	if class == localNodes {
		*place, f.nodes = placeIn(class, len(f.nodes)), append(f.nodes, n)
	} else {
		*place, t.classes[class] = placeIn(class, len(t.classes[class])), append(t.classes[class], ownedNode{n, f})
	}
}

// rewritten returns a node with the changes that the Extract asks for.
func (c *extractor) rewritten(f *function, id uint64, n node) node {
	switch {
	case n.isTuple():
		if ops, ok := c.nodes.trimmed[id]; ok {
			n.ops = ops
		}
	case n.code == mdSubprogram && c.LinkageNames && len(n.ops) > subprogramLinkageName && n.isDistinct() && n.ops[subprogramLinkageName] == 0:
		n.ops = slices.Clone(n.ops)
		n.ops[subprogramLinkageName] = n.ops[subprogramName]
	case n.code == mdBasicType && c.UnitsAsStructs && isUnit(c.m, f.source(), n):
		n.record = record{mdComposite, emptyStruct(n)}
	case n.code == mdCompileUnit && c.Debug == LinesOnly && field(n.ops, unitEmissionKind) != emitNothing:
		n.ops = slices.Clone(n.ops)
		n.ops[unitEmissionKind] = emitDirectivesOnly
	case n.code == mdFile && c.NoChecksums && len(n.ops) > fileChecksumKind:
		n.ops = n.ops[:fileChecksumKind]
	}
	return n
}

// trimUnits takes from each compile unit's lists the variables that are defined elsewhere, which a debugger would find
// there with no address. Of Rust's it also takes the enums, since those in use are described anyway.
func (c *extractor) trimUnits() {
	md, elsewhere := c.md, map[uint64]bool{}
	for _, ops := range md.attached {
		for i := 2; i < len(ops); i += 2 {
			elsewhere[ops[i]+1] = c.own[ops[0]] == nil
		}
	}
	c.nodes.trimmed = map[uint64][]uint64{}
	for _, id := range md.named(compileUnits) {
		unit := md.node(id).ops
		if list := field(unit, unitGlobals) - 1; md.node(list).isTuple() {
			c.nodes.trimmed[list] = slices.DeleteFunc(slices.Clone(md.node(list).ops), func(op uint64) bool { return elsewhere[op] })
		}
		if list := field(unit, unitEnums) - 1; md.node(list).isTuple() && c.m.FromRust() {
			c.nodes.trimmed[list] = nil
		}
	}
}

// gatherValuesOf keeps the values of a block whose nodes are all copied.
func (c *extractor) gatherValuesOf(f *function, md *metadata) {
	for i := 0; c.nodes.keepsNumbers && i < len(md.nodes); i++ {
		if n := &md.nodes[i]; n.code == mdValue {
			c.gatherPlainValue(f, n.ops[1], 0)
		}
	}
}

// gatherDebug keeps what a location or a debug record leads to.
func (c *extractor) gatherDebug(f *function, i int) {
	switch in, ops := f.insts[i], f.operands(i); {
	case in.code == instLocation && c.Debug != NoDebug:
		c.gatherNode(f, field(ops, 2)-1)
		c.gatherNode(f, field(ops, 3)-1)
	case in.class == debugRecord && c.Debug == FullDebug:
		for _, u := range f.usesOf(i) {
			c.gatherPlainValue(f, uint64(u.id), 0)
		}
		for _, id := range debugRecordNodes(in, ops) {
			c.gatherNode(f, id)
		}
	}
}

// debugRecordNodes returns the operands of a debug record that are nodes.
func debugRecordNodes(in inst, ops []uint64) []uint64 {
	if in.code == instDebugSimple {
		return ops[:min(3, len(ops))]
	}
	return ops
}

func (c *extractor) gatherAttachments(f *function, attachments ...[]uint64) {
	for _, ops := range attachments {
		for i := len(ops)%2 + 1; i < len(ops); i += 2 {
			c.gatherNode(f, ops[i])
		}
	}
}

func (c *extractor) gatherModuleMetadata() {
	md := &c.md.metadata
	for _, ops := range md.attached {
		if c.Debug != NoDebug && c.own[ops[0]] != nil {
			c.attached = append(c.attached, ops)
		}
	}
	c.gatherAttachments(nil, c.attached...)
	for _, list := range md.lists {
		// Each module that was merged into this one has repeated its producer.
		nodes := slices.Compact(slices.DeleteFunc(slices.Clone(list.nodes), func(id uint64) bool { return !c.wantsListed(id) }))
		if len(nodes) == 0 {
			continue
		}
		c.nodes.lists = append(c.nodes.lists, namedList{list.name, nodes})
		for _, id := range nodes {
			c.gatherNode(nil, id)
		}
	}
	c.gatherValuesOf(nil, md)
}

// wantsListed reports whether a node of a named list is kept. An annotation
// goes where the definition that it describes goes, unless a kernel stops being one.
func (c *extractor) wantsListed(id uint64) bool {
	n := c.md.node(id)
	if n.code == mdCompileUnit && c.Debug != NoDebug {
		_, isReached := c.nodeNumber(nil, id)
		return isReached || len(c.nodes.trimmed[field(n.ops, unitGlobals)-1]) > 0
	}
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
