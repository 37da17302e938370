package ir

import (
	"path"
	"slices"
)

// Records of debug information whose first fields have been the same since LLVM 4.
const (
	mdLocation   = 7  // distinct, line, column, scope, inlined at
	mdFile       = 16 // distinct, name, folder
	mdComposite  = 18
	mdSubprogram = 21 // the file is field 4
	mdBlock      = 22 // the file is field 2
	mdBlockFile  = 23 // likewise
)

// Fields of those records.
const (
	subprogramName, subprogramLinkageName = 2, 3

	compositeTag, compositeElements, compositeDiscriminator = 1, 11, 16
)

// enumsAsUnions returns new operands for some nodes of the module, or of a function if b is set, by their numbers.
func enumsAsUnions(m *Module, b *body) map[uint64][]uint64 {
	const union, variantPart = 0x17, 0x33
	lookup := func(id uint64) node {
		_, n := m.lookupNode(b, id-1)
		return n
	}
	nodes, first := m.metadata.nodes, 0
	if b != nil {
		nodes, first = b.metadata.nodes, len(nodes)
	}
	changed := map[uint64][]uint64{}
	for i, n := range nodes {
		if n.code != mdComposite || len(n.ops) <= compositeElements {
			continue
		}
		part := lookup(field(lookup(n.ops[compositeElements]).ops, 0))
		if part.code != mdComposite || field(part.ops, compositeTag) != variantPart {
			continue
		}
		ops, variants := slices.Clone(n.ops), field(part.ops, compositeElements)
		ops[compositeTag], ops[compositeElements] = union, variants
		changed[uint64(first+i)] = ops
		if tag, list := field(part.ops, compositeDiscriminator), lookup(variants); tag != 0 && list.isTuple() && len(list.ops) > 0 {
			changed[variants-1] = append([]uint64{tag}, list.ops...)
		}
	}
	return changed
}

// fileOf returns the path of the source file of a scope.
func (d *Definition) fileOf(scope uint64) string {
	lookup := func(id uint64) node {
		_, n := d.m.lookupNode(d.body, id-1)
		return n
	}
	var file node
	switch n := lookup(scope); n.code {
	case mdSubprogram:
		file = lookup(field(n.ops, 4))
	case mdBlock, mdBlockFile:
		file = lookup(field(n.ops, 2))
	}
	if file.code != mdFile {
		return ""
	}
	return path.Join(string(lookup(field(file.ops, 2)).text), string(lookup(field(file.ops, 1)).text))
}

// LocateAtCalls gives code that was inlined from some files the location of the
// call that brought it in, the innermost that is in none of them, or else the outermost.
func (d *Definition) LocateAtCalls(skip func(file string) bool) {
	const line, column, scope, inlinedAt = 0, 1, 2, 3
	const deepest = 1 << 10
	skipped := map[uint64]bool{}
	skips := func(scope uint64) bool {
		if _, known := skipped[scope]; !known {
			skipped[scope] = skip(d.fileOf(scope))
		}
		return skipped[scope]
	}
	for i := 0; d.body != nil && i < len(d.body.insts); i++ {
		if d.body.insts[i].code != instLocation || len(d.body.operands(i)) <= inlinedAt {
			continue
		}
		at := [4]uint64(d.body.operands(i))
		for steps := 0; at[inlinedAt] != 0 && skips(at[scope]) && steps < deepest; steps++ {
			_, call := d.m.lookupNode(d.body, at[inlinedAt]-1)
			if call.code != mdLocation {
				break
			}
			at = [4]uint64{line: field(call.ops, 1), column: field(call.ops, 2), scope: field(call.ops, 3) + 1, inlinedAt: field(call.ops, 4)}
		}
		if at != [4]uint64(d.body.operands(i)) {
			d.body.own()
			d.relocated = true
			copy(d.body.operands(i), at[:])
		}
	}
}
