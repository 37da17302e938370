package ptxsim

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A step is one compiled instruction, or a part of one.
type step func(*thread)

// A frame is one call that has not returned.
type frame struct {
	function *function
	pc       int // of the next step
	base     int // of its slots, in thread.slots
	locals   int // where its variables start, in thread.stack
	top      int // of the stack before the call
	results  []argument
	// room is the bytes of stack that are left for its calls, if isBounded.
	room      int
	isBounded bool
}

type thread struct {
	frame
	code []step  // the frame's
	regs []value // likewise
	fuel int     // how many more steps it may take in this time slice

	callers []frame
	slots   []value
	stack   stack
	carry   value
	copies  asyncCopies

	block  *block
	warp   *warp
	index  driver.Dim
	lane   int
	exited bool
	// waiting is the instruction at which it waits for other threads, or nil.
	waiting *rendezvous
	unspent int // the fuel that it had when it stopped
}

const (
	timeSlice = 1 << 14
	// pollCost is the fuel for an instruction that may be part of a wait, so that a waiting thread soon gives way.
	pollCost = 1 << 8

	// returnAddress is the least that a call takes of a GPU's stack, besides its variables.
	returnAddress = 8

	mostCalls      = 1 << 14
	mostStackBytes = 512 << 10
)

// run takes one time slice, and returns how much of it was used.
func (t *thread) run() int {
	t.fuel, t.unspent = timeSlice, 0
	for t.fuel > 0 {
		t.fuel--
		t.pc++
		t.code[t.pc-1](t)
	}
	return timeSlice - t.unspent
}

func (t *thread) stop() { t.unspent, t.fuel = t.fuel, 0 }

func (t *thread) exit() {
	t.exited = true
	t.warp.live &^= 1 << t.lane
	t.stop()
}

// enter starts a frame whose slots begin at base.
func (t *thread) enter(f *function, base int) {
	end := base + len(f.slots)
	if end > len(t.slots) {
		t.slots = append(t.slots, make([]value, end)...)
	}
	t.frame = frame{function: f, base: base, top: t.stack.top, room: t.room - f.declared - returnAddress, isBounded: t.isBounded}
	if t.isBounded && t.room < 0 {
		fail(ErrOutOfBounds, "the calls have outgrown the stack that the kernel holds for them")
	}
	t.code, t.regs = f.code, t.slots[base:end]
	copy(t.regs, f.slots)
	if len(f.variables) > 0 {
		t.locals = t.stack.push(f.variables, f.align)
	}
}

// leave goes back to the caller.
func (t *thread) leave() {
	last := len(t.callers) - 1
	t.stack.top = t.top
	t.frame, t.callers = t.callers[last], t.callers[:last]
	t.code, t.regs = t.function.code, t.slots[t.base:t.base+len(t.function.slots)]
}

// comparePlaces orders threads by how far they are in the code. It is 0 if they came by the same calls to the same step.
func comparePlaces(a, b *thread) int {
	for i := 0; ; i++ {
		x, y := a.frameAt(i), b.frameAt(i)
		switch {
		case x.function != y.function:
			return int(x.function.address) - int(y.function.address)
		case x.pc != y.pc:
			return x.pc - y.pc
		case i == len(a.callers) || i == len(b.callers):
			return len(a.callers) - len(b.callers)
		}
	}
}

func (t *thread) frameAt(depth int) *frame {
	if depth < len(t.callers) {
		return &t.callers[depth]
	}
	return &t.frame
}

// A stack is a thread's local memory. It grows upwards.
type stack struct {
	memory
	inUse []bool // for each byte, whether a variable has it
	top   int
}

// redZone is the least gap between variables on the stack. No access is wider.
const redZone = 32

// push adds unset bytes, and returns where they start, which is a multiple of align.
func (s *stack) push(inUse []bool, align int) int {
	start := (s.top + align - 1) / align * align
	end := start + len(inUse)
	if end > mostStackBytes {
		fail(ErrOutOfBounds, "the stack has grown past %d bytes", mostStackBytes)
	}
	if end > len(s.data) {
		more := make([]byte, end)
		s.data, s.unset, s.inUse = slices.Concat(s.data, more), slices.Concat(s.unset, more), append(s.inUse, make([]bool, end)...)
	}
	clear(s.inUse[s.top:start])
	copy(s.inUse[start:], inUse)
	fill(s.unset[start:end], 0xff)
	s.top = end
	return start
}

func (s *stack) holds(at, size int) bool {
	return at+size <= s.top && s.inUse[at] && s.inUse[at+size-1]
}

// withVariable lays out one more after some bytes, as addressSpace.place would, and returns its offset.
func withVariable(inUse []bool, size, align int) ([]bool, int) {
	at := int(oddMultiple(uint64(len(inUse)+redZone), uint64(align)))
	return slices.Concat(inUse, make([]bool, at-len(inUse)), slices.Repeat([]bool{true}, size)), at
}
