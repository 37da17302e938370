// Package ptxsim runs PTX with no GPU, for tests. It is stricter than a GPU: what the PTX ISA
// leaves undefined, and a GPU may get right by luck, is an error here.
//
// A function is compiled to closures when it is first called. Each thread runs until it must wait
// for others or its time slice ends, always in the same order, so a run can be repeated exactly.
//
// Every bit of a register or of memory is either set or unset. Compilers do copy undefined values,
// so an unset bit only spreads to what is computed from it. It is an error once it decides a branch,
// an address or a callee, or when the host reads it.
//
// It cannot see:
//
//   - faults of ptxas or the driver, or anything in a cubin;
//   - races and missing fences, since threads take turns, and blocks run one by one unless the launch is cooperative;
//   - an access that skips the gap around its variable and lands in another, or a load of the rest of an aligned 4-byte word;
//   - a GPU's own rounding. It never fuses mul with add, gives .approx forms the nearest result, and rounds mma's sums once.
//
// It lacks clusters, mbarrier, wmma, wgmma, bulk copies, textures and 8-bit floats.
// TestGPUInstructionsMatchTheSimulator compares its instructions with a GPU's on edge values.
package ptxsim

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A Module is a loaded program with all its memory. One goroutine at a time may use it.
type Module struct {
	// StepLimit is how many instructions one launch may run, over all its threads.
	StepLimit int64

	ir        *ptxir.Module
	variables map[string]*region
	functions map[*ptxir.Symbol]*function
	byAddress []*function

	global, constant, shared, param addressSpace
	dynamicShared, reservedShared   *region

	heapBytes int
	output    bytes.Buffer
	steps     int64
	idle      []*thread // whose stacks can be used again
}

// Load parses a module. An instruction that the simulator does not know is an error only when a thread reaches it.
func Load(ptx []byte) (*Module, error) {
	ir, err := ptxir.Parse(ptx)
	if err != nil {
		return nil, err
	}
	if ir.AddressSize != 64 {
		return nil, fmt.Errorf("the simulator needs .address_size 64, not %d", ir.AddressSize)
	}
	m := &Module{StepLimit: 1 << 33, ir: ir, variables: map[string]*region{}, functions: map[*ptxir.Symbol]*function{}}
	m.global.base, m.constant.base, m.shared.base = globalBase, constBase, sharedBase
	m.dynamicShared = m.shared.place("dynamic shared memory", mostSharedBytes, 1024)
	m.reservedShared = m.shared.place("reserved shared memory", reservedSharedBytes, 1024)
	return m, nil
}

// Output returns all that kernels have printed.
func (m *Module) Output() string { return m.output.String() }

// A Buffer is memory that both the host and kernels can reach.
type Buffer struct {
	Addr uint64 // what a kernel takes as a pointer
	Size int    // in bytes

	region *region
}

// Alloc returns size bytes of zeroed global memory.
func (m *Module) Alloc(size int) *Buffer {
	r := m.global.place(fmt.Sprintf("a buffer of %d bytes", size), size, 256)
	r.allocate()
	return &Buffer{r.start, size, r}
}

// Global returns the memory of one of the module's global or constant variables.
func (m *Module) Global(name string) (b *Buffer, err error) {
	defer catch(&err, nil)
	s := m.ir.Lookup(name)
	if s == nil || s.Space != ptxir.GlobalSpace && s.Space != ptxir.ConstSpace {
		return nil, fmt.Errorf("the module has no global or constant variable %s", name)
	}
	r := m.variable(s)
	return &Buffer{r.start + window(s.Space), r.size, r}, nil
}

// Write copies data to the start of b, as far as it fits.
func (b *Buffer) Write(data []byte) {
	own := b.region.own()
	clear(own.unset[:copy(own.data, data)])
}

// Zero clears b.
func (b *Buffer) Zero() {
	clear(b.region.data)
	clear(b.region.unset)
}

// Bytes returns a copy of b. If a kernel has stored unset bits there, it also returns an error that is ErrUnset.
func (b *Buffer) Bytes() ([]byte, error) { return b.Range(0, b.Size) }

// Range is Bytes for a part of b, for a buffer that has padding.
func (b *Buffer) Range(offset, size int) ([]byte, error) {
	r, own := b.region, b.region.own()
	data := slices.Clone(own.data[offset : offset+size])
	if i := slices.IndexFunc(own.unset[offset:offset+size], func(u byte) bool { return u != 0 }); i >= 0 {
		err := r.unsetBy[(r.lead()+offset+i)/8]
		err.Err = fmt.Errorf("%w: the host reads it at byte %d of %s", ErrUnset, offset+i, r.name)
		return data, &err
	}
	return data, nil
}

// variable gives s its memory when it is first named.
func (m *Module) variable(s *ptxir.Symbol) *region {
	if r := m.variables[s.Name]; r != nil {
		return r
	}
	var space *addressSpace
	switch {
	case !s.Defined:
		fail(ErrUnsupported, "the variable %s is not defined", s.Name)
	case s.Space == ptxir.SharedSpace && s.DataSize == 0:
		return m.dynamicShared
	case s.DataSize > mostVariableBytes:
		fail(ErrUnsupported, "the variable %s has %d bytes", s.Name, s.DataSize)
	case s.Space == ptxir.SharedSpace:
		space = &m.shared
	case s.Space == ptxir.GlobalSpace:
		space = &m.global
	case s.Space == ptxir.ConstSpace:
		space = &m.constant
	default:
		fail(ErrUnsupported, "the variable %s is in %s", s.Name, s.Space)
	}
	r := space.place(s.Name, int(s.DataSize), s.Align)
	if m.variables[s.Name] = r; space != &m.shared {
		r.allocate()
		m.initialise(s, r)
	}
	return r
}

func (m *Module) initialise(s *ptxir.Symbol, r *region) {
	data, err := s.Initialiser()
	if err != nil {
		fail(ErrUnsupported, "%v", err)
	}
	for _, d := range data {
		var address uint64
		if d.Symbol != "" {
			var space ptxir.Space
			if address, space = m.addressOf(d.Symbol); d.Generic {
				address += window(space)
			}
		}
		r.store(r.lead()+int(d.Offset), min(d.Size, 8), value{bits: d.Bits(address)})
	}
}

// addressOf returns the address of a function, or that of a variable in its own space.
func (m *Module) addressOf(name string) (uint64, ptxir.Space) {
	s := m.symbol(name)
	if s.Kind == ptxir.Variable {
		return m.variable(s).start, s.Space
	}
	if !s.Defined && s.Linkage == ptxir.Weak {
		return 0, ptxir.Generic
	}
	return m.function(s).address, ptxir.Generic
}

func (m *Module) symbol(name string) *ptxir.Symbol {
	s := m.ir.Lookup(name)
	if s == nil {
		fail(ErrUnsupported, "%s is not declared", name)
	}
	return s
}

// function gives s its address. It compiles nothing.
func (m *Module) function(s *ptxir.Symbol) *function {
	if s.Defined && !s.HasBody() && len(s.Refs) > 0 { // an alias
		s = m.symbol(s.Refs[0])
	}
	f := m.functions[s]
	if f == nil {
		f = &function{symbol: s, layout: s.Layout(), address: codeBase + codeStride*uint64(len(m.byAddress))}
		m.functions[s], m.byAddress = f, append(m.byAddress, f)
	}
	return f
}
