package repair

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/target"
)

func isUsualWidth(bits uint64) bool { return bits >= 8 && bits&(bits-1) == 0 }

// widenKernelParams passes an odd integer, or a vector of them, as an integer
// that fills the same bytes.
func widenKernelParams(s *site) {
	if !s.Kernel || s.typ().Kind != llvmir.FunctionType {
		return
	}
	params := slices.Clone(s.typ().Params())
	for i, t := range params {
		switch scalar := t.Scalar(); {
		case s.layout.Size(t) == 0:
			s.Refusal, s.Help = fmt.Sprintf("its parameter %d is empty, which PTX does not allow", i+1), "remove that parameter"
		case scalar.Kind == llvmir.IntegerType && !isUsualWidth(scalar.Bits) && (scalar != t || t.Bits != 1), scalar.Bits == 80:
			params[i] = llvmir.Integer(8 * s.layout.Size(t))
		}
	}
	if slices.Equal(params, s.typ().Params()) {
		return
	}
	s.SetParams(params, func(b llvmir.Builder, v llvmir.Value, expected *llvmir.Type) llvmir.Value {
		if bits := s.layout.Bits(expected); bits < v.Type.Bits {
			v = b.Cast(llvmir.Truncate, v, llvmir.Integer(bits))
		}
		return b.Cast(llvmir.BitCast, v, expected)
	})
}

func requireBlockSize(s *site) {
	if !s.Kernel {
		return
	}
	if size := s.Attached("reqd_work_group_size"); len(size) == 3 {
		s.SetAttribute("nvvm.reqntid", fmt.Sprintf("%d,%d,%d", size[0], size[1], size[2]))
	}
}

func applyMarker(s *site) {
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
		if s.SetAttribute(bound.attribute, bound.value.Join(",")); s.target.LLVM < firstWithAttributes {
			s.refuseLLVM("its launch bounds need", firstWithAttributes)
		}
	}
}

func (s *site) refuseLLVM(whatNeeds string, least int) {
	s.Refusal = fmt.Sprintf("%s LLVM %d, and this link uses LLVM %d", whatNeeds, least, s.target.LLVM)
	s.Help = "upgrade Rust, or name a newer LLVM with --llvm"
}

func optimiseForSize(s *site) {
	if s.global().Kind != llvmir.Function || s.Module().Has(s.Index(), llvmir.OptimizeNone) {
		return
	}
	if s.AddAttributes(llvmir.Set(llvmir.OptimizeForSize)); s.target.Level == target.Oz {
		s.AddAttributes(llvmir.Set(llvmir.MinSize))
	}
}

// dropComplexLocation leaves a variable without a location, rather than with one
// that ptxas may misread. Only optimised code has such, such as a struct in pieces.
func dropComplexLocation(_ *site, in llvmir.Inst) {
	const deref, constu, swap, xderef, plusUconst, stackValue = 0x06, 0x10, 0x16, 0x18, 0x23, 0x9f
	for ops := in.Expression(); len(ops) > 0; ops = ops[1:] {
		switch op := ops[0]; {
		case (op == constu || op == plusUconst) && len(ops) > 1:
			ops = ops[1:]
		case op != deref && op != swap && op != xderef && op != stackValue:
			in.Remove()
			return
		}
	}
}

func locateAtUsersLines(s *site) {
	s.LocateAtCalls(func(file string) bool {
		file = strings.ReplaceAll(file, `\`, "/")
		return strings.Contains(file, "library/core/src/") || strings.Contains(file, "library/alloc/src/") || deviceCrate().MatchString(file)
	})
}

var deviceCrate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/ptxlink-device(-\d[^/]*)?/src/`) })

func keepSwitch(s *site, _ llvmir.Inst) {
	if slices.ContainsFunc(s.Globals, func(ref llvmir.Reference) bool { return s.isShared(ref.Global) }) {
		s.SetAttribute("no-jump-tables", "true")
	}
}

func keepLoadCoherent(s *site, _ llvmir.Inst) {
	if s.Kernel {
		s.DropAttributes(llvmir.Set(llvmir.NoAlias))
	}
}
