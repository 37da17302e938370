package workaround

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Initialiser is needed since LLVM prints one rightly only if it is made of the usual integers, floats
// and pointers. It drops or shifts other members.
var Initialiser = &pass.Pass{
	Name: "initialiser", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "writes an initialiser with unusual members as bytes",
	Example: pass.Example{Before: "i24 0x010203", After: "{3, 2, 1, 0}"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Definition: flattenInitialiser}},
}

// NegativeOffset is needed since LLVM prints x-4, which ptxas does not read.
var NegativeOffset = &pass.Pass{
	Name: "negative-offset", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "writes an address before a variable as x+-4",
	Example: pass.Example{Before: "generic(table)-8", After: "generic(table)+-8"},
	Steps:   []pass.Step{{Stage: pass.Emitted, Module: signOffsets}},
}

// isIrregular reports whether a type has a member that LLVM may misprint.
func isIrregular(c *pass.Context, t *llvmir.Type) bool {
	switch t.Kind {
	case llvmir.IntegerType:
		return !pass.IsUsualWidth(t.Bits) || t.Bits > 64
	case llvmir.FloatType:
		return t.Bits != 32 && t.Bits != 64
	case llvmir.VectorType:
		return true
	case llvmir.ArrayType, llvmir.StructType:
		irregular, known := c.Irregular[t]
		if !known {
			irregular = slices.ContainsFunc(t.Elems, func(t *llvmir.Type) bool { return isIrregular(c, t) })
			c.Irregular[t] = irregular
		}
		return irregular
	default:
		return false
	}
}

// Declared returns the type with which to declare a variable that is defined
// elsewhere with type t.
func Declared(c *pass.Context, t *llvmir.Type) *llvmir.Type {
	if isIrregular(c, t) {
		return llvmir.Bytes(c.Layout.Size(t))
	}
	return t
}

func flattenInitialiser(s *pass.Site) {
	g := s.Global()
	if g.Kind != llvmir.Variable || s.HasImage() {
		return
	}
	flatten := s.Computed || isIrregular(s.Context, s.Type())
	if flatten || slices.ContainsFunc(s.Globals, func(ref llvmir.Reference) bool {
		return s.IsShared(ref.Global) || s.Module().Globals[ref.Global].Kind == llvmir.Function && s.Stepped
	}) {
		if image := s.Image(); image != nil {
			s.SetImage(image)
		}
	}
}

func signOffsets(m *pass.Module) {
	for _, s := range m.Symbols {
		if s.Kind == ptxir.Variable && !s.InAssembly {
			s.SignOffsets()
		}
	}
}
