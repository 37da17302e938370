package lower

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// KernelParams is needed since LLVM declares a kernel's i24 as .u24, and reads a vector of bits as one of bytes.
var KernelParams = &pass.Pass{
	Name: "kernel-params", Kind: pass.Lower,
	Summary: "gives a kernel's parameters widths that PTX has",
	Example: pass.Example{Before: ".param .u24", After: ".param .u32"},
	When:    pass.MakesPTX,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Definition: widenKernelParams}},
}

// KernelMarker is needed since stable Rust can ask for a kernel and its bounds only through the name of a section.
var KernelMarker = &pass.Pass{
	Name: "kernel-marker", Kind: pass.Lower,
	Summary: "gives a marked kernel its launch bounds",
	Example: pass.Example{Before: `section ".kernel,block=64"`, After: ".reqntid 64"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Definition: applyMarker}},
}

// WorkGroupSize is needed since LLVM takes no notice of it.
var WorkGroupSize = &pass.Pass{
	Name: "work-group-size", Kind: pass.Lower,
	Summary: "passes on OpenCL's reqd_work_group_size",
	Example: pass.Example{Before: "reqd_work_group_size(8,4,1)", After: ".reqntid 8,4,1"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Definition: requireBlockSize}},
}

// widenKernelParams passes an odd integer, or a vector of them, as an integer
// that fills the same bytes.
func widenKernelParams(s *pass.Site) {
	if !s.Kernel || s.Type().Kind != llvmir.FunctionType {
		return
	}
	params := slices.Clone(s.Type().Params())
	for i, t := range params {
		switch scalar := t.Scalar(); {
		case s.Layout.Size(t) == 0:
			s.Refusal, s.Help = fmt.Sprintf("its parameter %d is empty, which PTX does not allow", i+1), "remove that parameter"
		case scalar.Kind == llvmir.IntegerType && !pass.IsUsualWidth(scalar.Bits) && (scalar != t || t.Bits != 1), scalar.Bits == 80:
			params[i] = llvmir.Integer(8 * s.Layout.Size(t))
		}
	}
	if slices.Equal(params, s.Type().Params()) {
		return
	}
	s.SetParams(params, func(b llvmir.Builder, v llvmir.Value, expected *llvmir.Type) llvmir.Value {
		if bits := s.Layout.Bits(expected); bits < v.Type.Bits {
			v = b.Cast(llvmir.Truncate, v, llvmir.Integer(bits))
		}
		return b.Cast(llvmir.BitCast, v, expected)
	})
}

func requireBlockSize(s *pass.Site) {
	if !s.Kernel {
		return
	}
	if size := s.Attached("reqd_work_group_size"); len(size) == 3 {
		s.SetAttribute("nvvm.reqntid", fmt.Sprintf("%d,%d,%d", size[0], size[1], size[2]))
	}
}

func applyMarker(s *pass.Site) {
	if !s.Kernel || s.Marker == nil {
		return
	}
	// C's convention widens a small argument, and a kernel's does not.
	s.DropAttributes(llvmir.Set(llvmir.ZeroExtended, llvmir.SignExtended))
	const firstWithAttributes = 21
	for _, bound := range [...]struct {
		attribute string
		value     marker.Extent
	}{
		{"nvvm.maxntid", s.Marker.MaxThreads}, {"nvvm.reqntid", s.Marker.Block}, {"nvvm.cluster_dim", s.Marker.Cluster},
		{"nvvm.minctasm", marker.Extent{s.Marker.MinBlocks}}, {"nvvm.maxnreg", marker.Extent{s.Marker.MaxRegisters}},
	} {
		if bound.value == nil || bound.value.Size() == 0 {
			continue
		}
		if s.SetAttribute(bound.attribute, bound.value.Join(",")); s.Target.LLVM < firstWithAttributes {
			s.RefuseLLVM("its launch bounds need", firstWithAttributes)
		}
	}
}
