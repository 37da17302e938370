package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// PointerMask is for C-variadic functions, in which rustc masks a pointer with 32 bits. LLVM refuses that.
var PointerMask = &pass.Pass{
	Name: "pointer-mask", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Rustc},
	Summary: "widens the mask of a pointer to 64 bits",
	Example: pass.Example{Before: "llvm.ptrmask.p0.i32", After: "llvm.ptrmask.p0.i64"},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: widenPointerMask}},
}

// Speculatable is needed since LDC marks a call as its intrinsic is marked, which is invalid once a function replaces that.
var Speculatable = &pass.Pass{
	Name: "speculatable", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LDC},
	Summary: "drops the attribute speculatable",
	Example: pass.Example{Before: "call @cosf(x) speculatable", After: "call @cosf(x)"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Extract: func(c *llvmir.Extract) { c.Drop |= llvmir.Set(llvmir.Speculatable) }}},
}

// widenPointerMask works the mask out, since rustc writes it as a cast that is invalid too.
func widenPointerMask(s *pass.Site, in llvmir.Inst) {
	if in.CalleeName() != "llvm.ptrmask.p0.i32" || len(in.Args()) != 2 {
		return
	}
	pointer := in.Args()[0]
	if constant, ok := s.AddressOf(in.Args()[1]); ok && constant.Global < 0 {
		b, mask := in.Replace(), llvmir.Int(llvmir.Integer(64), constant.Offset)
		b.Call(b.Need("llvm.ptrmask.p0.i64"), llvmir.Func(in.Type(), pointer.Type, mask.Type), pointer, mask)
	}
}
