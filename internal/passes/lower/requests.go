package lower

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// The passes here answer calls by which the device crate asks for what only the link can know or do.

// ArchQuery is needed since one compilation of a crate may be linked for several architectures.
var ArchQuery = &pass.Pass{
	Name: "arch-query", Kind: pass.Lower,
	Summary: "tells code which architecture it is linked for",
	Example: pass.Example{Before: "arch::sm()", After: "90"},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: answerArch}},
}

// UnrollHint is needed since Rust has no attribute for a loop. The loop's test goes through a call,
// which keeps rustc from unrolling it, and whose first argument is from a call before the loop.
var UnrollHint = &pass.Pass{
	Name: "unroll-hint", Kind: pass.Lower,
	Summary: "has LLVM unroll a loop as its author asks",
	Example: pass.Example{Before: "for i in unroll(0..400)", After: "!llvm.loop.unroll.full"},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: hintLoop}},
}

// ParamInPlace is needed since rustc cannot pass a value that is aligned to over 16 bytes, and
// copies any other to the stack if its address is taken, where a tensor map is of no use.
var ParamInPlace = &pass.Pass{
	Name: "param-in-place", Kind: pass.Lower,
	Summary: "passes a kernel the value that it takes the address of, as for a tensor map",
	Example: pass.Example{Before: ".param .u64 map", After: ".param .b8 map[128]"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Call), Instruction: passInPlace}},
}

// replaceWith uses an instruction that always folds away, which a freeze does not.
func replaceWith(in llvmir.Inst, v llvmir.Value) { in.Replace().And(v, v) }

func answerArch(s *pass.Site, in llvmir.Inst) {
	answer := s.Target.SM
	switch in.CalleeName() {
	case "__ptxlink_arch_sm":
	case "__ptxlink_arch_suffix":
		answer = int(s.Target.Suffix)
	default:
		return
	}
	if in.Type().String() == "i32" {
		replaceWith(in, llvmir.Int(in.Type(), int64(answer)))
		s.Expanded, s.AsksArch = true, true
	}
}

func hintLoop(s *pass.Site, in llvmir.Inst) {
	const start, test = "__ptxlink_loop_start", "__ptxlink_loop_test"
	switch name := in.CalleeName(); {
	case name == start && in.Type().String() == "i32":
		replaceWith(in, llvmir.Zero(in.Type()))
	case name == test && in.Signature().String() == "(i32, i32, i1) -> i1":
		args := in.Args()
		// Unoptimised code has the loop in one function, and its test in another.
		if op, before := s.Source(args[0]); op == llvmir.Call && before.CalleeName() == start {
			if count, ok := s.Integer(args[1]); ok {
				s.Unroll(before, in, count)
			}
		}
		replaceWith(in, args[2])
		s.Expanded = true
	}
}

func passInPlace(s *pass.Site, in llvmir.Inst) {
	if in.CalleeName() != "__ptxlink_param_in_place" || in.Signature().String() != "(ptr, i64, i64) -> void" {
		return
	}
	args := in.Args()
	param, isParam := s.Param(args[0])
	size, _ := s.Integer(args[1])
	align, _ := s.Integer(args[2])
	if in.Remove(); !s.Kernel || !isParam || size <= 0 || align <= 0 || align&(align-1) != 0 {
		return
	}
	const firstWithAttribute = 22
	s.PassPointee(param, uint64(size), uint64(align), s.Target.LLVM < firstWithAttribute)
	s.PTX = target.Newer(s.PTX, target.PTX{Major: 7, Minor: 7}) // for cvta.param
}
