package assemble

import (
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/isa"
	"github.com/ptxlink/ptxlink/ptx"
)

// ptxas -c has every call follow the ABI, even within one module, and gives up other things
// that it does for a whole program. With -ewp it makes a whole program's code, but for
// calls that nvlink is to resolve. So a kernel is assembled with -ewp, along with copies of what
// it calls when hot, and the rest is assembled once, with -c.

// Sizes of PTX, in bytes.
const (
	// largestColdCopy is more than a panic takes that formats nothing.
	largestColdCopy = 8 << 10
	// largestWhole takes ptxas seconds. Calls cost little in a kernel that runs more code than this.
	largestWhole = 512 << 10
)

// A kernel has the registers of the greediest function that it can reach, and ptxas -c spares none.
// These limits are about what it arrives at in a whole program.
const (
	registersToPanic  = 56
	registersToFormat = 96
	registersToWork   = 128
)

// A layout says how each symbol is assembled.
type layout struct {
	*ptx.Module
	// cold are the functions that only a panic or core::fmt reaches, and formats those of core::fmt that hot code calls.
	cold, formats map[*ptx.Symbol]bool
	// apart are the symbols that no kernel gets a copy of.
	apart         map[*ptx.Symbol]bool
	constantsMove bool
	taken         []*ptx.Symbol // the functions that a pointer may lead to

	// whole holds, for each kernel that is assembled as a whole program, itself and its copies.
	whole map[*ptx.Symbol][]*ptx.Symbol
	// shared are the symbols that are assembled once, and registers their limits.
	shared    map[*ptx.Symbol]bool
	registers map[*ptx.Symbol]int
}

func (a *assembler) newLayout(m *ptx.Module) *layout {
	l := &layout{
		Module: m, cold: map[*ptx.Symbol]bool{}, formats: map[*ptx.Symbol]bool{}, apart: map[*ptx.Symbol]bool{}, taken: a.code.Taken(),
		constantsMove: a.constantsMove,
		whole:         map[*ptx.Symbol][]*ptx.Symbol{}, shared: map[*ptx.Symbol]bool{}, registers: map[*ptx.Symbol]int{},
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
	var roots []*ptx.Symbol
	for _, s := range m.Symbols {
		if s.Kind == ptx.Kernel && s.Defined && !used[s.Name] && !needsABI(s) {
			own, calls := l.closure(s)
			if own != nil && (len(calls) == 0 || mayCallApart) {
				l.whole[s], roots = own, append(roots, calls...)
				continue
			}
		}
		if s.Kind == ptx.Kernel || s.Linkage != ptx.Private || s.Kind == ptx.Variable && s.Space != ".shared" {
			roots = append(roots, s)
		}
	}
	for range reach(m, l.shared, nil, slices.Concat(roots, l.taken)...) { //nolint:revive // it fills in l.shared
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
		name, _, _ := strings.Cut(s.Name, "$family")
		name, _, _ = strings.Cut(name, "$dispatch")
		l.cold[s], l.formats[s] = cold[name], formats[name]
	}
}

func (l *layout) weight(s *ptx.Symbol) (size int) {
	for _, own := range l.whole[s] {
		size += codeSize(own)
	}
	return max(size, s.TextSize)
}

// needsABI reports whether code calls through a pointer. After -ewp, nvlink would give it too few registers for that.
func needsABI(s *ptx.Symbol) bool {
	return strings.Contains(s.Text(), ".callprototype") || strings.Contains(s.Text(), ".calltargets")
}

func (l *layout) isApart(s *ptx.Symbol) bool {
	_, body, hasBody := strings.Cut(s.Text(), "{")
	switch {
	case s.Kind == ptx.Variable:
		return s.Space != ".shared" // each launch has its own
	case s.Kind == ptx.Kernel || !hasBody:
		return true
	case needsABI(s) || strings.Contains(body, ".global .") || strings.Contains(body, ".const ."):
		return true // the second two declare a variable, of which there must be one
	case !l.cold[s]:
		return false
	}
	size := 0
	for used := range reach(l.Module, map[*ptx.Symbol]bool{}, nil, s) {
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
		if l.apart[s] && s.Kind == ptx.Function {
			starts = append(starts, s)
		}
	}
	for s := range reach(l.Module, map[*ptx.Symbol]bool{}, nil, starts...) {
		text := s.Text()
		if s.Kind == ptx.Kernel || !s.Defined && s.Kind == ptx.Function && !ptx.DriverSupplies(s.Name) || hasOtherCubins && needsABI(s) ||
			strings.Contains(text, ".shared") || strings.Contains(text, "bar.") || strings.Contains(text, "barrier.") {
			return false
		}
	}
	return true
}

// closure returns a kernel with its copies, and the functions that those use. It returns nil if the kernel cannot be assembled whole.
func (l *layout) closure(kernel *ptx.Symbol) (own, calls []*ptx.Symbol) {
	size, isApart := 0, func(s *ptx.Symbol) bool { return s != kernel && l.apart[s] }
	for s := range reach(l.Module, map[*ptx.Symbol]bool{}, isApart, kernel) {
		switch {
		case s.Kind == ptx.Kernel && s != kernel, s.Space == ".shared" && !s.Defined:
			return nil, nil
		case isConstant(s) && (!s.Defined || l.constantsMove), s == kernel && strings.Contains(s.Text(), ".const ."):
			return nil, nil
		case !isApart(s):
			own, size = append(own, s), size+codeSize(s)
		case s.Kind == ptx.Function && (s.Defined || !ptx.DriverSupplies(s.Name)):
			calls = append(calls, s)
		}
		if size > largestWhole && len(own) > 1 {
			return nil, nil
		}
	}
	return own, calls
}

// limitRegisters keeps each shared function within the bounds of every kernel that may call it.
func (l *layout) limitRegisters() {
	hot, cold := map[int][]*ptx.Symbol{}, map[int][]*ptx.Symbol{}
	for _, kernel := range l.Symbols {
		if kernel.Kind != ptx.Kernel {
			continue
		}
		calls, formats := []*ptx.Symbol{kernel}, true
		if l.whole[kernel] != nil {
			_, calls = l.closure(kernel)
			formats = slices.ContainsFunc(slices.Concat(calls, l.whole[kernel]), func(s *ptx.Symbol) bool { return l.formats[s] })
		}
		bound, forCold := isa.Registers(kernel), registersToPanic
		if formats {
			forCold = registersToFormat
		}
		forHot, forCold := min(bound, registersToWork), min(bound, forCold)
		hot[forHot], cold[forCold] = append(hot[forHot], calls...), append(cold[forCold], calls...)
	}
	for isCold, callsByLimit := range map[bool]map[int][]*ptx.Symbol{false: hot, true: cold} {
		seen := map[*ptx.Symbol]bool{}
		for _, limit := range slices.Sorted(maps.Keys(callsByLimit)) {
			found := slices.Collect(reach(l.Module, seen, nil, callsByLimit[limit]...))
			if slices.ContainsFunc(found, needsABI) {
				found = slices.AppendSeq(found, reach(l.Module, seen, nil, l.taken...))
			}
			for _, s := range found {
				if s.Kind == ptx.Function && l.cold[s] == isCold {
					l.registers[s] = limit
				}
			}
		}
	}
}
