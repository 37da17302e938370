package lower

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// EmptyParams is needed since C has structs of no size, and PTX has no such parameters. C++ gives them a byte too.
var EmptyParams = &pass.Pass{
	Name: "empty-params", Kind: pass.Lower,
	Summary: "gives a parameter of no size one byte",
	Steps: []pass.Step{
		{Stage: pass.Emitted, Function: fillEmptyParams},
		{Stage: pass.Emitted, Module: fillEmptyDeclarations},
	},
}

func fillEmptyParams(s pass.Function) {
	b := s.Body()
	for l := range b.Locals() {
		if l.IsEmptyParam() {
			l.Resize(1)
			b.Touch()
		}
		if l.Signature == nil {
			continue
		}
		for _, params := range [...][]ptxir.Param{l.Signature.Results, l.Signature.Params} {
			for i, p := range params {
				if p.Empty {
					params[i].Size, params[i].Empty = 1, false
					b.Touch()
				}
			}
		}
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
