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
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: divertPanic}},
}

// StubFormatters does the same for a debug build, which keeps a panic's frames and message.
var StubFormatters = &pass.Pass{
	Name: "stub-formatters", Kind: pass.Optimize,
	Summary: "drops, in a debug build, the formatters of messages that the panic handler ignores",
	Steps:   []pass.Step{{Stage: pass.Resolved, Graph: func(g pass.Graph) error { panics.StubFormatters(g); return nil }}},
}

func divertPanic(s *pass.Site, in llvmir.Inst) {
	global, direct := in.Callee()
	if s.Panics == nil || !direct || !in.Fatal() || in.Type().Kind != llvmir.VoidType {
		return
	}
	switch location, ok := s.Panics(global); {
	case !ok:
	case location == pass.NoLocation:
		in.Divert(helper.Panic)
	case location < len(in.Args()) && in.Args()[location].Type.Equal(llvmir.Pointer(llvmir.Generic)):
		in.Divert(helper.PanicAt, in.Args()[location])
		param, passedOn := s.Param(in.Args()[location])
		if !passedOn {
			param = pass.NoLocation
		}
		s.Locations = append(s.Locations, param)
	}
}
