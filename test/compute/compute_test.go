// These tests run compute kernels on the GPU. The benchmark times each as linked
// by ptxlink, as linked by llvm-bitcode-linker, and as written in CUDA C++:
//
//	go test ./test/compute -run '^$' -bench GPU
package compute_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A maker writes a problem's PTX to out.
type maker struct {
	name string
	make func(tb testing.TB, p problem, out string)
}

var makers = []maker{{"ptxlink", linkOurs}, {"incumbent", linkIncumbent}, {"cuda", compileCUDA}}

func source(tb testing.TB, name string) string {
	return filepath.Join(testenv.Root(tb), "testdata", "compute", name)
}

func compileRust(tb testing.TB, p problem) *testenv.Build {
	return testenv.CompileRust(tb, testenv.Crate{
		Name:   p.name,
		Source: string(testenv.ReadFile(tb, source(tb, p.name+".rs"))),
		Files:  map[string]string{"common.rs": string(testenv.ReadFile(tb, source(tb, "common.rs")))},
	})
}

func linkOurs(tb testing.TB, p problem, out string) {
	testenv.Output(tb, compileRust(tb, p).Command(tb.Context(), testenv.Ptxlink(tb), out))
}

func linkIncumbent(tb testing.TB, p problem, out string) {
	testenv.Check(tb, os.WriteFile(out, testenv.ReadFile(tb, testenv.IncumbentPTX(tb, compileRust(tb, p))), 0o644))
}

func compileCUDA(tb testing.TB, p problem, out string) {
	testenv.Run(tb, testenv.CUDATool(tb, "nvcc"), "-arch=sm_90", "-ptx", "-o", out, source(tb, p.name+".cu"))
}

var randomFloats = sync.OnceValue(func() []float32 {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 1<<26)
	for i := range values {
		values[i] = random.Float32()
	}
	return values
})

// A trial is a problem that is on the GPU, with each maker's kernel.
type trial struct {
	kernels []*driver.Kernel
	launch  driver.Launch
	args    []uint64
}

// prepare loads each maker's kernel and checks what it computes.
func prepare(tb testing.TB, p problem, makers []maker) trial {
	dir := testenv.Stored(tb, "ptx", func(dir string) {
		for _, m := range makers {
			m.make(tb, p, filepath.Join(dir, m.name+".ptx"))
		}
	})
	gpu := testenv.GPU(tb)
	input, err := driver.Upload(gpu, randomFloats()[:p.inputs])
	testenv.Check(tb, err)
	output, err := gpu.Alloc(4 * p.outputs)
	testenv.Check(tb, err)
	tb.Cleanup(func() { _, _ = input.Free(), output.Free() })

	t := trial{launch: driver.Launch{Grid: p.grid, Block: p.block}, args: []uint64{input.Addr, output.Addr, uint64(p.n)}}
	for _, m := range makers {
		module, err := gpu.Load(testenv.ReadFile(tb, dir, m.name+".ptx"))
		testenv.Check(tb, err)
		kernel, err := module.Kernel("run")
		testenv.Check(tb, err)
		testenv.Check(tb, output.Zero())
		testenv.Check(tb, kernel.Run(t.launch, t.args...))
		checkSample(tb, p, m.name, output)
		t.kernels = append(t.kernels, kernel)
	}
	return t
}

// checkSample checks some 500 outputs, spread over all of them.
func checkSample(tb testing.TB, p problem, maker string, output *driver.Buffer) {
	got, err := driver.Download[float32](output)
	testenv.Check(tb, err)
	for i := len(got) - 1; i >= 0; i -= len(got)/500 | 1 {
		if !p.check(randomFloats(), p.n, i, got[i]) {
			tb.Fatalf("%s from %s: output %d is wrong: %g", p.name, maker, i, got[i])
		}
	}
}

func TestGPUCompute(t *testing.T) {
	for _, p := range problems {
		t.Run(p.name, func(t *testing.T) { prepare(t, p, makers[:1]) })
	}
}

func BenchmarkGPUCompute(b *testing.B) {
	for _, p := range problems {
		b.Run(p.name, func(b *testing.B) {
			t := prepare(b, p, makers)
			// The kernels take turns, so that a change in the GPU's clock falls on all alike.
			times := make([][]float64, len(makers))
			for b.Loop() {
				for i, kernel := range t.kernels {
					took, err := kernel.Time(t.launch, 5, t.args...)
					testenv.Check(b, err)
					times[i] = append(times[i], took.Seconds()*1e6)
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, m := range makers {
				b.ReportMetric(median(times[i]), m.name+"-µs")
				if i > 0 {
					b.ReportMetric(median(times[0])/median(times[i]), "ptxlink/"+m.name)
				}
			}
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
