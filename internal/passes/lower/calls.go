package lower

import (
	"bytes"
	"regexp"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Convergent marks every function so, since rustc marks none. LLVM removes the mark where it can see no need.
var Convergent = &pass.Pass{
	Name: "convergent", Kind: pass.Lower,
	Summary: "keeps the optimiser from copying barriers and warp operations",
	Example: pass.Example{Before: "define @f()", After: "define @f() convergent"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Extract: func(c *llvmir.Extract) { c.Add |= llvmir.Set(llvmir.Convergent) }}},
}

// StackProtector is needed since a GPU has no guard for its stack, and LLVM aborts for want of one.
var StackProtector = &pass.Pass{
	Name: "stack-protector", Kind: pass.Lower,
	Summary: "drops stack protectors",
	Example: pass.Example{Before: "define @f() sspreq", After: "define @f()"},
	Steps: []pass.Step{{Stage: pass.BeforeOptimiser, Extract: func(c *llvmir.Extract) {
		c.Drop |= llvmir.Set(llvmir.StackProtect, llvmir.StackProtectAlways, llvmir.StackProtectStrong, llvmir.SafeStack)
	}}},
}

// KernelCall is needed since PTX cannot call a kernel. Zig makes one of two identical kernels call the other.
var KernelCall = &pass.Pass{
	Name: "kernel-call", Kind: pass.Lower,
	Summary: "sends a call of a kernel to a copy of its body",
	Example: pass.Example{Before: "call kernel", After: "call kernel$1"},
	Steps: []pass.Step{
		{Stage: pass.Source, Text: dropKernelConvention},
		{Stage: pass.Binding, On: pass.On(llvmir.Call), Instruction: callKernelBody},
	},
}

// UnusedResult is needed since a call in PTX must have room for what its callee returns.
var UnusedResult = &pass.Pass{
	Name: "unused-result", Kind: pass.Lower,
	Summary: "declares a call's unused result as the definition has it",
	Example: pass.Example{Before: "call i32 @put", After: "call void @put"},
	Steps:   []pass.Step{{Stage: pass.Binding, On: pass.On(llvmir.Call), Instruction: matchResult}},
}

func callKernelBody(s *pass.Site, in llvmir.Inst) {
	if global, direct := in.Callee(); direct && s.Bound[global].Kernel {
		in.Retarget(s.Variant(pass.Body, global), in.Type())
	}
}

// dropKernelConvention changes calls, since LLVM 23 refuses to read one of a kernel.
func dropKernelConvention(text []byte) []byte {
	if !bytes.Contains(text, []byte("call ptx_kernel ")) {
		return text
	}
	return regexp.MustCompile(`(?m)^([ \t]*(?:\w*tail )?call )ptx_kernel `).ReplaceAll(text, []byte("$1"))
}

func matchResult(s *pass.Site, in llvmir.Inst) {
	global, direct := in.Callee()
	if bound := s.Bound[global]; direct && !bound.Kernel && bound.Result != nil && !in.Used() {
		if b := in.Retarget(in.Target(), bound.Result); in.Type().Kind != llvmir.VoidType {
			b.Copy(llvmir.Zero(in.Type()))
		}
	}
}
