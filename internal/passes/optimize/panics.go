package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/panics"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// Panic is needed since each bounds check builds a message, and through it reaches much of core::fmt.
var Panic = &pass.Pass{
	Name: "panic", Kind: pass.Optimize,
	Summary: "sends a panic straight to a handler that ignores its message",
	Example: pass.Example{Before: "panic_bounds_check(i, len)", After: "__ptxlink_panic()"},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: divertPanic}},
}

// StubFormatters does the same for a debug build, which keeps a panic's frames and message.
var StubFormatters = &pass.Pass{
	Name: "stub-formatters", Kind: pass.Optimize,
	Summary: "drops, in a debug build, the formatters of messages that the panic handler ignores",
	Example: pass.Example{Before: "fmt() {…}", After: "fmt() { unreachable }"},
	Steps:   []pass.Step{{Stage: pass.Resolved, Graph: func(g pass.Graph) error { panics.StubFormatters(g); return nil }}},
}

func divertPanic(s *pass.Site, in llvmir.Inst) {
	global, direct := in.Callee()
	if s.Panics == nil || !direct || !in.Fatal() || in.Type().Kind != llvmir.VoidType {
		return
	}
	switch p, ok := s.Panics(global); {
	case !ok:
	case p.Location == pass.NoLocation:
		in.Divert(helper.Panic)
	case p.Location < len(in.Args()) && in.Args()[p.Location].Type.Equal(llvmir.Pointer(llvmir.Generic)):
		args, word, noKernel := in.Args(), llvmir.Integer(64), llvmir.Zero(llvmir.Integer(32))
		param, passedOn := s.Param(args[p.Location])
		switch {
		case !p.Reports:
			in.Divert(helper.PanicAt, args[p.Location])
		case p.Bounds && p.Location == 2 && args[0].Type.Equal(word) && args[1].Type.Equal(word):
			in.Divert(helper.PanicSite, args[2], args[0], args[1], noKernel)
			passedOn = false // a caller that skipped this function would lose the numbers
		default:
			in.Divert(helper.PanicSite, args[p.Location], llvmir.Zero(word), llvmir.Int(word, 1), noKernel)
		}
		if !passedOn {
			param = pass.NoLocation
		}
		s.Locations = append(s.Locations, param)
	}
}
