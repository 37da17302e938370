// Package versioning lets a thread have several loads in flight. A GPU hides the
// latency of memory only if it does, but ptxas moves no load above a branch, and
// Rust has a branch before each one: a bounds check, or the end of an iterator.
//
// So the tests of several such branches are made first, on spare registers. If
// none would be taken, a version of the code with no branches runs. Otherwise it runs
// as it was written. Either way each thread does the same things in the same order.
//
// Where that cannot be done, [HoistChecks] can still take the checks out of a loop.
package versioning

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// A function is a body, in basic blocks.
type function struct {
	*ptxir.Body
	isKernel bool
	blocks   []*ptxir.Block
	// locations holds the .loc that is in force at each instruction.
	locations map[*ptxir.Statement]*ptxir.Statement
	// followers holds the new blocks that go after each.
	followers map[*ptxir.Block][]*ptxir.Block
	// returns holds the blocks from which some path does. The others end in a panic.
	returns map[*ptxir.Block]bool
	// remainders holds the headers of loops that do only what their fast versions have left.
	remainders map[*ptxir.Block]bool
}

// Rewrite versions the loops and the bounds checks of a kernel or a function.
func Rewrite(s *ptxir.Symbol) {
	f := newFunction(s)
	if f == nil {
		return
	}
	versioned := f.versionLoops()
	if hoisted := f.hoistChecks(); !versioned && !hoisted {
		return
	}
	f.SetBlocks(f.inOrder(f.blocks, nil))
	if versioned && f.isKernel {
		f.loadEarly()
	}
}

// newFunction returns nil if there is nothing to gain, or a jump that cannot be followed.
func newFunction(s *ptxir.Symbol) *function {
	f := &function{Body: s.Body(), isKernel: s.Kind == ptxir.Kernel}
	// Outside a kernel, a generic address is mostly one on the stack, where there is no latency to hide.
	loads := f.isKernel || slices.ContainsFunc(f.Statements, func(in *ptxir.Statement) bool { return in.Is("ld") && in.Op.Space == ptxir.GlobalSpace })
	if !loads || !slices.ContainsFunc(f.Statements, func(in *ptxir.Statement) bool { return in.Guard != nil && in.Is("bra") }) {
		return nil
	}
	if f.blocks = f.Blocks(); f.blocks == nil {
		return nil
	}
	f.locations, f.followers = map[*ptxir.Statement]*ptxir.Statement{}, map[*ptxir.Block][]*ptxir.Block{}
	f.returns, f.remainders = map[*ptxir.Block]bool{}, map[*ptxir.Block]bool{}
	var location *ptxir.Statement
	for _, in := range f.Statements {
		if in.Kind == ptxir.Location {
			location = in
		} else if location != nil {
			f.locations[in] = location
		}
	}
	f.findReturns()
	return f
}

func (f *function) findReturns() {
	// A return may be guarded, or in assembly, and so anywhere in a block.
	isReturn := func(in *ptxir.Statement) bool { return in.Kind == ptxir.Instruction && in.Op.Name == "ret" }
	work := slices.DeleteFunc(slices.Clone(f.blocks), func(b *ptxir.Block) bool { return !slices.ContainsFunc(b.Code, isReturn) })
	for ; len(work) > 0; work = work[1:] {
		if b := work[0]; !f.returns[b] {
			f.returns[b], work = true, append(work, b.Predecessors...)
		}
	}
}

func (f *function) inOrder(blocks, all []*ptxir.Block) []*ptxir.Block {
	for _, b := range blocks {
		all = f.inOrder(f.followers[b], append(all, b))
	}
	return all
}

// loadEarly adds a load that never runs. An access to global memory needs a descriptor in uniform
// registers. If the kernel's first comes after its threads have parted, ptxas fills them again for each one.
func (f *function) loadEarly() {
	w := &ptxir.Builder{Body: f.Body}
	never, size := pass.Never(w)
	w.EmitIf(never, "ld.volatile.global.u32", size, ptxir.At(w.Compute(ptxir.B64, "mov.b64", ptxir.Int(0)), 0))
	f.AtEntry(w.Code)
}
