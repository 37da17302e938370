// Package repair lists what LLVM's NVPTX back end cannot compile, or compiles
// wrongly, and says what to put in its place. The repairs are made as modules
// are cut, before either engine sees them.
package repair

import "github.com/ptxlink/ptxlink/internal/ir"

// Fences returns the atomic operations that must get their ordering from
// fences, given the major version of LLVM and the architecture's number.
func Fences(llvm, sm int) ir.Atomics {
	kinds := ir.ReadModifyWrite // it becomes a bare atom, whatever its ordering
	if llvm < 21 || sm < 70 {
		kinds |= ir.CompareExchange // so did this
	}
	if llvm < 20 || sm < 70 {
		kinds |= ir.LoadStore // with no ld.acquire or st.release, LLVM aborts
	}
	return kinds
}

// FenceCall returns the intrinsic to call for a fence, where LLVM aborts on the instruction.
func FenceCall(llvm int) string {
	if llvm < 20 {
		return "llvm.nvvm.membar.sys"
	}
	return ""
}

// Calls is added to every function and to every call whose target is unknown.
// rustc marks nothing convergent, which leaves the optimiser free to copy a
// barrier onto divergent paths. LLVM removes the mark where it can see no need.
const Calls = ir.Convergent

// Options returns the command-line options that a major version of LLVM needs.
func Options(llvm int) (options []string) {
	if llvm >= 16 {
		// NVPTX has no run-time library to convert between floats and i128.
		options = append(options, "-expand-fp-convert-bits=64")
	}
	if llvm >= 21 {
		// libdevice asks this, and approximates square roots unless told what nvcc tells it.
		options = append(options, "-nvvm-reflect-add=__CUDA_PREC_SQRT=1")
	}
	return options
}
