package join

import (
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/ptx"
)

// largestInlined is some seven hundred instructions, with all that is inlined into them. The call of a larger function costs little.
const largestInlined = 32 << 10

// inlined picks the functions to inline. It finds wrappers by name, so that it also finds those that a library bundled.
func (j *joiner) inlined() func(*ptx.Symbol) bool {
	across := map[string]bool{}
	for _, user := range j.Live {
		for _, d := range user.Uses {
			// A compiler has had its say on the calls within a file, and LLVM on those within bitcode.
			if j.WholeProgram && d.Kind == input.Function && d.Module != nil && d.Module != user.Module && (d.Module.PTX != nil || user.Module.PTX != nil) {
				replaceable := j.AllowUndefined && d.Symbol().Binding == input.Weak
				across[d.Output] = !d.NoInline && !replaceable && !j.isDebug(d.Module)
			}
		}
	}
	return func(s *ptx.Symbol) bool {
		return provide.IsWrapper(s.Name) || across[s.Name] && s.TextSize <= largestInlined
	}
}

// isDebug reports whether a debugger is to find a module's functions as frames.
func (j *joiner) isDebug(m *input.Module) bool {
	return m.PTX != nil && m.PTX.Debug || m.IsIR() && j.DebugInfo == llvmir.FullDebug
}

// mendInlined moves the repairs for calls to the functions that are still called.
func (j *joiner) mendInlined() error {
	if !j.WholeProgram || j.ptx.Debug || len(j.compiled) == 0 && !callsAny(j.ptx) {
		return nil
	}
	if err := j.relink(repair.AfterInlining(j.ptx.Bytes(), j.Arch.SM)); err != nil {
		return &diag.Error{Message: "cannot read the program after inlining: " + err.Error(), Help: "this is a fault in ptxlink; link without --whole-program"}
	}
	return nil
}
