package rust_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

var cargoProfiles = []string{"debug", "release"}

// cargoBuild builds the kernels of examples/saxpy with cargo alone, as a user with no
// build script would, and returns the PTX's path.
func cargoBuild(t *testing.T, profile string) string {
	t.Helper()
	dir, root, target := t.TempDir(), testenv.Root(t), t.TempDir()
	manifest := fmt.Sprintf("[package]\nname = \"saxpy_kernels\"\nedition = \"2024\"\n[lib]\npath = %q\n[dependencies]\nptxlink-device.path = %q\n",
		filepath.Join(root, "examples", "saxpy", "src", "lib.rs"), filepath.Join(root, "crates", "ptxlink-device"))
	testenv.Check(t, toolchain.WriteFiles(dir, map[string]string{"Cargo.toml": manifest}))
	cmd := testenv.StableCargo(t, dir,
		"rustc", "--lib", "--crate-type=cdylib", "--target", toolchain.Target, "--target-dir", target)
	if profile == "release" {
		cmd.Args = append(cmd.Args, "--release")
	}
	cmd.Env = append(cmd.Env, "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER="+testenv.Ptxlink(t), "CARGO_ENCODED_RUSTFLAGS=--sysroot="+testenv.Rust(t).Sysroot)
	testenv.Output(t, cmd)
	return filepath.Join(target, toolchain.Target, profile, "saxpy_kernels.ptx")
}

func TestCargoExample(t *testing.T) {
	t.Parallel()
	for _, profile := range cargoProfiles {
		t.Run(profile, func(t *testing.T) {
			path := cargoBuild(t, profile)
			m := parse(t, path)
			if saxpy := m.Lookup("saxpy"); saxpy == nil || saxpy.Kind != ptxir.Kernel {
				t.Error("no kernel saxpy")
			}
			if profile == "release" && m.Debug {
				t.Error("the release PTX is marked debug")
			}
			assemble(t, path)
		})
	}
}

func TestGPUCargoExample(t *testing.T) {
	for _, profile := range cargoProfiles {
		t.Run(profile, func(t *testing.T) {
			dir := testenv.Stored(t, "ptx", func(dir string) {
				needGPUOrRecording(t)
				testenv.Check(t, os.WriteFile(filepath.Join(dir, "saxpy.ptx"), testenv.ReadFile(t, cargoBuild(t, profile)), 0o644))
			})
			gpu := testenv.GPU(t)
			module, err := gpu.Load(testenv.ReadFile(t, dir, "saxpy.ptx"))
			testenv.Check(t, err)
			saxpy, err := module.Kernel("saxpy")
			testenv.Check(t, err)
			x, err := driver.Upload(gpu, []float32{1, 2, 3, 4})
			testenv.Check(t, err)
			y, err := driver.Upload(gpu, []float32{10, 20, 30, 40})
			testenv.Check(t, err)

			launch := driver.Launch{Grid: driver.Dim{X: 2}, Block: driver.Dim{X: 2}, ParamWords: []int{1, 2, 2}}
			testenv.Check(t, saxpy.Run(launch, uint64(math.Float32bits(0.5)), x.Addr, 3, y.Addr, 3))
			got, err := driver.Download[float32](y)
			testenv.Check(t, err)
			if want := [4]float32{10.5, 21, 31.5, 40}; [4]float32(got) != want {
				t.Errorf("y = %v, want %v", got, want)
			}
		})
	}
}
