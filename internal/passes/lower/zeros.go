package lower

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// ZeroShared is needed since a block finds in shared memory what the last one left, and LLVM drops the zeros without a word.
var ZeroShared = &pass.Pass{
	Name: "zero-shared", Kind: pass.Lower,
	Summary: "has a kernel clear the shared variables that start as zeros",
	Example: pass.Example{Before: ".shared count = 0", After: "st.shared [count], 0; barrier.sync"},
	When:    pass.MakesPTX,
	Steps:   []pass.Step{{Stage: pass.Linked, Module: zeroShared}},
}

func zeroShared(m *pass.Module) {
	if len(m.SharedZeros) == 0 {
		return
	}
	calls := m.CallGraph()
	taken := calls.Taken()
	for _, kernel := range calls.Kernels {
		seen := map[*ptxir.Symbol]bool{}
		isOther := func(s *ptxir.Symbol) bool { return s.Kind == ptxir.Kernel && s != kernel }
		reached := slices.Collect(m.Reach(seen, isOther, kernel))
		if slices.ContainsFunc(reached, func(s *ptxir.Symbol) bool { return !isOther(s) && s.CallsIndirectly() }) {
			reached = slices.AppendSeq(reached, m.Reach(seen, isOther, taken...))
		}
		variables := slices.DeleteFunc(reached, func(s *ptxir.Symbol) bool { return !m.SharedZeros[s.Name] || s.DataSize == 0 })
		if len(variables) > 0 && kernel.HasBody() {
			clearAtEntry(kernel.Body(), variables)
		}
	}
}

// clearAtEntry shares the stores among the block's threads, which then wait for each other.
func clearAtEntry(b *ptxir.Body, variables []*ptxir.Symbol) {
	w := &ptxir.Builder{Body: b}
	read := func(name string) ptxir.Operand { return w.Compute(ptxir.B32, "mov.u32", ptxir.SpecialNamed(name)) }
	rank, threads := read("%tid.z"), read("%ntid.z")
	for _, axis := range []string{"y", "x"} {
		extent := read("%ntid." + axis)
		rank = w.Compute(ptxir.B32, "mad.lo.u32", rank, extent, read("%tid."+axis))
		threads = w.Compute(ptxir.B32, "mul.lo.u32", threads, extent)
	}
	zero := w.Compute(ptxir.B32, "mov.u32", ptxir.Int(0))
	for _, v := range variables {
		width := int64(4)
		for v.DataSize%width != 0 || int64(max(v.Align, 1))%width != 0 {
			width /= 2
		}
		start := w.Compute(ptxir.B32, "mov.u32", ptxir.SymbolNamed(v.Name))
		end := w.Compute(ptxir.B32, "add.u32", start, ptxir.Int(v.DataSize))
		at := w.Compute(ptxir.B32, "mad.lo.u32", rank, ptxir.Int(width), start)
		next, done := w.NewLabel("clear"), w.NewLabel("cleared")
		w.Add(ptxir.Declare(next))
		w.EmitIf(w.Compute(ptxir.Pred, "setp.ge.u32", at, end), "bra", done.Operand())
		w.Emit(fmt.Sprint("st.shared.b", 8*width), ptxir.At(at, 0), zero)
		w.Emit("mad.lo.u32", at, threads, ptxir.Int(width), at)
		w.Emit("bra", next.Operand())
		w.Add(ptxir.Declare(done))
	}
	w.Emit("bar.sync", ptxir.Int(0))
	b.AtEntry(w.Code)
}
