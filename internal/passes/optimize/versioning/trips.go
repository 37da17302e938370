package versioning

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// mostTrips keeps a trip count positive in 32 bits, whatever is added to it.
const mostTrips = 1 << 30

// A limit is one of a loop's tests, with its operands as they are in the first iteration.
type limit struct {
	// The loop goes on while "moving stays bound" holds.
	*comparison
	stays         relation
	moving, bound ptxir.Operand
	// leaves is the predicate of a test that never changes, which has no comparison.
	leaves ptxir.Operand
	// last is set if it ends the iteration. It is made afterwards, so the last iteration need not pass it.
	last  bool
	block *ptxir.Block
}

func (w *writer) limitsOf(iteration trace, tests map[int]evolution) (limits []limit) {
	speculated := map[int]*ptxir.Statement{}
	for i, needed := range iteration.slice() {
		switch s, c, last := iteration[i], tests[i].test, i == len(iteration)-1; {
		case !needed:
		case s.exit == nil:
			speculated[i] = w.speculate(s.Statement)
		case c == nil:
			limits = append(limits, limit{leaves: w.plain(w.current(s.leaves())), last: last, block: s.block})
		default:
			operands := speculated[c.at].Operands
			limits = append(limits, limit{comparison: c, stays: c.passesWhile(s), moving: operands[c.side], bound: operands[3-c.side], last: last, block: s.block})
		}
	}
	return limits
}

// safeTrips returns a register that holds a number of iterations which are within all limits.
func (w *writer) safeTrips(limits []limit) ptxir.Operand {
	trips := ptxir.Int(mostTrips)
	for _, l := range limits {
		var own ptxir.Operand
		if l.comparison == nil {
			own = w.Compute(ptxir.B32, "selp.b32", ptxir.Int(0), ptxir.Int(mostTrips), l.leaves)
		} else {
			own = w.tripsWithin(l)
		}
		if l.last {
			own = w.Compute(ptxir.B32, "add.s32", own, ptxir.Int(1))
		}
		trips = w.Compute(ptxir.B32, "min.u32", own, trips)
	}
	return trips
}

// allTrips returns a register that holds the number of iterations after which the last
// limit ends the loop. It is 0 if that is not sure, or if another limit comes first.
func (w *writer) allTrips(limits []limit) ptxir.Operand {
	repeats, unsure := w.repeatsOf(limits[len(limits)-1])
	for _, l := range limits[:len(limits)-1] {
		if l.comparison != nil {
			l.leaves = w.failsWithin(l, w.Compute(ptxir.B64, "mul.wide.u32", repeats, w.size(l.stride)))
		}
		unsure = w.either(unsure, l.leaves)
	}
	return w.Compute(ptxir.B32, "selp.b32", ptxir.Int(0), w.Compute(ptxir.B32, "add.s32", repeats, ptxir.Int(1)), unsure)
}

// repeatsOf returns how often a test with a constant stride lets a loop go on, unless a predicate is set.
func (w *writer) repeatsOf(l limit) (repeats, unsure ptxir.Operand) {
	if l.stays == unequal && l.isWide() && (l.times == 1 || l.times == -1) {
		distance := w.distance(l)
		return w.Compute(ptxir.B32, "cvt.u32.u64", distance), w.Compute(ptxir.Pred, "setp.ge.u64", distance, ptxir.Int(mostTrips))
	}
	repeats = w.tripsWithin(l)
	return repeats, w.test(l.stays, l, w.Compute(l.register(), multiplyAdd(l.typ.Bits()), repeats, ptxir.Int(l.times), l.moving))
}

// failsWithin returns a predicate that is clear only if a test passes while its index moves by up to span, which has 64 bits.
func (w *writer) failsWithin(l limit, span ptxir.Operand) ptxir.Operand {
	if l.widened != "" {
		// The index goes its way only until it wraps round in 32 bits.
		l.bound = w.Compute(ptxir.B64, "min.u64", l.bound, ptxir.Int(map[bool]int64{true: 1 << 31, false: 1 << 32}[l.widened.IsSigned()]))
	}
	room, fails := l.moving, "setp.lt.u64" // an index that moves away from its length has as far as 0 to go
	if l.approaches(l.stays) {
		if room = w.distance(l); !l.includesBound() {
			fails = "setp.le.u64"
		}
	}
	if !l.isWide() {
		room = w.Compute(ptxir.B64, "cvt.u64.u32", room)
	}
	return w.either(w.test(negated[l.stays], l, l.moving), w.Compute(ptxir.Pred, fails, room, span))
}

// size returns a stride without its constant's sign.
func (w *writer) size(s stride) ptxir.Operand {
	times := ptxir.Int(max(s.times, -s.times))
	if !s.isVariable() {
		return times
	}
	factor := s.factor.Operand()
	if times.Value == 1 {
		return factor
	}
	return w.Compute(ptxir.Untyped(factor.Bits()), fmt.Sprint("mul.lo.s", factor.Bits()), factor, times)
}

// isLarge tests whether a register of 64 bits needs more than 32.
func (w *writer) isLarge(value ptxir.Operand) ptxir.Operand {
	return w.Compute(ptxir.Pred, "setp.gt.u64", value, ptxir.Int(math.MaxUint32))
}

func (l limit) isWide() bool { return l.typ.Bits() == 64 }

// register returns the type of one that holds the limit's operands.
func (l limit) register() ptxir.Type { return ptxir.Untyped(l.typ.Bits()) }

func (l limit) includesBound() bool { return l.stays == atMost || l.stays == atLeast }

func (w *writer) test(r relation, l limit, value ptxir.Operand) ptxir.Operand {
	return w.Compute(ptxir.Pred, "setp"+string(r)+string(l.typ), value, l.bound)
}

// distance returns how far the moving side has to go.
func (w *writer) distance(l limit) ptxir.Operand {
	from, to := l.moving, l.bound
	if l.times < 0 {
		from, to = to, from
	}
	return w.Compute(l.register(), fmt.Sprint("sub.s", l.typ.Bits()), to, from)
}

// tripsWithin returns a register that holds no more than the number of iterations that stay within a limit.
func (w *writer) tripsWithin(l limit) ptxir.Operand {
	stride := max(l.times, -l.times)
	roundUp := ptxir.Int(stride - 1)
	if l.includesBound() {
		roundUp = ptxir.Int(stride)
	}
	trips := w.distance(l)
	if l.isWide() && stride&(stride-1) == 0 {
		trips = w.Compute(ptxir.B64, "add.s64", w.Compute(ptxir.B64, "min.u64", trips, ptxir.Int(mostTrips*stride)), roundUp)
		trips = w.Compute(ptxir.B32, "cvt.u32.u64", w.Compute(ptxir.B64, "shr.u64", trips, ptxir.Int(int64(bits.TrailingZeros64(uint64(stride))))))
	} else {
		// A division of 64 bits would be slow.
		if trips = w.Compute(l.register(), fmt.Sprint("min.u", l.typ.Bits()), trips, ptxir.Int(mostTrips)); l.isWide() {
			trips = w.Compute(ptxir.B32, "cvt.u32.u64", trips)
		}
		trips = w.Compute(ptxir.B32, "div.u32", w.Compute(ptxir.B32, "add.s32", trips, roundUp), ptxir.Int(stride))
	}
	return w.Compute(ptxir.B32, "selp.b32", trips, ptxir.Int(0), w.test(l.stays, l, l.moving))
}
