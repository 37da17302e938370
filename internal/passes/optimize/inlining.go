// Package optimize holds the passes that make a kernel or a link faster. Results are the same without them.
package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// InlineWrappers finds the wrappers by name, so that it also finds those that a library has bundled.
var InlineWrappers = &pass.Pass{
	Name: "inline-wrappers", Kind: pass.Optimize,
	Summary: "inlines the cooperative-groups wrappers",
	Example: pass.Example{Before: "call cg_block_thread_rank", After: "mov %tid.x; …"},
	Steps: []pass.Step{{Stage: pass.Linked, Module: func(m *pass.Module) {
		inline.Calls(m.Module, func(s *ptxir.Symbol) bool { return m.IsWrapper(s.Name) }, m.Threads)
	}}},
}

// Devirtualize gives the inliner the calls of virtual functions.
var Devirtualize = &pass.Pass{
	Name: "devirtualize", Kind: pass.Optimize,
	Summary: "turns a call through a pointer that has few targets into calls by name, with --whole-program",
	Example: pass.Example{Before: "call p", After: "p == f ? f() : g()"},
	Steps: []pass.Step{{Stage: pass.Linked, Module: func(m *pass.Module) {
		if m.HasAllTargets && !m.Debug {
			m.MadeDirect = inline.MakeDirect(m.Module)
		}
	}}},
}

// RerollCalls undoes what a compiler did in the belief that a function of another file is small.
var RerollCalls = &pass.Pass{
	Name: "reroll-calls", Kind: pass.Optimize,
	Summary: "makes a loop again of one that was unrolled around calls of a large function which is to be inlined",
	Example: pass.Example{Before: "f(); f(); …", After: "loop { f() }"},
	Steps: []pass.Step{{Stage: pass.Linked, Module: func(m *pass.Module) {
		if m.WholeProgram && !m.Debug {
			inline.RerollCalls(m.Module, inline.Policy{Refuses: m.RefusesToInline, Threads: m.Threads})
		}
	}}},
}

// InlineAcrossFiles is what makes a whole program of separately compiled files.
var InlineAcrossFiles = &pass.Pass{
	Name: "inline-across-files", Kind: pass.Optimize,
	Summary: "inlines the calls between bitcode and PTX, and with --whole-program those between all files",
	Example: pass.Example{Before: "call square", After: "mul.lo.s64"},
	Steps: []pass.Step{{Stage: pass.Linked, Module: func(m *pass.Module) {
		refuses := func(caller, callee *ptxir.Symbol) string {
			if m.MadeDirect[ptxir.Edge{Caller: caller.Name, Callee: callee.Name}] && !callee.FromLLVM {
				return "" // no compiler has seen this call
			}
			return m.RefusesToInline(caller, callee)
		}
		if m.WholeProgram {
			m.CallsLeft = inline.Program(m.Module, inline.Policy{Refuses: refuses, Roots: m.Roots, Threads: m.Threads})
		}
	}}},
}

// PromoteFrames is for a function that passed its state by reference to one that is now inlined.
var PromoteFrames = &pass.Pass{
	Name: "promote-frames", Kind: pass.Optimize,
	Summary: "keeps in registers the local variables whose addresses only inlined functions took",
	Example: pass.Example{Before: "st.local; ld.local", After: "mov; mov"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(inline.PromoteFrames)}},
}

// GlobalPointers is for a kernel that passed its pointers to one.
var GlobalPointers = &pass.Pass{
	Name: "global-pointers", Kind: pass.Optimize,
	Summary: "makes an inlined function's accesses through a kernel's parameters global",
	Example: pass.Example{Before: "ld.u64", After: "ld.global.u64"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(inline.PlaceInGlobal)}},
}

// InferSpaces is for a function that passed a pointer to one of its variables, or to the program's.
var InferSpaces = &pass.Pass{
	Name: "infer-spaces", Kind: pass.Optimize,
	Summary: "makes an inlined function's accesses shared, constant or local, where its pointers can only be",
	Example: pass.Example{Before: "ld.u64", After: "ld.const.u64"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(inline.PlaceInSpaces)}},
}

// ThreadReturns saves registers, and a branch.
var ThreadReturns = &pass.Pass{
	Name: "thread-returns", Kind: pass.Optimize,
	Summary: "sends an inlined return of a constant straight to the side of the branch that it picks",
	Example: pass.Example{Before: "ok = 0; if (ok) A else B", After: "goto B"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(inline.ThreadReturns)}},
}

// PromoteAccumulators is for a reduction whose step is in another file.
var PromoteAccumulators = &pass.Pass{
	Name: "promote-accumulators", Kind: pass.Optimize,
	Summary: "keeps in registers what a loop with inlined calls updates through a fixed pointer",
	Example: pass.Example{Before: "loop { ld; add; st }", After: "ld; loop { add }; st"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(inline.PromoteAccumulators)}},
}

// ShareFrames keeps inlining from costing stack.
var ShareFrames = &pass.Pass{
	Name: "share-frames", Kind: pass.Optimize,
	Summary: "has the variables of inlined calls share the stack, as those of real calls do",
	Example: pass.Example{Before: ".local a[512], b[512]", After: ".local frame[512]"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: afterInlining(inline.ShareFrames)}},
}

// afterInlining leaves a debug build alone, since a debugger looks for variables in the frame.
func afterInlining(tidy func(*ptxir.Symbol)) func(*pass.Module) {
	return func(m *pass.Module) {
		_ = m.Each(m.Threads, func(s *ptxir.Symbol) bool { return s.Inlined && !m.Debug }, func(s *ptxir.Symbol) error {
			tidy(s)
			return nil
		})
	}
}
