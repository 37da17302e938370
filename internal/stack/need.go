// Package stack works out how much stack a kernel needs where ptxas and nvlink cannot: once it can
// recurse, call through a pointer or allocate. The frames and calls come from PTX or from a cubin.
//
// For a cubin that ptxas has made whole, they are what ptxas prints. One that nvlink has linked has its own records,
// so nvcc's objects count too. Either way the size is written into the cubin. For PTX the registers that each function
// saves are estimated generously, and the pass reserve-stack holds the stack in the kernel's frame.
package stack

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/target"
)

// Sizes for one thread, in bytes.
const (
	// Default is the least that the driver gives, whatever a kernel asks for.
	Default = 1024
	// mostUnasked bounds what a kernel is given for recursion unless its user has named a depth or a size.
	// The driver reserves it for each thread that the GPU can hold, and an H100 holds 270,336.
	mostUnasked = 128 << 10
	// perAlloca is the allowance for each function that allocates a variable amount.
	perAlloca = 1024
)

// Depths, in calls that may recurse.
const (
	// DefaultDepth covers Rust's sorts, which recurse at most 2·log₂ n deep, for any 65,536 elements.
	DefaultDepth = 32
	// Small frames are cheap, and tend to recurse further, as Euclid's algorithm does.
	// So the default goes on to cheapDepth, for as long as that takes no more than cheapBytes.
	cheapDepth, cheapBytes = 128, 8 << 10
	// Large frames are dear, and few runs go the costliest way round each time.
	// So the default stops short once it has reached both dearDepth and dearBytes.
	dearDepth, dearBytes = 16, 64 << 10
	// formattingWeight is what a level of formatting counts for. Nearly all programs that format
	// appear to recurse, and few nest their values deeply.
	formattingWeight = 4
)

// Limits are what a user has said of a kernel's stack. Zero says nothing.
type Limits struct {
	// Depth is how many calls that may recurse can be in progress.
	Depth int
	// Size is the bytes of stack in all. It takes the place of a depth.
	Size int
}

// Or returns l, unless it says nothing.
func (l Limits) Or(other Limits) Limits { return cmp.Or(l, other) }

// A Need is what one kernel must be given.
type Need struct {
	// Bytes is all of it, and Frame the kernel's own share.
	Bytes, Frame int64
	// Least is what it needs if nothing recurses.
	Least int64
	// Named is set if the user gave a size.
	Named bool

	depth int
	asked bool
}

// Excess says why the kernel cannot be given that much, and what to do. It returns "" if it can.
func (n Need) Excess() (why, help string) {
	const options = "with --stack-size BYTES or --recursion-depth CALLS, or in Rust with #[kernel(stack_size = BYTES)]"
	switch {
	case n.Least > target.MostStack:
		return fmt.Sprintf("it needs %d bytes of stack, and a thread may have %d", n.Least, target.MostStack), "move its largest local variables to global memory"
	case n.Bytes > target.MostStack || !n.asked && n.Bytes-n.Least > mostUnasked:
		return fmt.Sprintf("to recurse %d calls deep it would need %d bytes of stack for each thread", n.depth, n.Bytes), "say how much it needs " + options
	}
	return "", ""
}

// Needs returns, by name, those of the kernels whose need ptxas and nvlink cannot tell. It uses g up.
func (g *Graph) Needs(limitsOf func(kernel string) Limits) map[string]Need {
	g.narrowWrites()
	open := g.findOpen()
	if !slices.Contains(open, true) {
		return nil
	}
	components := g.weighCycles()
	recurses := findRecursion(components)
	byDepth, needs := map[int][]int64{}, map[string]Need{}
	at := func(depth int, f *function) int64 {
		if byDepth[depth] == nil {
			// A panic while panicking ends the thread, so a second pass adds all that can follow the first.
			byDepth[depth] = g.deepest(components, depth, g.deepest(components, depth, make([]int64, len(g.functions))))
		}
		return byDepth[depth][f.index]
	}
	for _, f := range g.functions {
		if !f.isKernel || !open[f.index] {
			continue
		}
		limits := limitsOf(f.name)
		n := Need{Frame: f.frame, Least: at(0, f), Named: limits.Size > 0, depth: cmp.Or(limits.Depth, DefaultDepth), asked: limits != Limits{}}
		switch {
		case n.Named:
			n.Bytes = max(n.Least, int64(limits.Size))
		case !n.asked && recurses[f.component]:
			n.Bytes = max(min(at(cheapDepth, f), n.Least+cheapBytes), min(at(n.depth, f), n.Least+dearBytes), at(dearDepth, f))
			n.depth = dearDepth
		default:
			n.Bytes = at(n.depth, f)
		}
		needs[f.name] = n
	}
	return needs
}

// findOpen marks the functions that can reach recursion, a call through a pointer or an alloca.
func (g *Graph) findOpen() []bool {
	open, callers := make([]bool, len(g.functions)), make([][]*function, len(g.functions))
	for _, f := range g.functions {
		for _, c := range f.calls {
			callers[c.to.index] = append(callers[c.to.index], f)
		}
	}
	var work []*function
	// Here a cycle counts even if it passes through a panic.
	for _, component := range g.components(func(call) bool { return true }) {
		for _, f := range component {
			if f.isPointer || f.isOpen || len(component) > 1 || slices.ContainsFunc(f.calls, func(c call) bool { return c.to == f }) {
				work = append(work, f)
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if f := work[0]; !open[f.index] {
			open[f.index], work = true, append(work, callers[f.index]...)
		}
	}
	return open
}

// findRecursion marks the components that can reach a cycle which is not one of formatting, short of a panic.
func findRecursion(components [][]*function) []bool {
	recurses := make([]bool, len(components))
	for i, component := range components {
		recurses[i] = slices.ContainsFunc(component, func(f *function) bool {
			return slices.ContainsFunc(f.calls, func(c call) bool { return c.weight == 1 || !c.panics && recurses[c.to.component] })
		})
	}
	return recurses
}

// deepest returns the stack that each function needs, if each cycle of calls goes to a depth.
// A call that starts a panic needs what onPanic has for its callee.
func (g *Graph) deepest(components [][]*function, depth int, onPanic []int64) []int64 {
	// rows[d%len(rows)] holds the needs with d calls left.
	var rows [formattingWeight + 1][]int64
	for i := range rows {
		rows[i] = make([]int64, len(g.functions))
	}
	needs := make([]int64, len(g.functions))
	for _, component := range components {
		last := 0
		if slices.ContainsFunc(component, func(f *function) bool { return slices.ContainsFunc(f.calls, func(c call) bool { return c.weight > 0 }) }) {
			last = depth
		}
		for left := 0; left <= last; left++ {
			for _, f := range component {
				var below int64
				for _, c := range f.calls {
					switch {
					case c.panics:
						below = max(below, onPanic[c.to.index])
					case c.to.component != f.component:
						below = max(below, needs[c.to.index])
					case c.weight <= left:
						below = max(below, rows[(left-c.weight)%len(rows)][c.to.index])
					}
				}
				rows[left%len(rows)][f.index] = min(f.frame+below, 1<<50)
			}
		}
		for _, f := range component {
			needs[f.index] = rows[last%len(rows)][f.index]
		}
	}
	return needs
}
