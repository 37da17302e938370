package isa

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/ptx"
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
func ParamSize(kernel *ptx.Symbol) (size int64) {
	for _, p := range kernel.Params {
		align := int64(max(p.Align, 1))
		size = (size+align-1)/align*align + p.Size
	}
	return size
}

// A Use is an amount of some kind of memory, and the symbol that has most of it.
type Use struct {
	Size    int64
	Largest *ptx.Symbol
}

func total(symbols []*ptx.Symbol, space string) (use Use) {
	size := func(s *ptx.Symbol) int64 {
		if s.Defined && s.Space == space {
			return s.DataSize
		} else if space == ".shared" {
			return s.SharedSize
		}
		return 0
	}
	for _, s := range symbols {
		use.Size += size(s)
	}
	if use.Size > 0 {
		use.Largest = slices.MaxFunc(symbols, func(a, b *ptx.Symbol) int { return cmp.Compare(size(a), size(b)) })
	}
	return use
}

// Constant returns a module's use of constant memory.
func Constant(m *ptx.Module) Use { return total(m.Symbols, ".const") }

// OverShared returns the first kernel that has more than MaxShared, or nil.
func OverShared(m *ptx.Module) (*ptx.Symbol, Use) {
	if total(m.Symbols, ".shared").Size <= MaxShared {
		return nil, Use{}
	}
	for _, kernel := range m.Symbols {
		if kernel.Kind != ptx.Kernel {
			continue
		}
		reached, seen := []*ptx.Symbol{kernel}, map[string]bool{kernel.Name: true}
		for i := 0; i < len(reached); i++ {
			for _, name := range reached[i].Refs {
				if s := m.Lookup(name); !seen[name] && s.Kind != ptx.Kernel {
					seen[name], reached = true, append(reached, s)
				}
			}
		}
		if use := total(reached, ".shared"); use.Size > MaxShared {
			return kernel, use
		}
	}
	return nil, Use{}
}

// MostRegisters is what a thread can have.
const MostRegisters = 255

// Registers returns the most that a kernel's bounds leave each thread.
func Registers(kernel *ptx.Symbol) int {
	const inMultiprocessor, warp, unit = 64 << 10, 32, 8
	head, _, _ := strings.Cut(kernel.Text(), "{")
	words := strings.FieldsFunc(head, func(c rune) bool { return c <= ' ' || c == ',' || c == ')' })
	product := func(directive string) int {
		result, at := 1, slices.Index(words, directive)
		for i := at + 1; at >= 0 && i < len(words); i++ {
			n, err := strconv.ParseUint(words[i], 0, 16)
			if err != nil {
				break
			}
			result = min(result*max(int(n), 1), inMultiprocessor)
		}
		return result
	}
	// A multiprocessor has four files of registers, and a warp's are all in one.
	warps := (max(product(".maxntid"), product(".reqntid")) + warp - 1) / warp * product(".minnctapersm")
	limit := min(MostRegisters, inMultiprocessor/((warps+3)/4*4*warp)/unit*unit)
	if stated := product(".maxnreg"); stated > 1 {
		return min(limit, stated)
	}
	return limit
}
