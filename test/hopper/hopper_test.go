// Package hopper runs the device crate's functions for Hopper beside CUDA C++, and the examples that use them.
// The benchmarks time those examples beside cuBLAS and PyTorch:
//
//	go test ./test/hopper -run '^$' -bench GPU
package hopper

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// debugKernels makes the profile that kernels are built in like dev.
var debugKernels = []string{"CARGO_PROFILE_RELEASE_OPT_LEVEL=0", "CARGO_PROFILE_RELEASE_DEBUG=true", "CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true"}

// build builds a package's program in a profile, copies it to dest, and returns what cargo said.
func build(tb testing.TB, dir, program, profile, dest string, env ...string) string {
	tb.Helper()
	testenv.CUDA(tb)
	cmd := testenv.StableCargo(tb, dir, "build", "--bin", program, "--target-dir", testenv.CargoTarget())
	if profile == "release" {
		cmd.Args = append(cmd.Args, "--release", "--config=profile.release.strip=true")
	}
	cmd.Env = append(cmd.Env, env...)
	said, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%v\n%s", err, said)
	}
	testenv.Check(tb, os.WriteFile(dest, testenv.ReadFile(tb, testenv.CargoTarget(), profile, program), 0o777))
	return string(said)
}

func needHopper(tb testing.TB) {
	tb.Helper()
	if gpu := testenv.GPU(tb); gpu.Device.Major != 9 {
		tb.Skipf("needs an sm_90 GPU, not %s", gpu.Device.Arch())
	}
}

func TestGPUHopperMatchesCUDA(t *testing.T) {
	dir := testenv.Stored(t, "twins", func(dir string) {
		cubin, err := cudacc.Nvcc("twins.cubin", string(testenv.ReadFile(t, "testdata", "twins.cu")), "-cubin", "-gencode=arch=compute_90a,code=sm_90a")
		testenv.Check(t, err)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "twins.cubin"), testenv.ReadFile(t, cubin), 0o666))
		program := filepath.Join("testdata", "program")
		build(t, program, "twins", "debug", filepath.Join(dir, "release"))
		build(t, program, "twins", "debug", filepath.Join(dir, "debug"), debugKernels...)
	})
	needHopper(t)
	for _, kernels := range []string{"release", "debug"} {
		t.Run(kernels, func(t *testing.T) {
			if out := testenv.Run(t, filepath.Join(dir, kernels), filepath.Join(dir, "twins.cubin")); strings.Count(out, "ok ") != 8 {
				t.Errorf("not every check ran:\n%s", out)
			}
		})
	}
}

// example returns the path of an example's program, and its folder.
func example(tb testing.TB, name string) (program, source string) {
	tb.Helper()
	source = filepath.Join(testenv.Root(tb), "examples", name)
	dir := testenv.Stored(tb, name, func(dir string) {
		// ptxas warns if it has to make the products one at a time.
		if said := build(tb, source, name, "release", filepath.Join(dir, name)); strings.Contains(said, "warning") {
			tb.Errorf("the build warns:\n%s", said)
		}
	})
	needHopper(tb)
	return filepath.Join(dir, name), source
}

// The program checks its results. These sizes have one tile, an odd number, and one that sticks out.
func TestGPUAttention(t *testing.T) {
	program, _ := example(t, "attention")
	for _, sizes := range [][]string{{"1", "1"}, {"3", "384"}, {"150", "1000"}} {
		testenv.Run(t, program, sizes...)
	}
}

func TestGPUMatmul(t *testing.T) {
	program, _ := example(t, "matmul")
	testenv.Run(t, program, "1x8x8", "2900x3000x1000")
}

func BenchmarkGPUMatmul(b *testing.B) {
	program, _ := example(b, "matmul")
	for b.Loop() {
		b.Log("\n" + testenv.Run(b, program))
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkGPUAttention(b *testing.B) {
	program, source := example(b, "attention")
	if testenv.Command(b, "python3", "-c", "import torch").Run() != nil {
		b.Skip("needs PyTorch")
	}
	for b.Loop() {
		b.Log("\n" + testenv.Run(b, "python3", filepath.Join(source, "compare.py"), program))
	}
	b.ReportMetric(0, "ns/op")
}
