//go:build unix

package device

import (
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// The case half-by-value checks the values, from C++'s PTX. Here nvlink must accept the calls of its machine code.
func TestPairsPassToAndFromMachineCode(t *testing.T) {
	testenv.CUDATool(t, "nvcc")
	object, err := cudacc.Nvcc("pairs.o", `#include <cuda_fp16.h>
extern "C" __device__ __half2 twice(__half2);
extern "C" __device__ __half2 swapped(__half2 x) { return __lowhigh2highlow(x); }
__global__ void k(__half2 *x) { *x = twice(*x); }`, "-arch=sm_90", "-dc")
	testenv.Check(t, err)
	for _, p := range profiles {
		b := p.compile(t, `unsafe extern "C" { safe fn swapped(x: F16x2) -> F16x2; }
#[unsafe(no_mangle)] pub extern "C" fn twice(x: F16x2) -> F16x2 { swapped(x + x) }`)
		testenv.Output(t, b.Command(t.Context(), testenv.Ptxlink(t), filepath.Join(t.TempDir(), "out.o"), object, "--arch=sm_90", "--emit=object"))
	}
}
