package llvmir

import "path"

// Records of debug information whose first fields have been the same since LLVM 4.
const (
	mdLocation         = 7 // distinct, line, column, scope, inlined at
	mdSubrange         = 13
	mdEnumerator       = 14
	mdBasicType        = 15
	mdFile             = 16 // distinct, name, folder
	mdDerivedType      = 17
	mdComposite        = 18
	mdSubroutineType   = 19
	mdSubprogram       = 21
	mdBlock            = 22
	mdBlockFile        = 23
	mdNamespace        = 24
	mdTemplateType     = 25
	mdTemplateValue    = 26
	mdGlobalVariable   = 27
	mdLocalVariable    = 28
	mdImport           = 31
	mdGlobalExpression = 37
	mdLabel            = 40
	mdArgList          = 46
	mdAssignment       = 47
)

// Fields of those records.
const (
	locationScope    = 3
	fileChecksumKind = 3

	unitEnums, unitGlobals = 9, 12

	subprogramName, subprogramLinkageName = 2, 3

	basicFlags, basicTag, basicName, basicSize = 0, 1, 2, 3
)

// isUnit reports whether a basic type has no size. From LLVM 21 the size is a node, which a flag tells.
func isUnit(m *Module, owner *body, basic node) bool {
	const baseType, sizeIsNode = 0x24, 2
	size := field(basic.ops, basicSize)
	if field(basic.ops, basicTag) != baseType {
		return false
	}
	if field(basic.ops, basicFlags)&sizeIsNode == 0 || size == 0 {
		return size == 0
	}
	n := m.nodes(true).lookUp(owner, size-1)
	if n.code != mdValue {
		return false
	}
	bits, known := (&Definition{m: m, body: owner}).Integer(Value{id: uint32(n.ops[1])})
	return known && bits == 0
}

// emptyStruct returns the operands of a struct with no members, in the oldest form that LLVM reads.
func emptyStruct(basic node) []uint64 {
	const notInOldTypeRef, structure, fields = 2, 0x13, 16
	ops := make([]uint64, fields)
	ops[0], ops[1], ops[2] = notInOldTypeRef, structure, field(basic.ops, basicName)
	return ops
}

// LocateAtCalls gives code that was inlined from some files the location of the
// call that brought it in, the innermost that is in none of them, or else the outermost.
func (d *Definition) LocateAtCalls(skip func(file string) bool) {
	const line, column, scope, inlinedAt = 0, 1, 2, 3
	const deepest = 1 << 10
	skipped := map[uint64]bool{}
	skips := func(scope uint64) bool {
		if _, known := skipped[scope]; !known {
			file := d.fileOf(scope)
			skipped[scope] = skip(path.Join(file.Folder, file.Name))
		}
		return skipped[scope]
	}
	for i := 0; d.body != nil && i < len(d.body.insts); i++ {
		if d.body.insts[i].code != instLocation || len(d.body.operands(i)) <= inlinedAt {
			continue
		}
		at := [4]uint64(d.body.operands(i))
		for steps := 0; at[inlinedAt] != 0 && skips(at[scope]) && steps < deepest; steps++ {
			call := d.node(at[inlinedAt] - 1)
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
