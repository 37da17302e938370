package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// AssemblyLines is needed since LLVM puts a .loc before each line of inline assembly, even one in the middle of a statement.
var AssemblyLines = &pass.Pass{
	Name: "assembly-lines", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 23},
	Summary: "drops the line numbers that split a statement of inline assembly",
	Example: pass.Example{Before: "mov.b32 { .loc … low, high}", After: "mov.b32 {low, high}"},
	When:    func(t pass.Target) bool { return t.Debug != llvmir.NoDebug },
	Steps:   []pass.Step{{Stage: pass.Emitted, Text: ptxir.JoinAssembly}},
}
