package versioning

import (
	"maps"
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// The checks of a window into one slice are much alike, and a few tests can stand for them all. Those
// may fail where none of the checks would, as when a sum wraps round, so the checks are still made if they do.

// A check is a test that fails unless base + offset is less than a length, with no sign.
type check struct {
	test         ptxir.Operand
	index, base  ptxir.Operand
	offset       int64
	length       ptxir.Reg
	widened      ptxir.Type // the index has 32 bits, and is extended from this type
	terms        [2]ptxir.Reg
	isSum, isOut bool // isOut is set once another test stands for it
}

// asCheck looks through what made a test.
func asCheck(made map[ptxir.Reg]*ptxir.Statement, test ptxir.Operand) (c check, ok bool) {
	length, index, orEqual, ok := below(made, test)
	if !ok || !orEqual || length.Kind != ptxir.Register || index.Kind != ptxir.Register {
		return c, false
	}
	c = check{test: test, index: index, length: length.Reg()}
	if in := made[index.Reg()]; in != nil && isWidening(in) {
		c.index, c.widened = in.Operands[1], in.Op.Type()
	}
	for c.base = c.index; ; {
		in := made[c.base.Reg()]
		if in == nil || !isScalarInteger(in) || operation(in) != "add" || in.Operands[1].Kind != ptxir.Register {
			return c, true
		}
		n, isConstant := smallInteger(in.Operands[2])
		if !isConstant {
			c.terms, c.isSum = [2]ptxir.Reg{in.Operands[1].Reg(), in.Operands[2].Reg()}, c.offset == 0 && in.Operands[2].Kind == ptxir.Register
			return c, true
		}
		c.base, c.offset = in.Operands[1], c.offset+n
	}
}

func isWidening(in *ptxir.Statement) bool {
	return (in.Op.Text == "cvt.u64.u32" || in.Op.Text == "cvt.s64.s32") && len(in.Operands) == 2 && in.Operands[1].Kind == ptxir.Register && in.Operands[1].Bits() == 32
}

// summarise returns tests of which one holds if any of the given ones does, and about how many machine instructions they save.
func (w *writer) summarise(made map[ptxir.Reg]*ptxir.Statement, tests []ptxir.Operand) (fewer []ptxir.Operand, saved int) {
	var groups [][]*check
	for _, test := range tests {
		c, ok := asCheck(made, test)
		if !ok {
			fewer = append(fewer, test)
			continue
		}
		at := slices.IndexFunc(groups, func(g []*check) bool { return g[0].length == c.length && g[0].widened == c.widened })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], &c)
	}
	for _, group := range groups {
		if len(group) == 1 {
			fewer = append(fewer, group[0].test)
			continue
		}
		s := summary{writer: w, limit: group[0].length.Operand(), bits: "64"}
		if t := group[0].widened; t != "" {
			most := map[bool]int64{true: math.MaxInt32, false: math.MaxUint32}[t.IsSigned()]
			s.limit, s.bits = w.Compute(ptxir.B32, "cvt.u32.u64", w.Compute(ptxir.B64, "min.u64", s.limit, ptxir.Int(most))), "32"
			saved += len(group) - 2
		}
		s.addSums(group)
		s.addOffsets(group)
		const each = 4 // to add and to compare, in two halves
		fewer, saved = append(fewer, s.tests...), saved+each*(len(group)-len(s.tests))
	}
	return fewer, saved
}

// A summary is the tests that stand for the checks against one length.
type summary struct {
	*writer
	limit ptxir.Operand
	bits  string
	tests []ptxir.Operand
}

func (s *summary) compute(operation string, x, y ptxir.Operand) ptxir.Operand {
	return s.Compute(ptxir.Type(".b"+s.bits), operation+s.bits, x, y)
}

// requireRoom adds a test that fails unless first + more is less than the limit, and cannot overflow.
func (s *summary) requireRoom(first, more ptxir.Operand) {
	limit := s.limit
	if more.Kind != ptxir.Integer || more.Value != 0 {
		limit = s.compute("sub.s", s.compute("max.u", limit, more), more)
	}
	s.tests = append(s.tests, s.Compute(ptxir.Pred, "setp.ge.u"+s.bits, first, limit))
}

// addSums is for indices that are a row plus a column, for most pairs of some rows and some columns. It tests the greatest of each.
func (s *summary) addSums(group []*check) {
	sides := map[ptxir.Reg]int{}
	var terms [2][]ptxir.Reg
	var sums []*check
	place := func(r ptxir.Reg, side int) {
		if _, ok := sides[r]; !ok {
			sides[r], terms[side] = side, append(terms[side], r)
		}
	}
	for _, c := range group {
		x, hasX := sides[c.terms[0]]
		y, hasY := sides[c.terms[1]]
		if !c.isSum || c.terms[0] == c.terms[1] || hasX && hasY && x == y || !hasX && !hasY && len(sums) > 0 {
			continue
		} else if hasY {
			x = 1 - y
		}
		place(c.terms[0], x)
		place(c.terms[1], 1-x)
		sums = append(sums, c)
	}
	if rows, columns := len(terms[0]), len(terms[1]); len(sums) <= rows+columns || 3*len(sums) < 2*rows*columns {
		return
	}
	var greatest [2]ptxir.Operand
	for side, registers := range terms {
		greatest[side] = registers[0].Operand()
		for _, r := range registers[1:] {
			greatest[side] = s.compute("max.u", greatest[side], r.Operand())
		}
	}
	s.requireRoom(greatest[0], greatest[1])
	for _, c := range sums {
		c.isOut = true
	}
}

// addOffsets tests the first of the indices that are constants apart, with room for the last.
func (s *summary) addOffsets(group []*check) {
	for i, first := range group {
		if first.isOut {
			continue
		}
		near := map[int64]*check{}
		for _, c := range group[i:] {
			if !c.isOut && c.base.Reg() == first.base.Reg() {
				near[c.offset], c.isOut = c, true
			}
		}
		offsets := slices.Sorted(maps.Keys(near))
		s.requireRoom(near[offsets[0]].index, ptxir.Int(offsets[len(offsets)-1]-offsets[0]))
	}
}
