package optimize

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// SlowPath is needed since the optimiser takes these for cheap, and runs them ahead of their guards.
// But what the guard keeps out sends the whole warp down a slow path.
var SlowPath = &pass.Pass{
	Name: "slow-path", Kind: pass.Optimize,
	Summary: "keeps square roots and divisions behind their guards",
	Example: pass.Example{Before: "sqrt.rn.f32", After: "@%slow bra skip; sqrt.rn.f32"},
	When:    func(t pass.Target) bool { return pass.Optimises(t) && !t.Flushes },
	Steps: []pass.Step{
		{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: guardRoot},
		{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Divide), Instruction: guardDivision},
	},
}

// testsBeside returns the comparisons of v with zero in an instruction's own block,
// where they are once the optimiser has turned a guard into a select.
func testsBeside(s *pass.Site, in llvmir.Inst, v llvmir.Value) []llvmir.Inst {
	return slices.DeleteFunc(slices.Clone(s.Users(v)), func(user llvmir.Inst) bool {
		return user.Opcode() != llvmir.Compare || user.Block() != in.Block() || !s.IsZero(user.Arg(1))
	})
}

// guard replaces a precise operation with assembly that is written for single precision.
// It needs a branch, since ptxas would run a predicated operation for every thread.
func guard(s *pass.Site, in llvmir.Inst, text string, args ...llvmir.Value) {
	t := in.Type()
	if t.Kind != llvmir.FloatType || t.Bits < 32 || t.Bits > 64 || in.Flags()&(llvmir.Approximate|llvmir.Reciprocal) != 0 || len(testsBeside(s, in, args[len(args)-1])) == 0 {
		return
	}
	constraints := "=&f" + strings.Repeat(",f", len(args))
	if t.Bits == 64 {
		text = strings.NewReplacer("f32", "f64", "0f7F800000", "0d7FF0000000000000", "0f7FFFFFFF", "0dFFF8000000000000", "0f00000000", "0d0000000000000000").Replace(text)
		constraints = strings.ReplaceAll(constraints, "f", "d")
	}
	for i := range args {
		args[i].Type = t
	}
	in.Replace().Assemble(llvmir.Asm{Text: "{ .reg .pred %slow; " + text + "\nguarded: }", Constraints: constraints}, t, args...)
}

// guardRoot makes NaN of a negative. If the program keeps a zero from the root too, it leaves that and a NaN as they are.
func guardRoot(s *pass.Site, in llvmir.Inst) {
	if !strings.HasPrefix(in.CalleeName(), "llvm.sqrt.f") || len(in.Args()) != 1 {
		return
	}
	text := "setp.lt.f32 %slow, $1, 0f00000000; mov.f32 $0, 0f7FFFFFFF; "
	if slices.ContainsFunc(testsBeside(s, in, in.Args()[0]), func(test llvmir.Inst) bool { return !test.Predicate().OnlyTestsBelow() }) {
		text = "setp.lt.f32 %slow, $1, 0f00000000; mov.f32 $0, $1; @%slow mul.rn.f32 $0, 0f7F800000, 0f00000000; setp.leu.f32 %slow, $1, 0f00000000; "
	}
	guard(s, in, text+"@%slow bra guarded; sqrt.rn.f32 $0, $1;", in.Args()...)
}

// guardDivision multiplies by an infinity in place of dividing by a zero.
func guardDivision(s *pass.Site, in llvmir.Inst) {
	if in.Type().Kind == llvmir.FloatType {
		guard(s, in, "copysign.f32 $0, $2, 0f7F800000; mul.rn.f32 $0, $0, $1; setp.eq.f32 %slow, $2, 0f00000000; @%slow bra guarded; div.rn.f32 $0, $1, $2;", in.Arg(0), in.Arg(1))
	}
}
