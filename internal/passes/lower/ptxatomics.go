package lower

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// AtomicScope is needed since before LLVM 23 an atom has the GPU's scope, while the loads, stores
// and fences beside it have the system's.
var AtomicScope = &pass.Pass{
	Name: "atomic-scope", Kind: pass.Lower,
	Summary: "gives atomic operations the system's scope",
	Example: pass.Example{Before: "atom.global.add", After: "atom.sys.global.add"},
	When:    func(t pass.Target) bool { return t.LLVM < 23 && t.SM >= 60 },
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: widenAtomicScope}},
}

// StackAtomic is needed since PTX has no atomics on a thread's own stack, where safe Rust may well put one.
var StackAtomic = &pass.Pass{
	Name: "stack-atomic", Kind: pass.Lower,
	Summary: "does an atomic operation on the stack with a load and a store",
	Example: pass.Example{Before: "atom.add", After: "isspacep.local ? (ld; add; st) : atom.add"},
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: guardAtomics}},
}

func widenAtomicScope(s pass.Function) {
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Name != "atom" || len(in.Op.Modifiers) == 0 || in.Op.Has(".cta", ".cluster", ".gpu", ".sys") {
			return
		}
		at := 0
		if slices.Contains([]string{".relaxed", ".acquire", ".release", ".acq_rel"}, in.Op.Modifiers[0]) {
			at++
		}
		w.Emit("atom"+strings.Join(slices.Insert(slices.Clone(in.Op.Modifiers), at, ".sys"), ""), in.Operands...)
	})
}

// guardAtomics uses a load and a store where the address is in local memory, which no other thread can see.
func guardAtomics(s pass.Function) {
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		op := in.Op
		if op.Name != "atom" || op.Space != ptxir.Generic && op.Space != ptxir.LocalSpace || op.Lanes > 1 || in.Guard != nil || len(in.Operands) < 3 {
			return
		}
		result, address := in.Operands[0], in.Operands[1]
		if op.Space == ptxir.Generic {
			if !address.HasRegister() {
				return
			}
			w.Guard = new(w.Compute(ptxir.Pred, "isspacep.local", address.Reg().Operand()))
			w.EmitIf(w.Guard.Not(), op.Text, in.Operands...)
		}
		bits := ptxir.Untyped(op.Type().Bits())
		access := string(op.Space) + string(bits)
		old := w.Compute(bits, "ld"+access, address)
		if w.Emit("st"+access, address, update(w, op, old, in.Operands[2:])); result.Kind != ptxir.Sink {
			w.Emit("mov"+string(bits), result, old)
		}
	})
}

// update returns the value that an atom stores.
func update(w *ptxir.Builder, op *ptxir.Opcode, old ptxir.Operand, sources []ptxir.Operand) ptxir.Operand {
	bits, first := old.Local.Type, sources[0]
	for _, operation := range [...]string{".add", ".and", ".or", ".xor", ".min", ".max"} {
		if op.Has(operation) {
			return w.Compute(bits, operation[1:]+string(op.Type()), old, first)
		}
	}
	switch {
	case op.Has(".inc"):
		wraps := w.Compute(ptxir.Pred, "setp.ge.u32", old, first)
		return w.Compute(bits, "selp.b32", ptxir.Int(0), w.Compute(bits, "add.u32", old, ptxir.Int(1)), wraps)
	case op.Has(".dec"):
		return w.Compute(bits, "min.u32", w.Compute(bits, "sub.u32", old, ptxir.Int(1)), first)
	case op.Has(".cas") && len(sources) > 1 && old.Bits() == 128:
		return exchangeIfEqual(w, old, first, sources[1])
	case op.Has(".cas") && len(sources) > 1:
		return w.Compute(bits, "selp"+string(bits), sources[1], old, w.Compute(ptxir.Pred, "setp.eq"+string(bits), old, first))
	}
	return first
}

// exchangeIfEqual works on halves, since nothing compares or chooses 128 bits.
func exchangeIfEqual(w *ptxir.Builder, old, expected, desired ptxir.Operand) ptxir.Operand {
	halves := func(whole ptxir.Operand) []ptxir.Operand {
		both := []ptxir.Operand{w.NewRegister(ptxir.B64), w.NewRegister(ptxir.B64)}
		w.Emit("mov.b128", ptxir.Group(ptxir.Vector, both...), whole)
		return both
	}
	has, wants, next := halves(old), halves(expected), halves(desired)
	equal := w.Compute(ptxir.Pred, "setp.eq.and.b64", has[1], wants[1], w.Compute(ptxir.Pred, "setp.eq.b64", has[0], wants[0]))
	for i := range next {
		next[i] = w.Compute(ptxir.B64, "selp.b64", next[i], has[i], equal)
	}
	return w.Compute(old.Local.Type, "mov.b128", ptxir.Group(ptxir.Vector, next...))
}
