package versioning

import (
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

// inductionVariables returns the registers to which each iteration of a loop adds a constant, and that constant.
func (t trace) inductionVariables() map[ptxir.Reg]int64 {
	type sum struct {
		start  ptxir.Reg // as it was when the iteration began
		offset int64
	}
	sums := map[ptxir.Reg]sum{}
	for _, s := range t {
		if s.exit != nil {
			continue
		}
		var made sum
		if s.kind == pure && isScalarInteger(s.Statement) && s.Operands[1].Kind == ptxir.Register {
			from, changed := sums[s.Operands[1].Reg()]
			if !changed {
				from = sum{start: s.Operands[1].Reg()}
			}
			if n, ok := smallInteger(s.Operands[len(s.Operands)-1]); operation(s.Statement) == "add" && ok {
				made = sum{from.start, from.offset + n}
			} else if operation(s.Statement) == "mov" {
				made = from
			}
		}
		for r := range s.Writes() {
			sums[r.Reg()] = made
		}
	}
	strides := map[ptxir.Reg]int64{}
	for r, made := range sums {
		if made.start == r && -largestStride < made.offset && made.offset < largestStride {
			strides[r] = made.offset
		}
	}
	return strides
}

// An evolution says by how much a value grows from one iteration of a loop to the next.
type evolution struct {
	known  bool
	stride int64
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
	stride   int64
}

// evolutions returns that of the predicate of each test in an iteration, by its place.
func (t trace) evolutions(strides map[ptxir.Reg]int64) map[int]evolution {
	now := map[ptxir.Reg]evolution{}
	for r := range t.written() {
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
			made = evolutionOf(s.Statement, i, of)
		}
		for r := range s.Writes() {
			now[r.Reg()] = made
		}
	}
	return tests
}

// evolutionOf returns that of the result of an instruction whose sources are not all invariant.
func evolutionOf(in *ptxir.Statement, at int, of func(ptxir.Operand) evolution) (e evolution) {
	if !isScalarInteger(in) {
		return e
	}
	x, y := of(in.Operands[1]), of(in.Operands[len(in.Operands)-1])
	if !x.known || !y.known {
		return e
	}
	factor, isConstant := smallInteger(in.Operands[len(in.Operands)-1])
	switch word := operation(in); {
	case word == "mov", word == "cvta.global", word == "cvta.to.global":
		e.stride = x.stride
	case word == "add":
		e.stride = x.stride + y.stride
	case word == "sub":
		e.stride = x.stride - y.stride
	case word == "mul.lo" && isConstant:
		e.stride = x.stride * factor
	case word == "shl" && isConstant && factor >= 0 && factor < 24:
		e.stride = x.stride << factor
	case isComparison(in) && y.stride == 0:
		return evolution{test: &comparison{at, relation(in.Op.Modifiers[0]), in.Op.Type(), 1, x.stride}}
	case isComparison(in) && x.stride == 0:
		return evolution{test: &comparison{at, mirrored[relation(in.Op.Modifiers[0])], in.Op.Type(), 2, y.stride}}
	default:
		return e
	}
	e.known = -largestStride < e.stride && e.stride < largestStride
	return e
}

// staysWhile returns the relation under which a test does not leave the loop, if its
// moving side is heading for the limit. Otherwise it returns "".
func (c *comparison) staysWhile(test step) relation {
	r := c.relation
	if !test.leaves().Negated {
		r = negated[r]
	}
	if r == unequal && c.stride != 0 || (r == less || r == atMost) && c.stride > 0 || (r == greater || r == atLeast) && c.stride < 0 {
		return r
	}
	return ""
}
