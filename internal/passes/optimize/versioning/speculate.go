package versioning

import (
	"math"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A writer makes instructions that change none of the function's own registers, unless it is told to.
type writer struct {
	ptxir.Builder
	// spares holds what stands for each register that speculate has written.
	spares map[ptxir.Reg]ptxir.Reg
}

func (f *function) newWriter() *writer {
	return &writer{Builder: ptxir.Builder{Body: f.Body}, spares: map[ptxir.Reg]ptxir.Reg{}}
}

// current returns an operand as it is on the spare registers.
func (w *writer) current(o ptxir.Operand) ptxir.Operand {
	if spare, ok := w.spares[o.Reg()]; ok {
		o.Local, o.Number = spare.Local, spare.Number
	}
	return o
}

// speculate does a pure instruction on spare registers, and returns that copy.
func (w *writer) speculate(in *ptxir.Statement) *ptxir.Statement {
	in = in.Clone()
	for r := range in.Reads() {
		*r = w.current(*r)
	}
	for r := range in.Writes() {
		w.spares[r.Reg()] = w.NewRegister(r.Local.Type).Reg()
		*r = w.current(*r)
	}
	w.Add(in)
	return in
}

// plain returns a predicate that is not negated.
func (w *writer) plain(test ptxir.Operand) ptxir.Operand {
	if test.Negated {
		return w.Compute(ptxir.Pred, "not.pred", test.Not())
	}
	return test
}

func (w *writer) either(a, b ptxir.Operand) ptxir.Operand {
	return w.Compute(ptxir.Pred, "or.pred", a, b)
}

// speculateTests returns the predicate that is set if a speculable trace would be left by any of its tests.
// If it is not exact, it may be set at other times too.
func (w *writer) speculateTests(t trace) (leaves ptxir.Operand, exact bool) {
	made := map[ptxir.Reg]*ptxir.Statement{}
	var tests []ptxir.Operand
	for i, needed := range t.slice() {
		switch s := t[i]; {
		case !needed:
		case s.exit == nil:
			if in := w.speculate(s.Statement); in.Operands[0].Kind == ptxir.Register {
				made[in.Operands[0].Reg()] = in
			}
		default:
			tests = append(tests, w.current(s.leaves()))
		}
	}
	// Making sure of a summary takes a branch, and a place where threads meet again.
	const worthSummarising = 12
	before := len(w.Code)
	if fewer, saved := w.summarise(made, tests); saved >= worthSummarising {
		tests = fewer
	} else {
		w.Code, exact = w.Code[:before], true
	}
	for i := 0; i < len(tests); i++ {
		test := tests[i]
		if i+1 < len(tests) {
			if both, ok := w.fuseSliceTests(made, test, tests[i+1]); ok {
				test, i = both, i+1
			}
		}
		if test = w.plain(test); leaves.Local != nil {
			test = w.either(leaves, test)
		}
		leaves = test
	}
	return leaves, exact
}

// below returns x and y if a test holds just when x < y, or x <= y if orEqual is set, in unsigned 64 bits.
func below(made map[ptxir.Reg]*ptxir.Statement, test ptxir.Operand) (x, y ptxir.Operand, orEqual, ok bool) {
	in := made[test.Reg()]
	if in == nil || !isComparison(in) || in.Op.Type() != ".u64" {
		return x, y, false, false
	}
	r, x, y := relation(in.Op.Modifiers[0]), in.Operands[1], in.Operands[2]
	if test.Negated {
		r = negated[r]
	}
	if r == greater || r == atLeast {
		r, x, y = mirrored[r], y, x
	}
	return x, y, r == atMost, r == less || r == atMost
}

// same reports whether two operands are one register, or one integer.
func same(a, b ptxir.Operand) bool {
	return a.Kind == b.Kind && (a.Kind == ptxir.Register && a.Reg() == b.Reg() || a.Kind == ptxir.Integer && a.Value == b.Value)
}

// fuseSliceTests returns one test for the two of slice[start..][..n], which are "length < start" and "length - start < n".
func (w *writer) fuseSliceTests(made map[ptxir.Reg]*ptxir.Statement, first, second ptxir.Operand) (both ptxir.Operand, ok bool) {
	length, start, orEqual, ok := below(made, first)
	rest, count, restOrEqual, restOK := below(made, second)
	difference := made[rest.Reg()]
	if !ok || orEqual || !restOK || count.Kind != ptxir.Integer || difference == nil {
		return both, false
	}
	if !restOrEqual {
		count.Value--
	}
	if count.Value < 0 || count.Value > math.MaxInt32 || difference.Op.Text != "sub.s64" || !same(difference.Operands[1], length) || !same(difference.Operands[2], start) {
		return both, false
	}
	// ptxas computes this once for all tests of one slice.
	n := ptxir.Int(count.Value)
	end := w.Compute(ptxir.B64, "sub.s64", w.Compute(ptxir.B64, "max.u64", length, n), n)
	return w.Compute(ptxir.Pred, "setp.ge.u64", start, end), true
}
