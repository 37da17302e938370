package rust_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
)

func TestMain(m *testing.M) { kernels.Main(m) }

// needGPUOrRecording skips before the building starts, if nothing will use it.
func needGPUOrRecording(t *testing.T) {
	t.Helper()
	if !testenv.Recording() {
		testenv.GPU(t)
	}
}

func TestGPUKernelsMatchTheCPU(t *testing.T) {
	if !testenv.Replaying() {
		needGPUOrRecording(t)
	}
	workers := kernels.NewWorkers(t)
	all := func(kernels.Program) bool { return true }
	eachProgram(t, all, func(t *testing.T, p kernels.Program) {
		cpu := testenv.Stored(t, "cpu", func(dir string) {
			program := testenv.ReadFile(t, build(t, p, kernels.CPU).Path)
			testenv.Check(t, os.WriteFile(filepath.Join(dir, "program"), program, 0o755))
		})
		for _, v := range variantsOf(p) {
			t.Run(v.String(), func(t *testing.T) {
				t.Parallel()
				gpu := testenv.Stored(t, "gpu", func(dir string) { v.link(t, p, filepath.Join(dir, "out.ptx")) })
				testenv.GPU(t)
				testenv.Check(t, workers.Compare(filepath.Join(cpu, "program"), filepath.Join(gpu, "out.ptx")))
			})
		}
	})
}
