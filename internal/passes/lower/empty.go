package lower

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// EmptyParams is needed since C has structs of no size, and PTX has no such parameters. C++ gives them a byte too.
// LLVM declares such a result, and leaves it out of calls.
var EmptyParams = &pass.Pass{
	Name: "empty-params", Kind: pass.Lower,
	Summary: "gives a parameter of no size one byte, and drops a result of no size",
	Example: pass.Example{Before: ".param .b8 tag[0]", After: ".param .b8 tag[1]"},
	Steps: []pass.Step{
		{Stage: pass.Emitted, Function: fillEmptyParams},
		{Stage: pass.Emitted, Module: fillEmptyDeclarations},
	},
}

func fillEmptyParams(s pass.Function) {
	b := s.Body()
	if len(b.Results) == 1 && b.Results[0].IsEmptyParam() {
		b.Results = nil
		b.Touch()
	}
	for l := range b.Locals() {
		if l.IsEmptyParam() {
			l.Resize(1)
			b.Touch()
		}
		if l.Signature == nil || !l.Signature.HasEmptyParam() {
			continue
		}
		l.Signature.Results = slices.DeleteFunc(l.Signature.Results, func(p ptxir.Param) bool { return p.Empty })
		for i, p := range l.Signature.Params {
			if p.Empty {
				l.Signature.Params[i].Size, l.Signature.Params[i].Empty = 1, false
			}
		}
		b.Touch()
	}
	s.UpdateSignature()
}

func fillEmptyDeclarations(m *pass.Module) {
	for _, s := range m.Symbols {
		if !s.InAssembly && s.HasEmptyParam() {
			fillEmptyParams(pass.Function{Symbol: s, Module: m})
		}
	}
}
