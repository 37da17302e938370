package assemble

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

const (
	// longRun is in instructions. It takes ptxas a tenth of a second, and is some fifty times what the ABI adds to a call.
	longRun = 1500
	// registersToRunStraight leave room for any size of block. ptxas -c would take all that it is allowed.
	registersToRunStraight = 64
	// mostLive is in registers. The spills of SHA-512, which is near it, cost less than the threads that they make room for.
	mostLive = 112
)

// setStraightApart gives units of their own to functions that are mostly one long run of code, as a hash's rounds are.
// They are then assembled beside their kernel, and not again when it changes. One with many branches
// stays, since its usual path may be too short to pay for the ABI.
func (l *layout) setStraightApart() {
	isNotPlain := func(name string) bool {
		used := l.Lookup(name)
		return used == nil || used.Kind != ptxir.Variable || used.Space == ptxir.SharedSpace || len(used.Refs) > 0
	}
	for _, s := range l.Symbols {
		if !s.FromLLVM || l.apart[s] || s.LongestRun < longRun || 2*s.LongestRun < s.Instructions ||
			s.UsesShared || s.Effects&ptxir.Barrier != 0 || slices.ContainsFunc(s.Refs, isNotPlain) {
			continue
		}
		if live(s.Copy(s.Name).Body()) <= mostLive {
			l.apart[s], l.straight = true, append(l.straight, s)
		}
	}
}

// live returns about the most registers of 32 bits that hold a value at once. It takes each to do so from its first use to its last.
func live(b *ptxir.Body) (most int) {
	type interval struct{ first, last int }
	intervals := map[ptxir.Reg]interval{}
	for i, in := range b.Statements {
		for o := range in.Leaves() {
			if o.HasRegister() {
				at, seen := intervals[o.Reg()]
				if at.last = i; !seen {
					at.first = i
				}
				intervals[o.Reg()] = at
			}
		}
	}
	changes := make([]int, len(b.Statements))
	for r, at := range intervals {
		words := (r.Operand().Bits() + 31) / 32
		changes[at.first] += words
		changes[at.last] -= words
	}
	now := 0
	for _, change := range changes {
		now += change
		most = max(most, now)
	}
	return most
}
