package assemble

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// ptxas -c has every call follow the ABI, even within one module, and gives up other things
// that it does for a whole program. With -ewp it makes a whole program's code, but for
// calls that nvlink is to resolve. So a kernel is assembled with -ewp, along with copies of what
// it calls when hot, and the rest is assembled once, with -c. So is a kernel that nvcc -dc compiled and that
// calls nothing: it then keeps the machine code that its author has timed.

// Sizes of PTX, in bytes.
const (
	// largestColdCopy is more than a panic takes that formats nothing.
	largestColdCopy = 8 << 10
	// largestWhole takes ptxas seconds. Calls cost little in a kernel that runs more code than this.
	largestWhole = 512 << 10
)

// mostCopies is how many functions a kernel may have copies of. ptxas's time grows with the square of that, and is over a second here.
const mostCopies = 256

// A kernel has the registers of the greediest function that it can reach, and ptxas -c spares none.
// These limits are about what it arrives at in a whole program.
const (
	registersToPanic  = 56
	registersToFormat = 96
	registersToWork   = 128
)

// A layout says how each symbol is assembled.
type layout struct {
	*ptxir.Module
	// cold are the functions that only a panic or core::fmt reaches, and formats those of core::fmt that hot code calls.
	cold, formats map[*ptxir.Symbol]bool
	// apart are the symbols that no kernel gets a copy of.
	apart         map[*ptxir.Symbol]bool
	constantsMove bool
	taken         []*ptxir.Symbol // the functions that a pointer may lead to
	straight      []*ptxir.Symbol // see setStraightApart

	// whole holds, for each kernel that is assembled as a whole program, itself and its copies.
	whole map[*ptxir.Symbol][]*ptxir.Symbol
	// shared are the symbols that are assembled once, and registers their limits.
	shared    map[*ptxir.Symbol]bool
	registers map[*ptxir.Symbol]int
}

func (a *assembler) newLayout(m *ptxir.Module) *layout {
	l := &layout{
		Module: m, cold: map[*ptxir.Symbol]bool{}, formats: map[*ptxir.Symbol]bool{}, apart: map[*ptxir.Symbol]bool{}, taken: a.code.Calls().Taken(),
		constantsMove: a.constantsMove,
		whole:         map[*ptxir.Symbol][]*ptxir.Symbol{}, shared: map[*ptxir.Symbol]bool{}, registers: map[*ptxir.Symbol]int{},
	}
	a.findCold(l)
	used := map[string]bool{}
	for _, s := range m.Symbols {
		for _, name := range s.Refs {
			used[name] = true
		}
		l.apart[s] = l.isApart(s)
	}
	mayCallApart := l.apartIsPlain(len(a.MachineModules()) > 0)
	if mayCallApart {
		l.setStraightApart()
	}
	var roots []*ptxir.Symbol
	for _, s := range m.Symbols {
		if s.Kind == ptxir.Kernel && s.Defined && !used[s.Name] && !needsABI(s) && !a.Whole.GainsNothing(s) {
			own, calls := l.closure(s)
			if own != nil && (len(calls) == 0 || mayCallApart) {
				l.whole[s], roots = own, append(roots, calls...)
				continue
			}
		}
		if s.Kind == ptxir.Kernel || s.Linkage != ptxir.Private || s.Kind == ptxir.Variable && s.Space != ptxir.SharedSpace {
			roots = append(roots, s)
		}
	}
	for range m.Reach(l.shared, nil, slices.Concat(roots, l.taken)...) { //nolint:revive // it fills in l.shared
	}
	l.limitRegisters()
	return l
}

func (a *assembler) findCold(l *layout) {
	hot, cold, formats := a.Hot(), map[string]bool{}, map[string]bool{}
	for _, d := range a.Live {
		formats[d.Output] = hot[d] && d.Module.IsStandardLibrary() && strings.Contains(d.Name, "3fmt")
		cold[d.Output] = d.Module.IsIR() && !hot[d] || formats[d.Output]
	}
	for _, s := range l.Symbols {
		name := cmp.Or(s.Original, s.Name)
		l.cold[s], l.formats[s] = cold[name], formats[name]
	}
}

func (l *layout) weight(s *ptxir.Symbol) (size int) {
	for _, own := range l.whole[s] {
		size += codeSize(own)
	}
	if s.Kind == ptxir.Variable {
		return s.TextSize()
	}
	return max(size, codeSize(s))
}

// needsABI reports whether code calls through a pointer. After -ewp, nvlink would give it too few registers for that.
func needsABI(s *ptxir.Symbol) bool { return s.CallsIndirectly() }

func (l *layout) isApart(s *ptxir.Symbol) bool {
	switch {
	case s.Kind == ptxir.Variable:
		return s.Space != ptxir.SharedSpace // each launch has its own
	case s.Kind == ptxir.Kernel || !s.HasBody():
		return true
	case needsABI(s) || s.DeclaresGlobal || s.DeclaresConstant:
		return true // the second two declare a variable, of which there must be one
	case !l.cold[s]:
		return false
	}
	size := 0
	for used := range l.Reach(map[*ptxir.Symbol]bool{}, nil, s) {
		if size += codeSize(used) + 1; size > largestColdCopy {
			return true
		}
	}
	return false
}

// apartIsPlain reports whether the functions that are apart keep clear of shared memory, barriers and
// other cubins. ptxas -ewp takes that for granted, and a kernel's copies would be other than theirs.
func (l *layout) apartIsPlain(hasOtherCubins bool) bool {
	starts := slices.Clone(l.taken)
	for _, s := range l.Symbols {
		if l.apart[s] && s.Kind == ptxir.Function {
			starts = append(starts, s)
		}
	}
	for s := range l.Reach(map[*ptxir.Symbol]bool{}, nil, starts...) {
		if s.Kind == ptxir.Kernel || !s.Defined && s.Kind == ptxir.Function && !ptxir.DriverSupplies(s.Name) || hasOtherCubins && needsABI(s) ||
			s.UsesShared || s.Space == ptxir.SharedSpace || s.Effects&ptxir.Barrier != 0 {
			return false
		}
	}
	return true
}

// closure returns a kernel with its copies, and the functions that those use. It returns nil if the kernel cannot be assembled whole.
func (l *layout) closure(kernel *ptxir.Symbol) (own, calls []*ptxir.Symbol) {
	size, isApart := 0, func(s *ptxir.Symbol) bool { return s != kernel && l.apart[s] }
	for s := range l.Reach(map[*ptxir.Symbol]bool{}, isApart, kernel) {
		switch {
		case s.Kind == ptxir.Kernel && s != kernel, s.Space == ptxir.SharedSpace && !s.Defined:
			return nil, nil
		case isConstant(s) && (!s.Defined || l.constantsMove), s == kernel && s.DeclaresConstant:
			return nil, nil
		case !isApart(s):
			own, size = append(own, s), size+codeSize(s)
		case s.Kind == ptxir.Function && (s.Defined || !ptxir.DriverSupplies(s.Name)):
			calls = append(calls, s)
		}
		if size > largestWhole && len(own) > 1 || len(own) > mostCopies {
			return nil, nil
		}
	}
	return own, calls
}

// limitRegisters keeps each shared function within the bounds of every kernel that may call it.
func (l *layout) limitRegisters() {
	hot, cold := map[int][]*ptxir.Symbol{}, map[int][]*ptxir.Symbol{}
	for _, kernel := range l.Symbols {
		if kernel.Kind != ptxir.Kernel {
			continue
		}
		calls, formats := []*ptxir.Symbol{kernel}, true
		if l.whole[kernel] != nil {
			_, calls = l.closure(kernel)
			formats = slices.ContainsFunc(slices.Concat(calls, l.whole[kernel]), func(s *ptxir.Symbol) bool { return l.formats[s] })
		}
		bound, forCold := kernel.Registers(), registersToPanic
		if formats {
			forCold = registersToFormat
		}
		forHot, forCold := min(bound, registersToWork), min(bound, forCold)
		hot[forHot], cold[forCold] = append(hot[forHot], calls...), append(cold[forCold], calls...)
	}
	for isCold, callsByLimit := range map[bool]map[int][]*ptxir.Symbol{false: hot, true: cold} {
		seen := map[*ptxir.Symbol]bool{}
		for _, limit := range slices.Sorted(maps.Keys(callsByLimit)) {
			found := slices.Collect(l.Reach(seen, nil, callsByLimit[limit]...))
			if slices.ContainsFunc(found, needsABI) {
				found = slices.AppendSeq(found, l.Reach(seen, nil, l.taken...))
			}
			for _, s := range found {
				if s.Kind == ptxir.Function && l.cold[s] == isCold {
					l.registers[s] = limit
				}
			}
		}
	}
	for _, s := range l.straight {
		l.registers[s] = min(cmp.Or(l.registers[s], registersToRunStraight), registersToRunStraight)
	}
}
