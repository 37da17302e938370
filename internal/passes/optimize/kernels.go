package optimize

import (
	"github.com/ptxlink/ptxlink/internal/passes/optimize/isolate"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/versioning"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// LoopChecks is for the loops that versioning cannot copy or count: those with barriers or branches, or whose steps are not constants.
var LoopChecks = &pass.Pass{
	Name: "loop-checks", Kind: pass.Optimize,
	Summary: "checks once, before a loop, the indices that move by a fixed step",
	Example: pass.Example{Before: "loop { check(i); a[i] }", After: "check(last); loop { a[i] }"},
	When:    pass.OptimisesForSpeed,
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: func(f pass.Function) { versioning.HoistChecks(f.Symbol, helper.IsPanicSite) }}},
}

// LoopVersioning is needed since ptxas moves no load above a branch, so each bounds check makes a thread wait for memory.
var LoopVersioning = &pass.Pass{
	Name: "loop-versioning", Kind: pass.Optimize,
	Summary: "makes bounds checks and the tests of loops early, so that several loads can be in flight",
	Example: pass.Example{Before: "check(i); a[i]; check(j); a[j]", After: "check(i, j); a[i]; a[j]"},
	When:    pass.OptimisesForSpeed,
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: func(f pass.Function) { versioning.Rewrite(f.Symbol) }}},
}

// IsolateKernels is needed since ptxas gives a kernel that calls through a pointer the registers of
// the greediest function whose address is taken, whatever .calltargets says.
var IsolateKernels = &pass.Pass{
	Name: "isolate-kernels", Kind: pass.Optimize,
	Summary: "keeps a kernel from paying for the function pointers of others",
	Example: pass.Example{Before: "call p", After: "p == f$stub ? f() : p()"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: isolate.Kernels}},
}
