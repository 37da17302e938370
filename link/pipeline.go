package link

import "github.com/ptxlink/ptxlink/internal/llvm"

// setPasses says how much LLVM is to do to a part.
func (c *compiler) setPasses(job *llvm.Job, part *part) {
	if c.Optimize != O0 {
		job.CodeGenLevel = 2 // llc's default; ptxas repeats all that level 3 adds
	}
	switch part.treatment {
	case settled:
	case inlineOnly:
		job.Passes = "cgscc(inline),elim-avail-extern,globaldce,function(simplifycfg)"
	case threaded:
		// LLVM never threads jumps for a GPU. But until that is done, a loop over
		// an iterator of Options has no trip count, so it is not unrolled and its
		// arrays stay in local memory. Calls are convergent, so no barrier is copied.
		job.GenericPasses = "function(jump-threading)"
		fallthrough
	case fresh:
		job.Passes = "default<O" + string(c.Optimize) + ">,globaldce"
	}
}
