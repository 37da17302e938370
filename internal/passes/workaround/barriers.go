package workaround

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Barrier is needed since all threads of a warp must reach the same bar.sync, but rustc copies calls
// onto both sides of a branch. From sm_70, barrier.sync lets them meet from different copies,
// and where ptxas sees no divergence it is the same machine code.
var Barrier = &pass.Pass{
	Name: "barrier", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Rustc},
	Summary: "lets the threads of a warp meet at different copies of a barrier",
	Example: pass.Example{Before: "bar.sync 0", After: "barrier.sync 0"},
	When:    hasIndependentThreads,
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: unalignBarriers}},
}

// OneBarrier is needed since across calls ptxas loses track of a divided warp, and barrier.sync then lets
// another warp through early. There, all threads go to one aligned barrier in a function of its own.
var OneBarrier = &pass.Pass{
	Name: "one-barrier", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "sends the barriers of a kernel that calls functions to one copy",
	Example: pass.Example{Before: "barrier.sync 0", After: "call __ptxlink_barrier"},
	When:    hasIndependentThreads,
	Steps:   []pass.Step{{Stage: pass.Final, Function: shareBarrier, Supply: oneBarrier}},
}

func hasIndependentThreads(t pass.Target) bool { return t.SM >= 70 }

func unalignBarriers(s pass.Function) {
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Text == "bar.sync" {
			w.Emit("barrier.sync", in.Operands...)
		}
	})
}

const barrierFunction = "__ptxlink_barrier"

// oneBarrier has a yield, which keeps ptxas from inlining it.
func oneBarrier() *ptxir.Symbol {
	s := ptxir.NewFunction(barrierFunction, ptxir.Signature{})
	w := &ptxir.Builder{Body: s.Body()}
	pass.Yield(w)
	w.Emit("barrier.sync.aligned", ptxir.Int(0))
	w.Emit("ret")
	w.Set(w.Code)
	return s
}

// isBlockBarrier reports whether all of a block's threads wait at an instruction, as at __syncthreads.
func isBlockBarrier(in *ptxir.Statement) bool {
	return in.Is("bar", "barrier") && (in.Op.Text == "bar.sync" || in.Op.Text == "barrier.sync") &&
		len(in.Operands) == 1 && in.Operands[0].Kind == ptxir.Integer && in.Operands[0].Value == 0
}

func shareBarrier(s pass.Function) {
	b := s.Body()
	if !slices.ContainsFunc(b.Statements, isBlockBarrier) || s.Kind == ptxir.Kernel && !callsAndGoesOn(b) {
		return
	}
	b.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if isBlockBarrier(in) {
			w.Emit("call.uni", ptxir.SymbolNamed(barrierFunction), ptxir.Group(ptxir.List))
		}
	})
}

// callsAndGoesOn reports whether a function has a call that returns, as a panic does not.
func callsAndGoesOn(b *ptxir.Body) bool {
	afterCall := false
	for _, in := range b.Statements {
		if in.Kind != ptxir.Instruction {
			continue
		}
		if afterCall && (in.Guard != nil || in.Op.Name != "trap" && in.Op.Name != "exit") {
			return true
		}
		afterCall = in.Op.Name == "call"
	}
	return afterCall
}
