package link

import "bytes"

// unalignBarriers makes the block barriers in LLVM's output safe to reach from
// divergent code.
//
// _syncthreads() becomes bar.sync, which all threads of a warp must reach at
// the same instruction. But rustc copies calls onto both sides of a branch
// before the linker sees them. From sm_70, barrier.sync lets threads meet from
// different copies, and where ptxas sees no divergence it is the same machine code.
func (p *program) unalignBarriers() {
	if p.arch.SM < baseline.SM || p.Emit.isIR() {
		return
	}
	// LLVM's own instructions have a tab after the space, and inline assembly's seldom do.
	aligned, unaligned := []byte("\n\tbar.sync \t"), []byte("\n\tbarrier.sync \t")
	for i, text := range p.compiled {
		if bytes.Contains(text, aligned) {
			p.compiled[i] = bytes.ReplaceAll(text, aligned, unaligned)
		}
	}
}
