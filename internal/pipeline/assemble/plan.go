package assemble

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/support/runs"
)

// A unit is a share of the linked PTX that ptxas assembles on its own.
type unit struct {
	ptxir.Unit
	// whole is set if ptxas is to treat it as a whole program, and its calls are then as cheap as in one.
	whole bool
	// registers is the most that its functions may use, or 0 for no limit.
	registers int
	// cost grows as ptxas's time does.
	cost int
}

func (p unit) flags() []string {
	switch {
	case p.whole:
		return []string{"-ewp"}
	case p.registers > 0:
		return []string{"-c", limitTo(p.registers)}
	}
	return []string{"-c"}
}

func limitTo(registers int) string { return fmt.Sprint("-maxrregcount=", registers) }

// leastRegisters returns the most that every kernel's bounds allow.
func leastRegisters(m *ptxir.Module) int {
	registers := ptxir.MostRegisters
	for _, s := range m.Symbols {
		if s.Kind == ptxir.Kernel {
			registers = min(registers, s.Registers())
		}
	}
	return registers
}

// costOf grows faster than the size of some code.
func costOf(size int) int { return size + size*size/(64<<10) }

// Sizes of PTX, in bytes. ptxas takes as long to start as to assemble about 4 KiB.
const (
	// worthSplitting is where an edit begins to gain more from units than nvlink costs.
	worthSplitting = 16 << 10
	// worthTheABI takes ptxas most of a second. A smaller program is not split if its calls would then cost more.
	worthTheABI = 256 << 10
)

// unitSize returns the limit for the kernels of a program of some size. Smaller units make the first link slower, and
// the link after an edit faster. The rest of that link grows with the program, and so the gain matters less.
func unitSize(program int) int {
	if program < largeProgram {
		return 8 << 10
	}
	return 32 << 10
}

const largeProgram = 2 << 20

// plan returns the units of the program, or nil if it is best assembled whole.
func (a *assembler) plan() (units []unit) {
	// Beside other cubins, the alternative is ptxas -c for all of it.
	m, always := a.code.Module, a.SmallestUnits || a.bound != 0 || a.Whole != nil && len(a.MachineModules()) > 0
	if m == nil || a.OneUnit || a.Relocatable || !a.Emit.IsMachineCodeFor(a.Arch) || a.gpu.SM < 70 {
		return nil
	}
	size := sizeToAssemble(m)
	switch {
	case !always && size < worthSplitting || slices.ContainsFunc(m.Symbols, a.mustStayPrivate):
		return nil
	case m.Debug:
		units = byOrigin(m)
	default:
		units = a.byClass(m, unitSize(size))
	}
	hasCode := func(p unit) bool { return p.cost > 0 }
	// A stub is there only for its address.
	isCalled := func(s *ptxir.Symbol) bool {
		return s.Instructions > 1 && (s.Kind != ptxir.Kernel || s.Effects&ptxir.Calls != 0)
	}
	followsABI := func(p unit) bool { return !p.whole && !m.Debug && slices.ContainsFunc(p.Own, isCalled) }
	if !slices.ContainsFunc(units, hasCode) || !always && (len(units) == 1 && m.Debug || size < worthTheABI && slices.ContainsFunc(units, followsABI)) {
		return nil
	}
	return units
}

// sizeToAssemble counts a function once for each kernel that reaches it, since ptxas compiles it for each. It stops at largeProgram.
func sizeToAssemble(m *ptxir.Module) (size int) {
	for _, kernel := range m.Symbols {
		if kernel.Kind != ptxir.Kernel {
			continue
		}
		functions := 0
		for s := range m.Reach(map[*ptxir.Symbol]bool{}, nil, kernel) {
			if s.HasBody() {
				functions++
			}
			if functions > mostCopies {
				size = max(size, worthTheABI) // so many take as long, however small they are
			}
			if size += codeSize(s) + 1; size >= largeProgram {
				return size
			}
		}
	}
	return size
}

// codeSize returns about the length of a function's text, less its .loc directives, which change with the lines of the source.
func codeSize(s *ptxir.Symbol) int {
	const ofHead, ofInstruction = 256, 32
	if !s.HasBody() {
		return 0
	}
	return ofHead + ofInstruction*s.Instructions
}

// mustStayPrivate reports whether s could be taken for something in another cubin if units shared it.
func (a *assembler) mustStayPrivate(s *ptxir.Symbol) bool {
	definer := a.Definer(s.Name)
	return s.Defined && s.Linkage == ptxir.Private && definer != nil && definer.Machine != nil
}

// byOrigin keeps code with the DWARF that describes it. All calls in a debug build follow the ABI anyway.
func byOrigin(m *ptxir.Module) (units []unit) {
	index, registers := map[string]int{}, leastRegisters(m)
	for _, s := range m.Symbols {
		if !s.Defined {
			continue
		}
		if _, ok := index[s.Origin]; !ok {
			index[s.Origin], units = len(units), append(units, unit{registers: registers})
		}
		p := &units[index[s.Origin]]
		p.Own, p.cost = append(p.Own, s), p.cost+codeSize(s)
	}
	return units
}

// A class is the symbols that may be in one unit.
type class struct {
	ptxir.Kind
	constant  bool
	whole     bool
	registers int
}

func (a *assembler) byClass(m *ptxir.Module, unitSize int) (units []unit) {
	l, classes := a.newLayout(m), map[class][]*ptxir.Symbol{}
	for _, s := range m.Symbols {
		if whole := l.whole[s] != nil; s.Defined && (whole || l.shared[s]) {
			c := class{s.Kind, isConstant(s), whole, l.registers[s]}
			classes[c] = append(classes[c], s)
		}
	}
	order := func(a, b class) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
	for _, c := range slices.SortedFunc(maps.Keys(classes), order) {
		limit := unitSize
		switch {
		case c.constant:
			limit = math.MaxInt32 // see placeConstants
		case c.Kind == ptxir.Variable:
			limit = 1 << 20 // data is quick
		case a.SmallestUnits:
			limit = 0
		case c.Kind == ptxir.Function:
			limit = min(4*limit, 64<<10) // most are libraries', which an edit leaves alone
		}
		slices.SortFunc(classes[c], func(a, b *ptxir.Symbol) int { return cmp.Compare(a.Name, b.Name) })
		for _, run := range runs.Split(classes[c], limit, func(s *ptxir.Symbol) (string, int) { return s.Name, l.weight(s) }) {
			p, copied := unit{Unit: ptxir.Unit{Own: run, LoadsAddresses: c.whole}, whole: c.whole, registers: c.registers}, map[*ptxir.Symbol]bool{}
			for _, s := range run {
				if s.Kind != ptxir.Variable {
					p.cost += costOf(l.weight(s))
				}
				for _, used := range l.whole[s] {
					if !copied[used] && used != s {
						copied[used], p.Copies = true, append(p.Copies, used)
					}
				}
			}
			units = append(units, p)
		}
	}
	return units
}
