package versioning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// largestStride keeps the arithmetic on strides far from overflow.
const largestStride = 1 << 24

// smallInteger returns a constant that is less than largestStride in size.
func smallInteger(o ptxir.Operand) (n int64, ok bool) {
	return o.Value, o.Kind == ptxir.Integer && -largestStride < o.Value && o.Value < largestStride
}

// isScalarInteger reports whether in sets one register from one or two scalars, in integers of 32 or 64 bits.
func isScalarInteger(in *ptxir.Statement) bool {
	t := in.Op.Type()
	return t.IsInteger() && (t.Bits() == 32 || t.Bits() == 64) && (len(in.Operands) == 2 || len(in.Operands) == 3) &&
		!slices.ContainsFunc(in.Operands, func(o ptxir.Operand) bool { return o.Elements != nil })
}

func isComparison(in *ptxir.Statement) bool {
	return in.Is("setp") && len(in.Op.Modifiers) == 2 && len(in.Operands) == 3 && isScalarInteger(in)
}

// operation returns an opcode without its type, such as "mul.lo".
func operation(in *ptxir.Statement) string {
	return strings.TrimSuffix(in.Op.Text, string(in.Op.Type()))
}

// A stride is a constant, or that many times a register which the loop does not change.
type stride struct {
	times  int64
	factor ptxir.Reg
}

func (s stride) isVariable() bool { return s.factor.Local != nil }

// plus reports false if the sum is no stride.
func (s stride) plus(other stride) (stride, bool) {
	if s.times == 0 {
		return other, true
	}
	return stride{s.times + other.times, s.factor}.checked(other.times == 0 || other.factor == s.factor)
}

// by reports false if the product is no stride.
func (s stride) by(other stride) (stride, bool) {
	return stride{s.times * other.times, cmp.Or(s.factor, other.factor)}.checked(!s.isVariable() || !other.isVariable())
}

func (s stride) checked(ok bool) (stride, bool) {
	if s.times == 0 {
		s = stride{}
	}
	return s, ok && -largestStride < s.times && s.times < largestStride
}

// asStride returns an operand that is a small constant, or a register that is not among those written.
func asStride(o ptxir.Operand, written map[ptxir.Reg]bool) (stride, bool) {
	if o.Kind == ptxir.Register {
		return stride{1, o.Reg()}, !written[o.Reg()]
	}
	n, ok := smallInteger(o)
	return stride{times: n}, ok
}

// inductionVariables returns the registers to which each iteration of a loop adds the same, and what that is.
func (t trace) inductionVariables() map[ptxir.Reg]stride {
	type sum struct {
		start  ptxir.Reg // as it was when the iteration began
		offset stride
	}
	sums, written := map[ptxir.Reg]sum{}, t.written()
	sumOf := func(o, addend ptxir.Operand) sum {
		from, changed := sums[o.Reg()]
		if !changed {
			from = sum{start: o.Reg()}
		}
		more, isStride := asStride(addend, written)
		if total, ok := from.offset.plus(more); ok && isStride && o.Kind == ptxir.Register {
			return sum{from.start, total}
		}
		return sum{}
	}
	for _, s := range t {
		if s.exit != nil {
			continue
		}
		var made sum
		if s.kind == pure && isScalarInteger(s.Statement) {
			switch x, y := s.Operands[1], s.Operands[len(s.Operands)-1]; operation(s.Statement) {
			case "mov":
				made = sumOf(x, ptxir.Int(0))
			case "add":
				if !written[x.Reg()] {
					x, y = y, x
				}
				made = sumOf(x, y)
			}
		}
		for r := range s.Writes() {
			sums[r.Reg()] = made
		}
	}
	strides := map[ptxir.Reg]stride{}
	for r, made := range sums {
		if made.start == r {
			strides[r] = made.offset
		}
	}
	return strides
}

// An evolution says by how much a value grows from one iteration of a loop to the next.
type evolution struct {
	known  bool
	stride stride
	// widened is the type of a value of 32 bits that moves by the stride, if this one is that in 64.
	widened ptxir.Type
	// test is set for a predicate that compares a moving value with an invariant one.
	test *comparison
}

var invariant = evolution{known: true}

// A relation is the modifier that says what setp tests.
type relation string

const (
	equal, unequal   relation = ".eq", ".ne"
	less, atMost     relation = ".lt", ".le"
	greater, atLeast relation = ".gt", ".ge"
)

var (
	mirrored = map[relation]relation{equal: equal, unequal: unequal, less: greater, atMost: atLeast, greater: less, atLeast: atMost}
	negated  = map[relation]relation{equal: unequal, unequal: equal, less: atLeast, atMost: greater, greater: atMost, atLeast: less}
)

// A comparison holds if "moving relation limit" does. Which of the operands moves is its side, 1 or 2.
type comparison struct {
	at       int // its place in the iteration
	relation relation
	typ      ptxir.Type
	side     int
	stride
	widened ptxir.Type
}

// evolutions returns that of the predicate of each test in an iteration, by its place.
func (t trace) evolutions(strides map[ptxir.Reg]stride) map[int]evolution {
	now, written := map[ptxir.Reg]evolution{}, t.written()
	for r := range written {
		stride, known := strides[r]
		now[r] = evolution{known: known, stride: stride}
	}
	of := func(o ptxir.Operand) evolution {
		if e, changes := now[o.Reg()]; changes {
			return e
		}
		return invariant
	}
	tests := map[int]evolution{}
	for i, s := range t {
		if s.exit != nil {
			tests[i] = of(s.block.Test)
			continue
		}
		made := evolution{known: s.kind == pure}
		for r := range s.Reads() {
			made.known = made.known && of(*r) == invariant
		}
		if !made.known && s.kind == pure {
			made = evolutionOf(s.Statement, i, of, written)
		}
		for r := range s.Writes() {
			now[r.Reg()] = made
		}
	}
	return tests
}

// evolutionOf returns that of the result of an instruction whose sources are not all invariant.
func evolutionOf(in *ptxir.Statement, at int, of func(ptxir.Operand) evolution, written map[ptxir.Reg]bool) (e evolution) {
	if !isScalarInteger(in) {
		return e
	}
	left, right := in.Operands[1], in.Operands[len(in.Operands)-1]
	x, y := of(left), of(right)
	switch moves := func(e evolution) bool { return e.known || e.widened != "" }; {
	case isComparison(in) && y == invariant && moves(x):
		return evolution{test: &comparison{at, relation(in.Op.Modifiers[0]), in.Op.Type(), 1, x.stride, x.widened}}
	case isComparison(in) && x == invariant && moves(y):
		return evolution{test: &comparison{at, mirrored[relation(in.Op.Modifiers[0])], in.Op.Type(), 2, y.stride, y.widened}}
	case !x.known || !y.known:
		return e
	}
	switch word := operation(in); {
	case word == "mov", word == "cvta.global", word == "cvta.to.global":
		return x
	case isWidening(in):
		return evolution{stride: x.stride, widened: in.Op.Type()}
	case word == "add":
		e.stride, e.known = x.stride.plus(y.stride)
	case word == "sub":
		e.stride, e.known = x.stride.plus(stride{-y.stride.times, y.stride.factor})
	case word == "mul.lo":
		if x == invariant {
			x, right = y, left
		}
		factor, ok := asStride(right, written)
		e.stride, e.known = x.stride.by(factor)
		e.known = e.known && ok
	case word == "shl" && right.Kind == ptxir.Integer && right.Value >= 0 && right.Value < 24:
		e.stride, e.known = x.stride.by(stride{times: 1 << right.Value})
	}
	return e
}

// passesWhile returns the relation under which a test does not leave the loop.
func (c *comparison) passesWhile(test step) relation {
	if test.leaves().Negated {
		return c.relation
	}
	return negated[c.relation]
}

// staysWhile is passesWhile if the moving side is heading for the limit, and otherwise "". A variable stride counts as its constant's sign.
func (c *comparison) staysWhile(test step) relation {
	if r := c.passesWhile(test); c.approaches(r) {
		return r
	}
	return ""
}

func (s stride) approaches(r relation) bool {
	return r == unequal && s.times != 0 || (r == less || r == atMost) && s.times > 0 || (r == greater || r == atLeast) && s.times < 0
}
