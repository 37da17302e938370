package overlap

import (
	"fmt"
	"math/bits"
	"strings"
)

// mostTurns keeps a count positive in 32 bits, whatever is added to it.
const mostTurns = 1 << 30

// A limit is one of a loop's tests, with its operands as they are in the first turn.
type limit struct {
	// The loop goes on while "moving relation bound" holds.
	*comparison
	stays, moving, bound string
	// leaves is the predicate of a test that never changes, which has no comparison.
	leaves string
	// last is set if it ends the turn. It is made afterwards, so the last turn need not pass it.
	last bool
}

func (w *writer) limitsOf(turn trace, tests map[int]motion) (limits []limit) {
	operands := map[int][]string{}
	for i, needed := range turn.slice() {
		switch s, c := turn[i], tests[i].test; {
		case !needed:
		case s.exit == nil:
			_, own := s.fields()
			for _, operand := range own {
				operands[i] = append(operands[i], rename(operand, w.current))
			}
			w.speculate(s.instruction)
		case c == nil:
			limits = append(limits, limit{leaves: w.plain(w.leaves(s)), last: i == len(turn)-1})
		default:
			limits = append(limits, limit{c, c.staysWhile(s), operands[c.at][c.side], operands[c.at][3-c.side], "", i == len(turn)-1})
		}
	}
	return limits
}

// safeTurns returns a register that holds a number of turns which are within all limits.
func (w *writer) safeTurns(limits []limit) string {
	turns := fmt.Sprint(mostTurns)
	for _, l := range limits {
		var own string
		if l.comparison == nil {
			own = w.compute("%r", "selp.b32", "0", fmt.Sprint(mostTurns), l.leaves)
		} else {
			own = w.turnsWithin(l)
		}
		if l.last {
			own = w.compute("%r", "add.s32", own, "1")
		}
		turns = w.compute("%r", "min.u32", own, turns)
	}
	return turns
}

// allTurns returns a register that holds the number of turns after which the last
// limit ends the loop. It is 0 if that is not sure, or if another limit comes first.
func (w *writer) allTurns(limits []limit) string {
	final := limits[len(limits)-1]
	repeats := w.turnsWithin(final)
	word := map[bool]string{true: "mad.wide.s32", false: "mad.lo.s32"}[final.isWide()]
	unsure := w.test(final.stays, final, w.compute(final.class(), word, repeats, fmt.Sprint(final.stride), final.moving))
	for _, l := range limits[:len(limits)-1] {
		if l.comparison != nil {
			distance := w.distance(l)
			if !l.isWide() {
				distance = w.compute("%rd", "cvt.u64.u32", distance)
			}
			span := w.compute("%rd", "mul.wide.u32", repeats, fmt.Sprint(max(l.stride, -l.stride)))
			l.leaves = w.compute("%p", map[bool]string{true: "setp.lt.u64", false: "setp.le.u64"}[l.includesBound()], distance, span)
			unsure = w.compute("%p", "or.pred", unsure, w.test(negated[l.stays], l, l.moving))
		}
		unsure = w.compute("%p", "or.pred", unsure, l.leaves)
	}
	return w.compute("%r", "selp.b32", "0", w.compute("%r", "add.s32", repeats, "1"), unsure)
}

func (l limit) isWide() bool { return integerBits(l.kind) == 64 }

func (l limit) class() string { return map[bool]string{true: "%rd", false: "%r"}[l.isWide()] }

func (l limit) includesBound() bool { return l.stays == "le" || l.stays == "ge" }

func (w *writer) test(relation string, l limit, value string) string {
	return w.compute("%p", strings.Join([]string{"setp", relation, l.kind}, "."), value, l.bound)
}

// distance returns how far the moving side has to go.
func (w *writer) distance(l limit) string {
	from, to := l.moving, l.bound
	if l.stride < 0 {
		from, to = to, from
	}
	return w.compute(l.class(), "sub.s"+l.kind[1:], to, from)
}

// turnsWithin returns a register that holds no more than the number of turns that stay within a limit.
func (w *writer) turnsWithin(l limit) string {
	stride := max(l.stride, -l.stride)
	roundUp := fmt.Sprint(stride - 1)
	if l.includesBound() {
		roundUp = fmt.Sprint(stride)
	}
	turns := w.distance(l)
	if l.isWide() && stride&(stride-1) == 0 {
		turns = w.compute("%rd", "add.s64", w.compute("%rd", "min.u64", turns, fmt.Sprint(mostTurns*stride)), roundUp)
		turns = w.compute("%r", "cvt.u32.u64", w.compute("%rd", "shr.u64", turns, fmt.Sprint(bits.TrailingZeros64(uint64(stride)))))
	} else {
		// A division of 64 bits would be slow.
		if turns = w.compute(l.class(), "min.u"+l.kind[1:], turns, fmt.Sprint(mostTurns)); l.isWide() {
			turns = w.compute("%r", "cvt.u32.u64", turns)
		}
		turns = w.compute("%r", "div.u32", w.compute("%r", "add.s32", turns, roundUp), fmt.Sprint(stride))
	}
	return w.compute("%r", "selp.b32", turns, "0", w.test(l.stays, l, l.moving))
}
