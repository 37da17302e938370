// These tests hold ordinary kernels in stable Rust to their twins in CUDA C++. The
// benchmark checks the results too, and prints a table of times for each mode:
//
//	go test ./test/compute -run '^$' -bench GPU
//
// The column "unsafe" is each safe kernel as it would be written with raw pointers.
// With no GPU, this keeps every build's PTX and cubin, as KERNEL.MODE.COLUMN.FORMAT,
// and rustc's arguments for each link:
//
//	go test ./test/compute -run Pairs -pairs /some/folder
//	ptxlink @/some/folder/sgemm.args -o sgemm.ll --emit ll
//
// PTXLINK_TEST_VARIANTS adds columns to both. It is read when the kernels are built,
// and lists NAME=[LINKER] [FLAG...] with semicolons between:
//
//	PTXLINK_TEST_VARIANTS='old=/path/to/ptxlink; fast=--use_fast_math'
package compute_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

var pairsDir = flag.String("pairs", "", "keep each pair's PTX and cubins in this folder")

// TestPairs checks that both sides build, and take the arguments that they will be given.
func TestPairs(t *testing.T) {
	dir, all := *pairsDir, variants(t)
	if dir == "" {
		dir = t.TempDir()
	}
	testenv.Check(t, os.MkdirAll(dir, 0o755))
	for _, p := range problems {
		t.Run(p.name, func(t *testing.T) {
			p.saveArgs(t, dir)
			p.build(t, dir, "ptx", all)
			p.build(t, dir, "cubin", all)
			for _, m := range modes {
				checkInterface(t, p, cuda, p.file(dir, m, twin, "ptx"))
				for _, v := range all {
					_, lang := p.source(t, v.name)
					checkInterface(t, p, lang, p.file(dir, m, v.name, "ptx"))
				}
			}
		})
	}
}

func checkInterface(t *testing.T, p problem, lang language, path string) {
	module := ptxtest.Parse(t, testenv.ReadFile(t, path))
	kernel := module.Lookup("run")
	if kernel == nil || kernel.Kind != ptxir.Kernel {
		t.Fatalf("%s has no kernel run", path)
	}
	var got []int
	for _, param := range kernel.Params {
		got = append(got, int(param.Size+7)/8)
	}
	if _, want := p.arguments(lang, addresses{}); !slices.Equal(got, want) {
		t.Errorf("%s: the parameters take %v words, and are given %v", path, got, want)
	}
	if weights := module.Lookup("WEIGHTS"); p.weights != nil && (weights == nil || weights.Space != ".const") {
		t.Errorf("%s has no WEIGHTS in constant memory", path)
	}
}

func TestGPUCompute(t *testing.T) {
	r := newRig(t)
	for _, p := range problems {
		for _, m := range modes {
			r.enter(t, p, m)
		}
	}
}

func BenchmarkGPUCompute(b *testing.B) {
	const rounds, launches = 5, 4
	r := newRig(b)
	tables := make([][][]*entrant, len(modes))
	for i, m := range modes {
		for _, p := range problems {
			tables[i] = append(tables[i], r.enter(b, p, m))
		}
	}
	for b.Loop() {
		// A row's kernels take turns, so that a change in the GPU's clock falls on all alike.
		for _, row := range slices.Concat(tables...) {
			for range rounds {
				for _, e := range row {
					e.best = min(e.best, r.run(b, e, launches, r.got))
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, m := range modes {
		// The testing package would cut a log this long.
		fmt.Printf("\n%s, on %s\n\n%s\n", m.title, r.gpu.Device.Name, table(r.variants, tables[i]))
	}
	var defaults [][]*entrant
	for i, fused := range tables[0] {
		defaults = append(defaults, slices.Concat(fused[:1], tables[1][i][1:]))
	}
	fmt.Printf("\nptxlink beside nvcc -O3, on %s\n\n%s\n", r.gpu.Device.Name, table(r.variants, defaults))
}

// table returns Markdown with each variant's best time, and its ratio to the twin's.
func table(variants []string, rows [][]*entrant) string {
	var text strings.Builder
	text.WriteString("| Kernel | CUDA C++ |")
	for _, name := range variants {
		fmt.Fprintf(&text, " %s | Ratio |", name)
	}
	text.WriteString("\n|---|--:|" + strings.Repeat("--:|--:|", len(variants)))
	logSums, outliers := make([]float64, len(variants)), make([]float64, len(variants))
	for _, row := range rows {
		fmt.Fprintf(&text, "\n| %s | %.0f µs |", row[0].problem.name, row[0].best.Seconds()*1e6)
		for i, e := range row[1:] {
			ratio := e.best.Seconds() / row[0].best.Seconds()
			if logSums[i] += math.Log(ratio); e.problem.name == "histogram" {
				outliers[i] = math.Log(ratio)
			}
			fmt.Fprintf(&text, " %.0f µs | %.2f |", e.best.Seconds()*1e6, ratio)
		}
	}
	text.WriteString("\n| **geometric mean** | |")
	for _, sum := range logSums {
		fmt.Fprintf(&text, " | **%.3f** |", math.Exp(sum/float64(len(rows))))
	}
	text.WriteString("\n| **without the histogram** | |")
	for i, sum := range logSums {
		fmt.Fprintf(&text, " | **%.3f** |", math.Exp((sum-outliers[i])/float64(len(rows)-1)))
	}
	return text.String() + "\n"
}
