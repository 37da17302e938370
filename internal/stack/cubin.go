package stack

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Attributes of a cubin's .nv.info sections.
const (
	frameSize = 0x11 // a symbol, and a size
	stackSize = 0x12 // likewise: what the driver must give a kernel
	callStack = 0x1e // a size, in a function's own section; GPUs since sm_70 have no such stack
)

// unknown is the size that nvlink gives a kernel which may recurse.
const unknown = math.MaxUint32

// The section .nv.callgraph is pairs of words. One that starts with 0 says what those after it are.
const (
	callsByName  = -1 // a caller, and its callee
	takenAddress = -2 // a function, and the offset of its prototype among the symbols' names
	callsPointer = -3 // a caller, and likewise the prototype that it calls
)

// A Cubin is machine code that is ready to load.
type Cubin struct {
	file    *object.ELF
	symbols []object.Symbol
	frames  map[uint32]int64
	// asked holds, for each kernel's symbol, the bytes of the file that say how much stack it wants.
	asked map[uint32][]byte
}

// ParseCubin returns a view of data, which Give changes.
func ParseCubin(data []byte) (*Cubin, error) {
	file, err := object.ParseELF(data)
	if err != nil {
		return nil, err
	}
	c := &Cubin{file: file, frames: map[uint32]int64{}, asked: map[uint32][]byte{}}
	if c.symbols, err = file.Symbols(); err != nil {
		return nil, err
	}
	info, _ := file.Section(".nv.info")
	for attribute, value := range object.CubinAttributes(info) {
		if len(value) != 8 || int64(binary.LittleEndian.Uint32(value)) >= int64(len(c.symbols)) {
			continue
		}
		if symbol := binary.LittleEndian.Uint32(value); attribute == frameSize {
			c.frames[symbol] = int64(binary.LittleEndian.Uint32(value[4:]))
		} else if attribute == stackSize {
			c.asked[symbol] = value[4:]
		}
	}
	return c, nil
}

// Graph returns that of a cubin which nvlink has made. Some of it may have come from source, which is otherwise nil.
func (c *Cubin) Graph(source *ptxir.Module) *Graph {
	g, functions := newGraph(), map[uint32]*function{}
	for i, s := range c.symbols {
		if s.Type != object.SymbolFunc {
			continue
		}
		f := g.add(string(s.Name), c.frames[uint32(i)])
		functions[uint32(i)], f.isKernel = f, c.asked[uint32(i)] != nil
		f.isOpen = f.isKernel && binary.LittleEndian.Uint32(c.asked[uint32(i)]) == unknown
		if source != nil && source.Lookup(f.name) != nil {
			f.learn(source.Lookup(f.name))
		}
	}
	table, _ := c.file.SymbolSections()
	names := c.file.SectionAt(int(table.Link)).Data
	prototypeAt := func(offset uint32) string {
		rest := names[min(int64(offset), int64(len(names))):]
		// What follows a bar is about registers.
		return string(rest[:max(bytes.IndexAny(rest, "|\x00"), 0)])
	}
	type pointerCall struct {
		from      *function
		prototype string
	}
	var pointerCalls []pointerCall
	var kind int32
	targets := map[string][]*function{}
	for pairs, _ := c.file.Section(".nv.callgraph"); len(pairs) >= 8; pairs = pairs[8:] {
		first, second := binary.LittleEndian.Uint32(pairs), binary.LittleEndian.Uint32(pairs[4:])
		switch f := functions[first]; {
		case first == 0:
			kind = int32(second)
		case f == nil:
		case kind == callsByName && functions[second] != nil:
			f.call(functions[second])
		case kind == takenAddress:
			targets[prototypeAt(second)] = append(targets[prototypeAt(second)], f)
		case kind == callsPointer:
			pointerCalls = append(pointerCalls, pointerCall{f, prototypeAt(second)})
		}
	}
	for _, p := range pointerCalls {
		g.callThrough(p.from, p.prototype, targets[p.prototype])
	}
	return g
}

// Give has each kernel ask the driver for what it needs, unless it asks for more. It returns what they then ask for.
func (c *Cubin) Give(needs map[string]Need) map[string]int64 {
	const align = 16
	given := map[string]int64{}
	for symbol, field := range c.asked {
		name := string(c.symbols[symbol].Name)
		need, open := needs[name]
		if !open {
			continue
		}
		size := (need.Bytes + align - 1) / align * align
		if asked := binary.LittleEndian.Uint32(field); asked != unknown {
			size = max(size, int64(asked))
		}
		binary.LittleEndian.PutUint32(field, uint32(size))
		given[name] = size
	}
	for s := range c.file.Sections() {
		if name, ok := strings.CutPrefix(string(s.Name), ".nv.info."); ok && given[name] > 0 {
			for attribute, value := range object.CubinAttributes(s.Data) {
				if attribute == callStack && len(value) == 4 && binary.LittleEndian.Uint32(value) == unknown {
					clear(value)
				}
			}
		}
	}
	return given
}
