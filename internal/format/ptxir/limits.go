package ptxir

import (
	"cmp"
	"fmt"
	"slices"
)

// Limits, in bytes.
const (
	// OldMaxParams is the limit on a kernel's parameters before sm_70, or before PTX 8.1.
	OldMaxParams = 4096
	MaxParams    = 32764
	// MaxShared is the limit on a kernel's static shared memory, unless its architecture has a suffix.
	MaxShared = 48 << 10
	// MaxConstant is the limit on a module's constant memory.
	MaxConstant = 64 << 10
)

// ParamSize returns the bytes that a kernel's parameters take.
func (s *Symbol) ParamSize() (size int64) {
	for _, p := range s.Params {
		align := int64(max(p.Align, 1))
		size = (size+align-1)/align*align + p.Size
	}
	return size
}

// A MemoryUse is an amount of some kind of memory, and the symbol that has most of it.
type MemoryUse struct {
	Size    int64
	Largest *Symbol
}

func total(symbols []*Symbol, space Space) (use MemoryUse) {
	size := func(s *Symbol) int64 {
		if s.Defined && s.Space == space {
			return s.DataSize
		} else if space == SharedSpace {
			return s.SharedSize
		}
		return 0
	}
	for _, s := range symbols {
		use.Size += size(s)
	}
	if use.Size > 0 {
		use.Largest = slices.MaxFunc(symbols, func(a, b *Symbol) int { return cmp.Compare(size(a), size(b)) })
	}
	return use
}

// ConstantUse returns a module's use of constant memory.
func (m *Module) ConstantUse() MemoryUse { return total(m.Symbols, ConstSpace) }

// OverShared returns the first kernel that has more than MaxShared, or nil.
func (m *Module) OverShared() (*Symbol, MemoryUse) {
	if total(m.Symbols, SharedSpace).Size <= MaxShared {
		return nil, MemoryUse{}
	}
	for _, kernel := range m.Symbols {
		if kernel.Kind != Kernel {
			continue
		}
		isOther := func(s *Symbol) bool { return s.Kind == Kernel && s != kernel }
		reached := slices.DeleteFunc(slices.Collect(m.Reach(map[*Symbol]bool{}, isOther, kernel)), isOther)
		if use := total(reached, SharedSpace); use.Size > MaxShared {
			return kernel, use
		}
	}
	return nil, MemoryUse{}
}

// MostRegisters is what a thread can have.
const MostRegisters = 255

// LimitRegisters gives a kernel a .maxnreg.
func (s *Symbol) LimitRegisters(registers int) {
	s.Body().Touch()
	s.Directives = append(slices.Clip(s.Directives), FunctionDirective{".maxnreg", []int64{int64(registers)}, fmt.Sprint(".maxnreg ", registers)})
}

// Registers returns the most that a kernel's bounds leave each thread.
func (s *Symbol) Registers() int {
	const inMultiprocessor, warp, unit = 64 << 10, 32, 8
	product := func(directive string) int {
		values, _ := s.Directive(directive)
		result := int64(1)
		for _, n := range values {
			result = min(result*min(max(n, 1), inMultiprocessor), inMultiprocessor)
		}
		return int(result)
	}
	// A multiprocessor has four files of registers, and a warp's are all in one.
	warps := (max(product(".maxntid"), product(".reqntid")) + warp - 1) / warp * product(".minnctapersm")
	limit := min(MostRegisters, inMultiprocessor/((warps+3)/4*4*warp)/unit*unit)
	if stated := product(".maxnreg"); stated > 1 {
		return min(limit, stated)
	}
	return limit
}
