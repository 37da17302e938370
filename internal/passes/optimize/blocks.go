package optimize

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
)

// BlockSize is needed since LLVM 22 takes from a kernel's bounds only their product, and only in its whole pipeline.
var BlockSize = &pass.Pass{
	Name: "block-size", Kind: pass.Optimize,
	Summary: "tells LLVM the size of a kernel's block, and the range of its threads' indices",
	Example: pass.Example{Before: "%ntid.x", After: "64"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Call), Instruction: boundIndex}},
}

const readRegister = "llvm.nvvm.read.ptx.sreg."

func boundIndex(s *pass.Site, in llvmir.Inst) {
	if !s.Kernel || s.Marker == nil || s.Marker.Block == nil && s.Marker.MaxThreads == nil || len(in.Args()) > 0 {
		return
	}
	name := in.CalleeName()
	if !strings.HasPrefix(name, device.Prefix) && !strings.HasPrefix(name, readRegister) {
		return
	}
	narrow, wide, axis := llvmir.Integer(32), llvmir.Integer(64), name[len(name)-1:]
	is := func(t *llvmir.Type, supplied, register string) bool {
		return in.Type().Equal(t) && (name == device.Prefix+supplied || name == readRegister+register)
	}
	read := func(b llvmir.Builder, register string) llvmir.Value {
		return b.Call(b.Need(readRegister+register), llvmir.Func(narrow))
	}
	// below reads a register whose value is less than a limit.
	below := func(b llvmir.Builder, register string, least, limit int64) llvmir.Value {
		if least+1 == limit {
			return b.Copy(llvmir.Int(narrow, least))
		}
		return read(b, register).Within(least, limit)
	}
	least, most := extentAlong(s, max(strings.Index("xyz", axis), 0))
	switch {
	case is(narrow, "thread_idx_"+axis, "tid."+axis):
		below(in.Replace(), "tid."+axis, 0, most)
	case is(narrow, "block_dim_"+axis, "ntid."+axis):
		below(in.Replace(), "ntid."+axis, least, most+1)
	case is(wide, "global_index", ""), is(wide, "global_size", ""):
		b := in.Replace()
		widen := func(v llvmir.Value) llvmir.Value { return b.Cast(llvmir.ZeroExtend, v, wide) }
		threads := widen(below(b, "ntid.x", least, most+1))
		if is(wide, "global_size", "") {
			b.Multiply(widen(read(b, "nctaid.x")), threads)
		} else {
			b.Add(b.Multiply(widen(read(b, "ctaid.x")), threads), widen(below(b, "tid.x", 0, most)))
		}
	}
}

// extentAlong returns the fewest and the most threads that a kernel's block can have along an axis.
func extentAlong(s *pass.Site, axis int) (least, most int64) {
	switch block := s.Marker.Block; {
	case block == nil:
		// The driver holds a launch only to the product of max_threads.
		return 1, min(int64(s.Marker.MaxThreads.Size()), [...]int64{1024, 1024, 64}[axis])
	case axis < len(block):
		return int64(block[axis]), int64(block[axis])
	}
	return 1, 1
}
