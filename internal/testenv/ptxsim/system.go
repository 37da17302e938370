package ptxsim

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// mostHeapBytes is the size of the driver's heap, unless the host asks for another.
const mostHeapBytes = 8 << 20

// systemCall compiles one of the functions that the driver supplies.
func (c *compiler) systemCall() {
	f := c.function
	var run func(t *thread, args []uint64) uint64
	switch name, arity := f.symbol.Name, len(f.symbol.Params); {
	case name == "vprintf" && arity == 2:
		run = func(t *thread, args []uint64) uint64 { return t.printf(t.cString(args[0]), args[1]) }
	case name == "malloc" && arity == 1:
		run = func(_ *thread, args []uint64) uint64 { return c.module.malloc(args[0]) }
	case name == "free" && arity == 1:
		run = (*thread).free
	case name == "__assertfail" && arity == 5:
		run = (*thread).failAssertion
	default:
		fail(ErrBadCall, "%s is not defined", f.symbol)
	}
	for _, p := range f.symbol.Params {
		f.params = append(f.params, argument{c.newSlots(int(p.Size+7)/8, 64), int(p.Size)})
	}
	result := c.newSlots(1, 64)
	for _, p := range f.symbol.Results {
		f.results = append(f.results, argument{result, int(min(p.Size, 8))})
	}
	c.emit(func(t *thread) {
		args := make([]uint64, len(f.params))
		for i, p := range f.params {
			args[i] = t.regs[p.first].known("an argument of " + f.symbol.Name)
		}
		t.regs[result] = value{bits: run(t, args)}
	})
	c.emit(c.ret())
}

func (m *Module) malloc(size uint64) uint64 {
	if size > uint64(mostHeapBytes-m.heapBytes) {
		return 0
	}
	r := m.global.place("a block from malloc", int(size), 16)
	r.allocate()
	fill(r.own().unset, 0xff)
	r.heap, m.heapBytes = true, m.heapBytes+r.size
	return r.start
}

func (t *thread) free(args []uint64) uint64 {
	if args[0] == 0 {
		return 0
	}
	m := t.block.launch.module
	r := m.global.near(args[0])
	if r == nil || !r.heap || r.start != args[0] {
		fail(ErrOutOfBounds, "it frees %s", t.describe(args[0]))
	}
	m.heapBytes -= r.size
	*r = region{name: "a block that was freed", start: r.start}
	return 0
}

func (t *thread) failAssertion(args []uint64) uint64 {
	b := t.block.index
	message := fmt.Sprintf("%s:%d: %s: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `%s` failed.",
		t.cString(args[1]), uint32(args[2]), t.cString(args[3]), b.X, b.Y, b.Z, t.index.X, t.index.Y, t.index.Z, t.cString(args[0]))
	t.block.launch.module.output.WriteString(message + "\n")
	fail(ErrTrap, "%s", message)
	return 0
}

// read loads from a generic address for the host.
func (t *thread) read(address uint64, size int) uint64 {
	m, at := t.locate(ptxir.Generic, address, size, reading)
	return m.load(at, size).known("what is printed")
}

func (t *thread) cString(address uint64) string { return t.boundedString(address, -1) }

// boundedString reads no more than some bytes, unless that is negative.
func (t *thread) boundedString(address uint64, most int) string {
	if address == 0 {
		return "(null)"
	}
	var text []byte
	for ; len(text) != most; address++ {
		b := t.read(address, 1)
		if b == 0 {
			break
		}
		text = append(text, byte(b))
	}
	return string(text)
}
