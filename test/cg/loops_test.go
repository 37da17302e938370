package cg

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func compileLoops(tb testing.TB) *testenv.Build {
	tb.Helper()
	return compileRust(tb, testenv.Crate{Name: "loops", Source: source(tb, "loops.rs")})
}

// wrapperCubin returns the groups that loops.rs uses as a relocatable cubin.
// As an input it makes the link go through nvlink.
func wrapperCubin(tb testing.TB) string {
	tb.Helper()
	dir, ptxlink := tb.TempDir(), testenv.Ptxlink(tb)
	text, cubin := filepath.Join(dir, "cg.ptx"), filepath.Join(dir, "cg.cubin")
	testenv.Run(tb, ptxlink, "wrappers", "--emit", "ptx", "--arch", "sm_90", "--group", "grid,block,tile32", "-o", text)
	testenv.Run(tb, ptxlink, text, "--relocatable", "-o", cubin)
	return cubin
}

func loopLaunch(gpu *driver.Context) (launch driver.Launch, cells []uint32) {
	launch = driver.Launch{Grid: driver.Dim{X: 2 * gpu.Device.Multiprocessors}, Block: driver.Dim{X: 256}, Cooperative: true}
	cells = make([]uint32, launch.Grid.X*launch.Block.X)
	for i := range cells {
		cells[i] = uint32(i * i)
	}
	return launch, cells
}

func mixOnCPU(cells []uint32, rounds uint32) []uint32 {
	from, to := slices.Clone(cells), make([]uint32, len(cells))
	for round := range rounds {
		for i := range from {
			to[i] = (from[i]*31 + from[len(from)-1-i]) ^ round
		}
		from, to = to, from
	}
	return from
}

func TestGPUGridSyncMakesItRight(t *testing.T) {
	dir := testenv.Stored(t, "loops", func(dir string) {
		loops := compileLoops(t)
		link(t, loops, filepath.Join(dir, "merged.ptx"))
		link(t, loops, filepath.Join(dir, "merged.cubin"))
		link(t, loops, filepath.Join(dir, "merged.fatbin"), "--arch", "sm_90", "--arch", "sm_100")
		link(t, loops, filepath.Join(dir, "nvlink.cubin"), wrapperCubin(t))
		if sass := disassemble(t, filepath.Join(dir, "nvlink.cubin")); !strings.Contains(sass, "Function : cg_grid_sync") {
			t.Error("nvlink.cubin has no cg_grid_sync of its own, so nvlink did not link it")
		}
		debug := compileRust(t, testenv.Crate{Name: "loops", Source: source(t, "loops.rs"), Opt: "0", Debug: true})
		link(t, debug, filepath.Join(dir, "debug.ptx"))
	})
	gpu := hopper(t)
	const rounds = 200 // even, so the result ends where the input was
	launch, cells := loopLaunch(gpu)
	want := mixOnCPU(cells, rounds)
	for _, file := range []string{"merged.ptx", "merged.cubin", "merged.fatbin", "nvlink.cubin", "debug.ptx"} {
		for name, right := range map[string]bool{"mix": true, "mix_racing": false} {
			from, to := upload(t, gpu, cells), upload(t, gpu, cells)
			testenv.Check(t, loadKernel(t, gpu, filepath.Join(dir, file), name).Run(launch, from.Addr, to.Addr, rounds))
			if slices.Equal(download[uint32](t, from), want) != right {
				t.Errorf("%s of %s: agrees with the CPU is %t, want %t", name, file, !right, right)
			}
		}
	}
}

func disassemble(tb testing.TB, cubin string) string {
	tb.Helper()
	return testenv.Run(tb, testenv.CUDATool(tb, "cuobjdump"), "-sass", cubin)
}

// ptxas itself calls subroutines on some GPUs, so C++ sets the bar.
func TestMachineCodeCallsNoWrapper(t *testing.T) {
	cubin := filepath.Join(t.TempDir(), "loops.cubin")
	link(t, compileLoops(t), cubin)
	rust, cuda := disassemble(t, cubin), disassemble(t, compileCUDA(t, "loops.cu", "-cubin", "-fmad=false"))
	if strings.Contains(testenv.Run(t, testenv.CUDATool(t, "nvdisasm"), cubin), "cg_") {
		t.Error("the cubin names a wrapper")
	}
	if got, want := strings.Count(rust, "CALL"), strings.Count(cuda, "CALL"); got > want {
		t.Errorf("Rust's machine code has %d calls, and C++'s %d", got, want)
	}
}

// BenchmarkGPUBesideCUDA reports how long each Rust kernel takes, as a multiple
// of the time of the same kernel in CUDA C++.
func BenchmarkGPUBesideCUDA(b *testing.B) {
	dir := testenv.Stored(b, "loops", func(dir string) {
		link(b, compileLoops(b), filepath.Join(dir, "rust.cubin"))
		writeFile(b, filepath.Join(dir, "cuda.cubin"), testenv.ReadFile(b, compileCUDA(b, "loops.cu", "-cubin", "-fmad=false")))
	})
	gpu := hopper(b)
	launch, cells := loopLaunch(gpu)
	for _, c := range []struct{ title, kernel string }{{"grid-sync", "mix"}, {"tile-reduction", "blend"}} {
		b.Run(c.title, func(b *testing.B) {
			var kernels [2]*driver.Kernel
			var results [2][]uint32
			for side, file := range []string{"rust.cubin", "cuda.cubin"} {
				kernels[side] = loadKernel(b, gpu, filepath.Join(dir, file), c.kernel)
				from, to := upload(b, gpu, cells), upload(b, gpu, cells)
				testenv.Check(b, kernels[side].Run(launch, from.Addr, to.Addr, 3))
				results[side] = download[uint32](b, to)
			}
			if !slices.Equal(results[0], results[1]) {
				b.Fatal("the two kernels compute different things")
			}
			var times [2][]time.Duration
			from, to := upload(b, gpu, cells), upload(b, gpu, cells)
			for b.Loop() {
				// The sides take turns, on the same memory, whose place affects the time.
				for side, k := range kernels {
					elapsed, err := k.Time(launch, 1, from.Addr, to.Addr, 2000)
					testenv.Check(b, err)
					times[side] = append(times[side], elapsed)
				}
			}
			rust, cuda := median(times[0]), median(times[1])
			b.ReportMetric(rust*1e6, "µs-rust")
			b.ReportMetric(cuda*1e6, "µs-cuda")
			b.ReportMetric(rust/cuda, "rust/cuda")
		})
	}
}

// median returns seconds.
func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}
