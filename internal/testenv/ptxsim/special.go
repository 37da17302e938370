package ptxsim

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// specialRegister returns what reads one. The simulated GPU has one multiprocessor, and each block is its own cluster.
func specialRegister(o ptxir.Operand) func(*thread) uint64 {
	along := func(dim func(*thread) driver.Dim) func(*thread) uint64 {
		switch o.Lane {
		case 'x':
			return func(t *thread) uint64 { return uint64(dim(t).X) }
		case 'y':
			return func(t *thread) uint64 { return uint64(dim(t).Y) }
		case 'z':
			return func(t *thread) uint64 { return uint64(dim(t).Z) }
		}
		fail(ErrUnsupported, "%s needs .x, .y or .z", o.Text)
		return nil
	}
	always := func(n uint64) func(*thread) uint64 { return func(*thread) uint64 { return n } }
	switch o.Text {
	case "%tid":
		return along(func(t *thread) driver.Dim { return t.index })
	case "%ntid":
		return along(func(t *thread) driver.Dim { return t.block.launch.Block })
	case "%ctaid", "%clusterid":
		return along(func(t *thread) driver.Dim { return t.block.index })
	case "%nctaid", "%nclusterid":
		return along(func(t *thread) driver.Dim { return t.block.launch.Grid })
	case "%smid", "%cluster_ctaid", "%cluster_ctarank", "%is_explicit_cluster", "%envreg0":
		return always(0)
	case "%nsmid", "%gridid", "%cluster_nctaid", "%cluster_nctarank":
		return always(1)
	case "%nwarpid":
		return always(64)
	case "%laneid":
		return func(t *thread) uint64 { return uint64(t.lane) }
	case "%warpid":
		return func(t *thread) uint64 { return uint64(t.warp.index) }
	case "%lanemask_eq":
		return func(t *thread) uint64 { return 1 << t.lane }
	case "%lanemask_lt":
		return func(t *thread) uint64 { return ones(t.lane) }
	case "%lanemask_le":
		return func(t *thread) uint64 { return ones(t.lane + 1) }
	case "%lanemask_ge":
		return func(t *thread) uint64 { return ones(32) &^ ones(t.lane) }
	case "%lanemask_gt":
		return func(t *thread) uint64 { return ones(32) &^ ones(t.lane+1) }
	case "%clock", "%clock64", "%globaltimer", "%globaltimer_lo":
		return (*thread).clock
	case "%clock_hi", "%globaltimer_hi":
		return func(t *thread) uint64 { return t.clock() >> 32 }
	case "%dynamic_smem_size":
		return func(t *thread) uint64 { return uint64(t.block.launch.SharedBytes) }
	case "%envreg1":
		return func(t *thread) uint64 { return t.block.launch.workspace >> 32 }
	case "%envreg2":
		return func(t *thread) uint64 { return t.block.launch.workspace & ones(32) }
	case "%reserved_smem_offset_begin", "%reserved_smem_offset_0", "%reserved_smem_offset_1":
		return func(t *thread) uint64 { return t.block.launch.module.reservedShared.start }
	}
	fail(ErrUnsupported, "unknown special register %s", o.Text)
	return nil
}

// clock counts instructions.
func (t *thread) clock() uint64 {
	return uint64(t.block.launch.module.steps) + uint64(timeSlice-t.fuel)
}
