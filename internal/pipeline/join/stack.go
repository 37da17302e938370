package join

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Sizes of stack, in bytes.
const (
	// defaultStack is what the driver gives a thread when ptxas cannot tell how much it
	// needs, as it cannot once there is recursion or a call through a pointer.
	defaultStack = 1024
	// callCost is a guess at the registers that a call saves, which only ptxas knows.
	callCost = 64
)

// A depth is the stack that a function needs, if nothing is called while it is running already.
type depth struct {
	size int64
	// unknown is set if ptxas cannot work it out.
	unknown bool
	// recursive is a function that it reaches which calls itself by name, perhaps by way of others.
	recursive *ptxir.Symbol
	// level is what each time round that costs.
	level int64
}

type stackWalk struct {
	*ptxir.CallGraph
	frameOf func(*ptxir.Symbol) int64
	known   map[*ptxir.Symbol]depth
	// above holds the frames of the calls in progress, and all that are above them.
	above map[*ptxir.Symbol]int64
	// byName holds those of them that lead to the present one with no call through a pointer.
	byName map[*ptxir.Symbol]bool
}

func newStackWalk(g *ptxir.CallGraph, frameOf func(*ptxir.Symbol) int64) *stackWalk {
	return &stackWalk{g, frameOf, map[*ptxir.Symbol]depth{}, map[*ptxir.Symbol]int64{}, map[*ptxir.Symbol]bool{}}
}

// Stacks returns what each kernel needs unless it recurses, given the size of each function's frame.
func (c Code) Stacks(frames map[string]int64) map[string]int64 {
	g := c.Calls()
	w, stacks := newStackWalk(g, func(n *ptxir.Symbol) int64 { return frames[n.Name] }), map[string]int64{}
	for _, kernel := range g.Kernels {
		stacks[kernel.Name] = w.depthOf(kernel, 0).size
	}
	return stacks
}

func guessFrame(f *ptxir.Symbol) int64 { return f.FrameSize + callCost }

func (w *stackWalk) depthOf(n *ptxir.Symbol, above int64) depth {
	if start, running := w.above[n]; running && w.byName[n] {
		return depth{unknown: true, recursive: n, level: above - start}
	} else if d, known := w.known[n]; known || running || !n.Defined {
		return d
	}
	frame := w.frameOf(n)
	w.above[n], w.byName[n] = above, true
	d := depth{unknown: n.CallsIndirectly()}
	add := func(callee *ptxir.Symbol) {
		below := w.depthOf(callee, above+frame)
		if d.size, d.unknown = max(d.size, below.size), d.unknown || below.unknown; below.level > d.level {
			d.recursive, d.level = below.recursive, below.level
		}
	}
	for _, callee := range w.Callees[n] {
		add(callee)
	}
	byName := w.byName
	for _, layout := range n.IndirectCalls {
		w.byName = map[*ptxir.Symbol]bool{}
		for _, target := range w.Targets[layout] {
			add(target)
		}
	}
	d.size += frame
	w.byName, w.known[n] = byName, d
	delete(w.above, n)
	delete(w.byName, n)
	return d
}

// warnOfStacks warns of the kernels that may need more stack than the driver will give them.
func (j *joiner) warnOfStacks(g *ptxir.CallGraph) {
	w := newStackWalk(g, guessFrame)
	var kernels []string
	var deepest depth
	for _, kernel := range g.Kernels {
		d := w.depthOf(kernel, 0)
		// core::fmt's own recursion is as deep as the value, and is shallow for most.
		if d.recursive != nil && (strings.Contains(d.recursive.Name, "3fmt") || d.recursive.Dispatches) {
			d.recursive, d.level = nil, 0
		}
		if d.recursive == nil && (!d.unknown || d.size <= defaultStack) {
			continue
		}
		kernels = append(kernels, j.ByOutput(kernel.Name).String())
		if deepest.size = max(deepest.size, d.size); d.level > deepest.level {
			deepest.recursive, deepest.level = d.recursive, d.level
		}
	}
	if len(kernels) > 0 {
		j.log.Warn(j.stackWarning(kernels, deepest))
	}
}

func (j *joiner) stackWarning(kernels []string, d depth) *diag.Error {
	const levels = 16
	slices.Sort(kernels)
	e := &diag.Error{Message: fmt.Sprintf("kernel %s may need more than the default %d bytes of stack", kernels[0], defaultStack)}
	for _, other := range kernels[1:] {
		e.Notes = append(e.Notes, "so may  "+other)
	}
	e.Notes = append(diag.FirstFew(e.Notes), fmt.Sprintf("the deepest chain of calls takes about %d bytes", d.size))
	if d.recursive != nil {
		name := cmp.Or(d.recursive.Original, d.recursive.Name)
		e.Notes = append(e.Notes, fmt.Sprintf("%s recurses, at about %d bytes a level; the limit below allows %d more", j.ByOutput(name), d.level, levels))
	}
	// The guess may be low, so there is half as much again.
	limit := 1 << bits.Len64(uint64(d.size+levels*d.level)*3/2)
	e.Help = fmt.Sprintf("before the launch, call cuCtxSetLimit(CU_LIMIT_STACK_SIZE, %d), or cudaDeviceSetLimit(cudaLimitStackSize, %[1]d)", limit)
	return e
}

// callsAny reports whether any function of a module is used by another, as most modules' are not.
func callsAny(m *ptxir.Module) bool {
	return slices.ContainsFunc(m.Symbols, func(s *ptxir.Symbol) bool { return s.Kind == ptxir.Function && s.Defined })
}
