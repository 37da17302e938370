package ptxsim

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A launch is one run of a kernel.
type launch struct {
	driver.Launch
	module  *Module
	kernel  *function
	params  []*region
	limit   int64   // of module.steps
	current *thread // which is blamed for a failure
	// workspace is what the driver gives a cooperative launch for its grid's barrier.
	workspace uint64
}

type block struct {
	launch   *launch
	index    driver.Dim
	warps    []*warp
	shared   map[*region]*region
	barriers [16]barrier
}

// Run launches a kernel and waits for it. Each argument is one parameter of up to eight bytes,
// unless l has ParamWords. The step limit takes the place of l.Timeout. A thread's failure is a *Fault.
func (m *Module) Run(kernel string, l driver.Launch, args ...uint64) (err error) {
	s := m.ir.Lookup(kernel)
	if s == nil || s.Kind != ptxir.Kernel || !s.Defined {
		return fmt.Errorf("the module has no kernel %s", kernel)
	}
	l.Grid, l.Block = whole(l.Grid), whole(l.Block)
	run := &launch{Launch: l, module: m, kernel: m.function(s), limit: m.steps + m.StepLimit}
	defer catch(&err, &run.current)
	if err := run.prepare(args); err != nil {
		return fmt.Errorf("kernel %s: %w", kernel, err)
	}
	m.compile(run.kernel)
	// Only a cooperative launch may count on its blocks running at once.
	var resident []*block
	for i := range count(l.Grid) {
		if resident = append(resident, run.newBlock(nth(l.Grid, i))); !l.Cooperative || i == count(l.Grid)-1 {
			run.finish(resident)
			resident = nil
		}
	}
	return nil
}

func whole(d driver.Dim) driver.Dim {
	return driver.Dim{X: max(d.X, 1), Y: max(d.Y, 1), Z: max(d.Z, 1)}
}
func count(d driver.Dim) int { return d.X * d.Y * d.Z }

func nth(d driver.Dim, i int) driver.Dim {
	return driver.Dim{X: i % d.X, Y: i / d.X % d.Y, Z: i / d.X / d.Y}
}

// prepare refuses what the driver would, and lays out the parameters.
func (l *launch) prepare(args []uint64) error {
	m, s, most := l.module, l.kernel.symbol, 1024
	if sizes, ok := s.Directive(".maxntid"); ok {
		most = min(most, count(dimOf(sizes)))
	}
	if sizes, ok := s.Directive(".reqntid"); ok && dimOf(sizes) != l.Block {
		return fmt.Errorf("it needs blocks of %v, not %v", dimOf(sizes), l.Block)
	}
	if count(l.Block) > most || l.SharedBytes > mostSharedBytes {
		return fmt.Errorf("a block may have %d threads and %d bytes of shared memory", most, mostSharedBytes)
	}
	m.param = addressSpace{base: paramBase}
	for i, p := range s.Params {
		words := 1
		if i < len(l.ParamWords) {
			words = l.ParamWords[i]
		}
		if words > len(args) || int64(8*words) < p.Size {
			return fmt.Errorf("the arguments do not fill parameter %d, of %d bytes", i, p.Size)
		}
		r := m.param.place(p.Name, int(p.Size), p.Align)
		data, _ := binary.Append(nil, binary.LittleEndian, args[:words])
		r.allocate()
		copy(r.own().data, data)
		l.params, args = append(l.params, r), args[words:]
	}
	if len(args) > 0 {
		return fmt.Errorf("it has %d parameters, and %d arguments are left over", len(s.Params), len(args))
	}
	if l.Cooperative {
		l.workspace = m.Alloc(64).Addr
	}
	return nil
}

func dimOf(sizes []int64) driver.Dim {
	sizes = slices.Concat(sizes, []int64{1, 1, 1})
	return driver.Dim{X: int(sizes[0]), Y: int(sizes[1]), Z: int(sizes[2])}
}

func (l *launch) newBlock(index driver.Dim) *block {
	b, m := &block{launch: l, index: index, shared: map[*region]*region{}}, l.module
	for i := range count(l.Block) {
		if i%warpSize == 0 {
			b.warps = append(b.warps, &warp{block: b, index: i / warpSize})
		}
		w := b.warps[i/warpSize]
		t := &thread{block: b, warp: w, index: nth(l.Block, i), lane: i % warpSize, carry: value{unset: 1}}
		if last := len(m.idle) - 1; last >= 0 {
			old := m.idle[last]
			m.idle, t.slots, t.callers, t.stack = m.idle[:last], old.slots, old.callers[:0], old.stack
			t.stack.top = 0
		}
		t.enter(l.kernel, 0)
		w.lanes[t.lane] = t
		w.live |= 1 << t.lane
	}
	return b
}

// copyOf returns the block's own copy of a shared variable.
func (b *block) copyOf(r *region) *region {
	c := b.shared[r]
	if c == nil {
		if c = new(*r); r == b.launch.module.dynamicShared {
			c.size = b.launch.SharedBytes
		}
		c.allocate()
		fill(c.own().unset, 0xff)
		c.unsetBy, b.shared[r] = nil, c
	}
	return c
}

// finish gives the warps of some blocks turns until all have exited.
func (l *launch) finish(blocks []*block) {
	for moved := true; moved; {
		moved = false
		for _, b := range blocks {
			for _, w := range b.warps {
				moved = w.turn() || moved
			}
			moved = b.openBarriers() || moved
		}
	}
	for _, b := range blocks {
		for _, w := range b.warps {
			for t := range w.each(w.live) {
				l.current = t
				fail(ErrDeadlock, "every thread that is left waits for another")
			}
		}
	}
}

// give lets t run for a time slice.
func (l *launch) give(t *thread) {
	m := l.module
	l.current = t
	if m.steps += int64(t.run()); m.steps > l.limit {
		if !t.exited && t.waiting == nil {
			t.pc++ // it may have jumped, so only its next instruction is known
		}
		fail(ErrStepLimit, "the kernel has not ended after %d instructions", m.StepLimit)
	}
	if t.exited {
		m.idle = append(m.idle, t)
	}
}
