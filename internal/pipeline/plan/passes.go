package plan

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
)

const (
	instCombine = "instcombine<no-verify-fixpoint>"
	dropCopies  = "elim-avail-extern,globaldce"

	inlinePasses = "cgscc(inline)," + dropCopies + ",function(simplifycfg)"

	// tidyPasses suit code that was optimised before it was inlined. They are
	// those of LLVM's own pipeline that inlining gives new work, each run once,
	// and on the callers only.
	tidyPasses = tidyStart + tidyRest
	// A loop's exits are counted one by one, so this comes before simplifycfg merges them.
	threadedPasses = tidyStart + "loop(loop-unroll-full)," + tidyRest

	tidyStart = "nvvm-reflect,cgscc(inline),globaldce,function(nvvm-intr-range,sroa,early-cse<memssa>,correlated-propagation,"
	tidyRest  = "simplifycfg," + instCombine + ",reassociate,constraint-elimination," +
		"loop-mssa(licm,loop-rotate,simple-loop-unswitch),loop(indvars,loop-deletion,loop-unroll-full)," +
		"sroa,gvn,memcpyopt,dse,loop-mssa(licm),loop-unroll<O3>,sroa,infer-alignment," + instCombine + ",simplifycfg)," + dropCopies

	// Passes are renamed now and then. Other LLVMs keep their defaults.
	firstTuned, lastTuned = 22, 23
)

func isTuned(version int) bool { return firstTuned <= version && version <= lastTuned }

// Passes are what LLVM is to do to a unit.
type Passes struct {
	// Pipeline is as opt's -passes takes it, and may be empty. Generic runs
	// before it, with no knowledge of the target.
	Pipeline, Generic string
	CodeGenLevel      int
}

// Passes returns those of a unit.
func (p *Unit) Passes(level target.Level, llvm int) Passes {
	passes := PassesFor(p.OptLevel, level, llvm)
	if level == target.O0 && p.OptLevel == Optimise && slices.ContainsFunc(p.Definitions, func(d *resolve.Definition) bool { return d.AsksArch }) {
		// A branch for another architecture must go even from a debug build, since it may not assemble.
		passes.Pipeline += ",function(sccp),globaldce"
	}
	if p.hasLongChain {
		// Once the whole pipeline has analysed its globals, it visits every function for each one that it deletes.
		passes.Pipeline = "cgscc(inline),globaldce," + passes.Pipeline
	}
	return passes
}

// PassesFor returns the passes of a level of optimisation, for a major version of LLVM.
func PassesFor(optLevel OptLevel, level target.Level, llvm int) (p Passes) {
	if level != target.O0 {
		p.CodeGenLevel = 2 // llc's default
	}
	switch {
	case optLevel == CompileOnly:
	case optLevel == InlineOnly:
		p.Pipeline = inlinePasses
	case optLevel == InlineAndTidy && (level == target.O2 || level == target.O3) && isTuned(llvm):
		p.Pipeline = tidyPasses
	case optLevel == ThreadAndTidy && (level == target.O2 || level == target.O3) && isTuned(llvm):
		p.Pipeline = threadedPasses
	case llvm >= 23 && (level == target.Os || level == target.Oz):
		p.Pipeline = "default<O2>,globaldce" // the functions' attributes ask for size
	default:
		p.Pipeline = "default<O" + string(level) + ">,globaldce"
	}
	if optLevel == ThreadAndOptimise || optLevel == ThreadAndTidy {
		// LLVM never threads jumps for a GPU. But until that is done, a loop over
		// an iterator of Options has no trip count, so it is not unrolled and its
		// arrays stay in local memory. Calls are convergent, so no barrier is copied.
		p.Generic = "function(jump-threading)"
	}
	return p
}
