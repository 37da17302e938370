package rust_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// storeCubins keeps p's build for the CPU, and its cubins: whole, in parts, and with every call following the ABI.
func storeCubins(tb testing.TB, p kernels.Program, split string) string {
	tb.Helper()
	return testenv.Stored(tb, p.Name, func(dir string) {
		cpu, err := p.Build(kernels.CPU)
		testenv.Check(tb, err)
		testenv.Check(tb, os.WriteFile(filepath.Join(dir, "program"), testenv.ReadFile(tb, cpu.Path), 0o755))
		gpu, err := p.Build(kernels.Release)
		testenv.Check(tb, err)
		link := func(out string, args ...string) string {
			out = filepath.Join(dir, out)
			testenv.Output(tb, gpu.Command(tb.Context(), testenv.Ptxlink(tb), out, args...))
			return out
		}
		link("parts.cubin", "--split", split)
		ptx := link("whole.ptx", "--split", split)
		if split == "max" {
			testenv.Output(tb, testenv.Command(tb, testenv.Ptxlink(tb), link("later.cubin", "--relocatable"), "-o", filepath.Join(dir, "relocated.cubin")))
		} else {
			testenv.Output(tb, testenv.Command(tb, testenv.CUDATool(tb, "ptxas"), "-arch=sm_90", ptx, "-o", filepath.Join(dir, "whole.cubin")))
		}
		testenv.Check(tb, os.Remove(ptx))
	})
}

func TestGPUCubinsInPartsMatchTheCPU(t *testing.T) {
	if !testenv.Replaying() {
		needGPUOrRecording(t)
	}
	workers := kernels.NewWorkers(t)
	eachProgram(t, func(p kernels.Program) bool { return p.Generated == 0 && p.Name != "public_bigint" }, func(t *testing.T, p kernels.Program) {
		dir := storeCubins(t, p, "max")
		testenv.GPU(t)
		for _, cubin := range []string{"parts.cubin", "relocated.cubin"} {
			if err := workers.Compare(filepath.Join(dir, "program"), filepath.Join(dir, cubin)); err != nil {
				t.Errorf("%s: %v", cubin, err)
			}
		}
	})
}

// BenchmarkGPUParts times the programs that are large enough to be assembled in parts, beside ptxas on the whole.
func BenchmarkGPUParts(b *testing.B) {
	programs, err := kernels.All()
	testenv.Check(b, err)
	large := named("float_format", "crate_demangle", "public_json", "public_bigint", "public_font", "many_400")
	for _, p := range slices.DeleteFunc(programs, func(p kernels.Program) bool { return !large(p) }) {
		b.Run(p.Name, func(b *testing.B) {
			dir := storeCubins(b, p, "auto")
			gpu := testenv.GPU(b)
			results, err := kernels.RunOnCPU(b.Context(), filepath.Join(dir, "program"))
			testenv.Check(b, err)
			cubins, copies := []string{"whole.cubin", "parts.cubin", "parts.cubin", "whole.cubin"}, 256
			if strings.Contains(p.Source, "Heap") {
				// The driver's heap is small, and slow to share. It also makes one load's time vary by several percent.
				cubins, copies = slices.Repeat(cubins, 8), 1
			}
			var modules []*driver.Module
			for _, cubin := range cubins {
				module, err := gpu.Load(testenv.ReadFile(b, filepath.Join(dir, cubin)))
				testenv.Check(b, err)
				modules = append(modules, module)
			}
			seconds := map[string]float64{}
			for b.Loop() {
				times, err := results.Time(gpu, modules, copies)
				testenv.Check(b, err)
				for i, cubin := range cubins {
					seconds[cubin] += times[i].Seconds()
				}
			}
			b.ReportMetric(seconds["parts.cubin"]/seconds["whole.cubin"], "parts/whole")
		})
	}
}
