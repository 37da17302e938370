package cg

import (
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func collatz(n uint64) (steps uint64) {
	for ; n > 1; steps++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	return steps
}

func TestGPURustAndCUDACallEachOther(t *testing.T) {
	outputs := map[string]string{"merged.ptx": "-ptx", "merged.cubin": "-ptx", "nvlink.cubin": "-cubin", "nvlink.fatbin": "-cubin"}
	dir := testenv.Stored(t, "mixed", func(dir string) {
		rust := compileRust(t, testenv.Crate{Name: "mixed", Source: source(t, "mixed.rs")})
		for file, form := range outputs {
			link(t, rust, filepath.Join(dir, file), compileCUDA(t, "mixed.cu", "-rdc=true", form))
		}
	})
	gpu := hopper(t)
	const threads = 256
	for file := range outputs {
		for name, want := range map[string]func(uint64) uint64{
			"rust_calls_cuda": func(i uint64) uint64 { return i*5/2<<32 | i },
			"cuda_calls_rust": collatz,
		} {
			out := upload(t, gpu, make([]uint64, threads))
			testenv.Check(t, loadKernel(t, gpu, filepath.Join(dir, file), name).Run(driver.Launch{Block: driver.Dim{X: threads}}, out.Addr))
			for i, got := range download[uint64](t, out) {
				if got != want(uint64(i)) {
					t.Fatalf("%s of %s: thread %d has %#x, want %#x", name, file, i, got, want(uint64(i)))
				}
			}
		}
	}
}
