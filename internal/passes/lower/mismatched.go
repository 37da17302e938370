package lower

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/passes/thunk"
)

// MismatchedCall is needed since compilers spell and align one struct differently. LLVM then calls the function through
// a pointer, with the caller's idea of its parameters, and ptxas may pass them in other registers than it expects.
var MismatchedCall = &pass.Pass{
	Name: "mismatched-call", Kind: pass.Lower,
	Summary: "passes a struct as the function's definition has it, where its caller has it otherwise",
	Example: pass.Example{Before: ".param .align 1", After: ".param .align 4"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: adaptCalls}},
}

func adaptCalls(m *pass.Module) {
	if !m.HasMismatchedCalls {
		return
	}
	claim, adapters := m.NewNames(), map[string]bool{}
	for _, s := range slices.Clone(m.Symbols) {
		if !s.FromLLVM || s.InAssembly || len(s.IndirectCalls) == 0 {
			continue
		}
		b := s.Body()
		known, called := knownAddresses(m, b), map[ptxir.Reg]bool{}
		b.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
			call, _ := in.Call()
			if call.Prototype() == nil || known[call.Callee.Reg()] == nil || !canAdapt(*call.Prototype(), known[call.Callee.Reg()].Signature) {
				return
			}
			callee := known[call.Callee.Reg()]
			adapter := thunk.Adapter(claim(callee.Name+"$adapter"), *call.Prototype(), callee)
			m.Add(adapter)
			adapters[adapter.Name], called[call.Callee.Reg()], *call.Callee = true, true, ptxir.SymbolNamed(adapter.Name)
			w.Emit("call.uni", in.Operands[:len(in.Operands)-1]...)
		})
		dropUnread(b, called)
	}
	m.Index()
	inline.Calls(m.Module, func(s *ptxir.Symbol) bool { return adapters[s.Name] }, m.Threads)
}

func canAdapt(from, to ptxir.Signature) bool {
	return from.IsInParamSpace() && to.IsInParamSpace() && len(from.Params) == len(to.Params) && len(from.Results) == len(to.Results)
}

// knownAddresses returns the registers that are only ever set to the address of one function.
func knownAddresses(m *pass.Module, b *ptxir.Body) map[ptxir.Reg]*ptxir.Symbol {
	known := map[ptxir.Reg]*ptxir.Symbol{}
	for _, in := range b.Statements {
		for r := range in.Writes() {
			_, again := known[r.Reg()]
			if known[r.Reg()] = nil; !again && in.Is("mov") && len(in.Operands) == 2 && in.Operands[1].Value == 0 {
				if f := m.Lookup(in.Operands[1].Symbol()); f != nil && f.Kind == ptxir.Function {
					known[r.Reg()] = f
				}
			}
		}
	}
	return known
}

// dropUnread removes what sets those of some registers that nothing reads, so that their functions' addresses are not taken.
func dropUnread(b *ptxir.Body, registers map[ptxir.Reg]bool) {
	for _, in := range b.Statements {
		for r := range in.Reads() {
			delete(registers, r.Reg())
		}
	}
	if len(registers) > 0 {
		b.Set(slices.DeleteFunc(b.Statements, func(in *ptxir.Statement) bool { return in.Is("mov") && registers[in.Operands[0].Reg()] }))
	}
}
