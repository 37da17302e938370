package repair

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/target"
)

func isUsualWidth(bits uint64) bool { return bits >= 8 && bits&(bits-1) == 0 }

// widenKernelParams passes an odd integer, or a vector of them, as an integer
// that fills the same bytes.
func widenKernelParams(s *site) {
	if !s.Kernel || s.typ().Kind != ir.FunctionType {
		return
	}
	params := slices.Clone(s.typ().Params())
	for i, t := range params {
		switch scalar := t.Scalar(); {
		case s.layout.Size(t) == 0:
			s.Refusal, s.Help = fmt.Sprintf("its parameter %d is empty, which PTX does not allow", i+1), "remove that parameter"
		case scalar.Kind == ir.IntegerType && !isUsualWidth(scalar.Bits) && (scalar != t || t.Bits != 1), scalar.Bits == 80:
			params[i] = ir.Integer(8 * s.layout.Size(t))
		}
	}
	if slices.Equal(params, s.typ().Params()) {
		return
	}
	s.SetParams(params, func(b ir.Builder, v ir.Value, expected *ir.Type) ir.Value {
		if bits := s.layout.Bits(expected); bits < v.Type.Bits {
			v = b.Cast(ir.Truncate, v, ir.Integer(bits))
		}
		return b.Cast(ir.BitCast, v, expected)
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

func optimiseForSize(s *site) {
	if s.global().Kind != ir.Function || s.Module().Has(s.Index(), ir.OptimizeNone) {
		return
	}
	if s.AddAttributes(ir.Set(ir.OptimizeForSize)); s.target.Level == target.Oz {
		s.AddAttributes(ir.Set(ir.MinSize))
	}
}

// dropComplexLocation leaves a variable without a location, rather than with one
// that ptxas may misread. Only optimised code has such, such as a struct in pieces.
func dropComplexLocation(_ *site, in ir.Inst) {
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

func keepSwitch(s *site, _ ir.Inst) {
	if slices.ContainsFunc(s.Globals, func(ref ir.Reference) bool { return s.Module().Globals[ref.Global].Space() == ir.SharedMemory }) {
		s.SetAttribute("no-jump-tables", "true")
	}
}

func keepLoadCoherent(s *site, _ ir.Inst) {
	if s.Kernel {
		s.DropAttributes(ir.Set(ir.NoAlias))
	}
}
