// Package overlap lets a thread have several loads in flight. A GPU hides the
// latency of memory only if it does, but ptxas moves no load above a branch, and
// Rust has a branch before each one: a bounds check, or the end of an iterator.
//
// So the tests of several such branches are made first, on spare registers. If
// none would be taken, the code runs with no branches. Otherwise it runs as it was
// written. Either way each thread does the same things in the same order.
//
// It works on the PTX that LLVM prints, which has a statement on each line.
package overlap

import (
	"bytes"
	"slices"
)

// Rewrite returns a function's new body, or nil. Outside a kernel, a generic
// address is mostly one on the stack, where there is no latency to hide.
func Rewrite(body []byte, isKernel bool) []byte {
	if !bytes.Contains(body, []byte(" bra ")) || !isKernel && !bytes.Contains(body, []byte("\tld.global.")) {
		return nil
	}
	f := parse(string(body), isKernel)
	if f == nil {
		return nil
	}
	quickened := f.quickenLoops()
	if hoisted := f.hoistChecks(); !quickened && !hoisted {
		return nil
	}
	if quickened && isKernel {
		f.blocks[0].instructions = slices.Insert(f.blocks[0].instructions, 0, &instruction{text: earlyLoad})
	}
	return f.print(len(body) + len(body)/2)
}

// earlyLoad never runs, since no launch has that much shared memory. An access to
// global memory needs a descriptor in uniform registers. If the kernel's first comes
// after its threads have parted, ptxas fills them again for each one.
const earlyLoad = "\t{ .reg .b32 %size; .reg .b64 %nowhere; .reg .pred %never; mov.u32 %size, %dynamic_smem_size; setp.eq.u32 %never, %size, -1; " +
	"mov.b64 %nowhere, 0; @%never ld.volatile.global.u32 %size, [%nowhere]; }\n"
