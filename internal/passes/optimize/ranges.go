package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// InclusiveRange is needed since a loop over a..=b stops its counter at b, lest it overflow, and tests for a counter
// past b too. LLVM finds no step and no trip count in that, so the loop is not unrolled and its checks stay.
var InclusiveRange = &pass.Pass{
	Name: "inclusive-range", Kind: pass.Optimize,
	Summary: "gives a loop over an inclusive range a plain counter",
	Example: pass.Example{Before: "i += (i < last)", After: "i += 1"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Phi), Instruction: straightenCounter}},
}

// A counter is a phi that goes up by one, unless it has come to its last value.
type counter struct {
	*pass.Site
	phi, next llvmir.Inst
	last      llvmir.Value
	// test says whether it is there, or if goesOn is set, whether it is not.
	test   llvmir.Value
	goesOn bool
	// past is the predicate that it never has with last while it goes on.
	past llvmir.Predicate
}

func straightenCounter(s *pass.Site, phi llvmir.Inst) {
	if phi.Operands() != 2 || phi.Type().Kind != llvmir.IntegerType || phi.Type().Bits < 8 {
		return
	}
	for back := range 2 {
		c := counter{Site: s, phi: phi}
		switch op, next := s.Source(phi.Arg(back)); {
		case op == llvmir.Select && c.matchConstant(next):
			c.dropTestsPastConstant(phi.Arg(1 - back))
		case op == llvmir.Add && c.matchVariable(next):
			c.dropGuardedTests()
		default:
			continue
		}
		// What the counter becomes after its last value matters only if the loop goes round then.
		condition, ifTrue, ifFalse, ok := s.Branch(phi.From(back))
		ok = ok && ifTrue != ifFalse && c.showsGoesOn(condition, ifTrue == phi.Block()) && !c.next.Replaced()
		for _, user := range s.Users(c.next.Result()) {
			ok = ok && (user == phi && !isSame(phi.Arg(0), phi.Arg(1)) || user.Replaced() && c.isPast(user, c.next, c.past))
		}
		if ok {
			c.next.Replace().Add(phi.Result(), llvmir.Int(phi.Type(), 1))
		}
	}
}

func isSame(x, y llvmir.Value) bool { return x.Number() == y.Number() }

func (c *counter) isInteger(v llvmir.Value, want int64) bool {
	n, ok := c.Integer(v)
	return ok && n == want
}

// matchConstant looks for: i == LAST ? LAST : i + 1.
func (c *counter) matchConstant(next llvmir.Inst) bool {
	c.next, c.last, c.test = next, next.Arg(0), next.Arg(2)
	_, isConstant := c.Integer(c.last)
	add, sum := c.Source(next.Arg(1))
	compare, test := c.Source(c.test)
	return isConstant && add == llvmir.Add && isSame(sum.Arg(0), c.phi.Result()) && c.isInteger(sum.Arg(1), 1) &&
		compare == llvmir.Compare && test.Predicate() == llvmir.Equal && isSame(test.Arg(0), c.phi.Result()) && isSame(test.Arg(1), c.last)
}

// matchVariable looks for: i + (i < last), or i + !(i >= last).
func (c *counter) matchVariable(next llvmir.Inst) bool {
	widen, step := c.Source(next.Arg(1))
	if !isSame(next.Arg(0), c.phi.Result()) || widen != llvmir.WidenUnsigned {
		return false
	}
	c.next, c.test, c.goesOn = next, step.Arg(0), true
	op, test := c.Source(c.test)
	if op == llvmir.Xor && c.isInteger(test.Arg(1), -1) {
		c.test, c.goesOn = test.Arg(0), false
		op, test = c.Source(c.test)
	}
	if op != llvmir.Compare || !isSame(test.Arg(0), c.phi.Result()) {
		return false
	}
	switch c.last = test.Arg(1); test.Predicate() {
	case llvmir.Less, llvmir.NotLess:
		c.past = llvmir.Greater
	case llvmir.Below, llvmir.NotBelow:
		c.past = llvmir.Above
	default:
		return false
	}
	return c.goesOn == (test.Predicate() == llvmir.Less || test.Predicate() == llvmir.Below)
}

func (c *counter) isPast(in, value llvmir.Inst, past llvmir.Predicate) bool {
	return in.Opcode() == llvmir.Compare && in.Predicate() == past && isSame(in.Arg(0), value.Result()) && isSame(in.Arg(1), c.last)
}

func dropTest(in llvmir.Inst) {
	if !in.Replaced() {
		in.Replace().Copy(llvmir.Zero(llvmir.Integer(1)))
	}
}

// dropTestsPastConstant counts on a counter that starts no later than its last value never passing it.
func (c *counter) dropTestsPastConstant(start llvmir.Value) {
	first, isConstant := c.Integer(start)
	last, _ := c.Integer(c.last)
	for _, past := range []llvmir.Predicate{llvmir.Greater, llvmir.Above} {
		if !isConstant || first > last || past == llvmir.Above && first < 0 {
			return
		}
		for _, value := range []llvmir.Inst{c.phi, c.next} {
			for _, user := range c.Users(value.Result()) {
				if c.isPast(user, value, past) {
					c.past = past
					dropTest(user)
				}
			}
		}
	}
}

// dropGuardedTests is for: i >= last || next > last.
func (c *counter) dropGuardedTests() {
	for _, user := range c.Users(c.next.Result()) {
		if !c.isPast(user, c.next, c.past) || c.goesOn {
			continue
		}
		if ors := c.Users(user.Result()); len(ors) == 1 && c.isOrOfTest(ors[0]) {
			dropTest(user)
		}
	}
}

// isOrOfTest reports whether an instruction gives true whenever the test does.
func (c *counter) isOrOfTest(in llvmir.Inst) bool {
	switch in.Opcode() {
	case llvmir.Or:
		return isSame(in.Arg(0), c.test) || isSame(in.Arg(1), c.test)
	case llvmir.Select:
		return isSame(in.Arg(2), c.test) && in.Type().Bits == 1 && c.isInteger(in.Arg(0), -1)
	default:
		return false
	}
}

// showsGoesOn reports whether the counter is short of its last value whenever a condition is as given.
func (c *counter) showsGoesOn(condition llvmir.Value, is bool) bool {
	op, in := c.Source(condition)
	return is == c.goesOn && (isSame(condition, c.test) || !is && op != llvmir.OtherOp && c.isOrOfTest(in))
}
