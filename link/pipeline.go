package link

import (
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

const (
	instCombine = "instcombine<no-verify-fixpoint>"
	dropCopies  = "elim-avail-extern,globaldce"

	inlinePasses = "cgscc(inline)," + dropCopies + ",function(simplifycfg)"

	// reworkPasses suit code that was optimised before it was inlined. They are
	// those of LLVM's own pipeline that inlining gives new work, each run once,
	// and on the callers only.
	reworkPasses = "nvvm-reflect,cgscc(inline),globaldce,function(" +
		"sroa,early-cse<memssa>,correlated-propagation,simplifycfg," + instCombine + ",reassociate,constraint-elimination," +
		"loop-mssa(licm,loop-rotate,simple-loop-unswitch),loop(indvars,loop-deletion,loop-unroll-full)," +
		"sroa,gvn,memcpyopt,dse,loop-mssa(licm),loop-unroll<O3>,sroa,infer-alignment," + instCombine + ",simplifycfg)," + dropCopies

	// Passes are renamed now and then. Other LLVMs keep their defaults.
	firstTuned, lastTuned = 22, 23
)

func isTuned(version int) bool { return firstTuned <= version && version <= lastTuned }

func llvmOptions(version int) []string {
	options := repair.Options(version)
	if version == 22 {
		// It takes a tenth of code generation, to find what the passes before it have found.
		// On LLVM 23, the option itself costs as much.
		options = append(options, "-opt-disable=nary-reassociate")
	}
	return options
}

// setPasses says how much LLVM is to do to a part.
func (c *compiler) setPasses(job *llvm.Job, part *part) {
	if c.Optimize != O0 {
		job.CodeGenLevel = 2 // llc's default
	}
	canRework := (c.Optimize == O2 || c.Optimize == O3) && isTuned(c.engine.Version)
	switch {
	case part.treatment == settled:
	case part.treatment == inlineOnly:
		job.Passes = inlinePasses
	case part.treatment == rework && canRework:
		job.Passes = reworkPasses
	case c.engine.Version >= 23 && (c.Optimize == Os || c.Optimize == Oz):
		job.Passes = "default<O2>,globaldce" // the functions' attributes ask for size
	default:
		job.Passes = "default<O" + string(c.Optimize) + ">,globaldce"
	}
	if part.treatment == threaded {
		// LLVM never threads jumps for a GPU. But until that is done, a loop over
		// an iterator of Options has no trip count, so it is not unrolled and its
		// arrays stay in local memory. Calls are convergent, so no barrier is copied.
		job.GenericPasses = "function(jump-threading)"
	}
}
