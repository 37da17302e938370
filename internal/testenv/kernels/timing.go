package kernels

import (
	"errors"
	"math"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// Time checks each of several builds of r's program, and returns how long its kernels take in all.
// Copies of the grid run side by side, to fill the GPU. The builds take turns, and each kernel's best time counts.
func (r *Results) Time(gpu *driver.Context, modules []*driver.Module, copies int) ([]time.Duration, error) {
	const rounds, launches = 9, 3
	for _, module := range modules {
		if err := r.differences(r.run(machine.OnGPU(gpu, module))); err != nil {
			return nil, err
		}
	}
	cases, err := driver.Upload(gpu, r.cases)
	if err != nil {
		return nil, err
	}
	results, err := gpu.Alloc(8 * r.width() * threads)
	if err != nil {
		return nil, err
	}
	launch := driver.Launch{Grid: driver.Dim{X: threads / blockSize, Y: copies}, Block: driver.Dim{X: blockSize}, SharedBytes: sharedBytes}
	totals := make([]time.Duration, len(modules))
	for _, k := range r.kernels {
		best := make([]time.Duration, len(modules))
		for turn := range rounds * len(modules) {
			i := turn % len(modules)
			if turn == i {
				best[i] = math.MaxInt64
			}
			kernel, err := modules[i].Kernel(k.name)
			if err != nil {
				return nil, err
			}
			took, err := kernel.Time(launch, launches, cases.Addr, results.Addr, uint64(r.width()))
			if err != nil {
				return nil, err
			}
			best[i] = min(best[i], took)
		}
		for i := range best {
			totals[i] += best[i]
		}
	}
	return totals, errors.Join(cases.Free(), results.Free())
}
