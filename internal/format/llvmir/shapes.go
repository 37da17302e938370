package llvmir

import "math"

// A shape says which operands of a kind of debug node number other nodes, with a bit for each.
type shape struct {
	nodes uint32
	// names are those of nodes that are strings which LLVM only copies to the DWARF.
	names uint32
	// sizes are nodes too from LLVM 21, which sets sizeFlag in the first operand.
	sizes    uint32
	sizeFlag uint64
	// length is the most operands that it is known to have.
	length int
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
	mdLocation:         {nodes: places(locationScope, 4), length: 8},
	mdSubrange:         {nodes: places(1, 2, 3, 4), length: 5},
	mdEnumerator:       {nodes: places(2), names: places(2), length: math.MaxInt},
	mdBasicType:        {nodes: places(2, 9, 11), sizes: places(basicSize), sizeFlag: 2, length: 12},
	mdFile:             {nodes: places(1, 2, 4, 5), length: 6},
	mdDerivedType:      {nodes: places(2, 3, 5, 6, 11, 13), names: places(2), sizes: places(7, 9), sizeFlag: 2, length: 15},
	mdComposite:        {nodes: places(2, 3, 5, 6, 11, 13, 14, 15, 16, 17, 18, 19, 20, 21, 23, 25), names: places(2, 15), sizes: places(7, 9), sizeFlag: 4, length: 26},
	mdSubroutineType:   {nodes: places(2), length: 4},
	mdCompileUnit:      {nodes: places(2, 3, 5, 7, unitEnums, 10, 11, unitGlobals, 13, 15, 20, 21), length: 24},
	mdSubprogram:       {nodes: places(1, 2, 3, 4, 6, 8, 12, 13, 14, 15, 17, 18, 19), names: places(subprogramName, subprogramLinkageName), length: 21},
	mdBlock:            {nodes: places(1, 2), length: 5},
	mdBlockFile:        {nodes: places(1, 2), length: 4},
	mdNamespace:        {nodes: places(1, 2), names: places(2), length: 3},
	mdTemplateType:     {nodes: places(1, 2), length: 4},
	mdTemplateValue:    {nodes: places(2, 3, 5), length: 6},
	mdGlobalVariable:   {nodes: places(1, 2, 3, 4, 6, 9, 10, 12), names: places(2, 3), length: 13},
	mdLocalVariable:    {nodes: places(1, 2, 3, 5, 9), names: places(2), length: 10},
	mdExpression:       {length: math.MaxInt},
	mdImport:           {nodes: places(2, 3, 5, 6, 7), length: 8},
	mdGlobalExpression: {nodes: places(1, 2), length: 3},
	mdLabel:            {nodes: places(1, 2, 3), length: 7},
	mdArgList:          {length: math.MaxInt}, // see eachNode
	mdAssignment:       {length: 1},
}

// hasShape reports whether it is known which operands of a debug node are nodes, given that its LLVM is known.
func hasShape(code uint32, ops []uint64) bool {
	return int(code) < len(shapes) && len(ops) <= shapes[code].length
}

// eachNode calls visit for each operand of n that numbers a node, with that number. bias is what the operand has added to it.
func (n node) eachNode(visit func(op int, id, bias uint64, isName bool)) {
	var is shape
	switch {
	case n.isTuple(), n.code == mdArgList:
		is.nodes = math.MaxUint32
	case int(n.code) < len(shapes):
		if is = shapes[n.code]; field(n.ops, 0)&is.sizeFlag != 0 {
			is.nodes |= is.sizes
		}
	}
	for i, op := range n.ops {
		switch bit := uint32(1) << min(i, 31); {
		case is.nodes&bit == 0:
		case n.code == mdArgList, n.code == mdLocation && i == locationScope: // these cannot be null
			visit(i, op, 0, false)
		case op != 0:
			visit(i, op-1, 1, is.names&bit != 0)
		}
	}
}

// isDistinct reports whether LLVM keeps n apart from others that are like it.
func (n node) isDistinct() bool {
	return n.code == mdDistinctNode || n.isDebug() && n.code != mdArgList && field(n.ops, 0)&1 != 0
}
