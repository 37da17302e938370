package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// From sm_75, a warp has uniform registers, one of each for all its threads. When
// the threads part at a branch, ptxas must keep one side from overwriting those that
// the other has yet to read. It fails to for two kinds of call.

// NoReturn is needed since a thread that calls a .noreturn function, as a panic does, overwrites uniform registers that its warp still needs.
var NoReturn = &pass.Pass{
	Name: "no-return", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "takes .noreturn off functions",
	Example: pass.Example{Before: ".func f() .noreturn", After: ".func f()"},
	Steps: []pass.Step{
		{Stage: pass.Final, Function: dropNoReturn, AnyCompiler: true},
		{Stage: pass.Emitted, Module: dropFromDeclarations},
	},
}

// DivergentCall is needed since one that calls an ordinary function does so too, unless it might be made to wait there.
var DivergentCall = &pass.Pass{
	Name: "divergent-call", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "starts each function with a nanosleep that never runs",
	Example: pass.Example{Before: "f() {…}", After: "f() { @%never nanosleep; … }"},
	When:    func(t pass.Target) bool { return t.SM >= 70 && ptxasOptimises(t) },
	Steps:   []pass.Step{{Stage: pass.Final, Function: addYield, AnyCompiler: true}},
}

func ptxasOptimises(t pass.Target) bool { return t.Debug != llvmir.FullDebug }

// dropNoReturn leaves it on prototypes, since a call through a pointer follows the ABI.
func dropNoReturn(s pass.Function) { s.DropDirective(".noreturn") }

func dropFromDeclarations(m *pass.Module) {
	for _, s := range m.Symbols {
		if !s.Defined {
			dropNoReturn(pass.Function{Symbol: s, Module: m})
		}
	}
}

func addYield(s pass.Function) {
	if s.Kind == ptxir.Kernel {
		return
	}
	w := &ptxir.Builder{Body: s.Body()}
	pass.Yield(w)
	w.AtEntry(w.Code)
}
