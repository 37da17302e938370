package cg

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// cargoBuild builds one crate of examples/heat as its user would, and moves the
// product, a path under the target folder, to dest.
func cargoBuild(t *testing.T, crate, product, dest string, args ...string) {
	t.Helper()
	rust, target := testenv.Rust(t), t.TempDir()
	cmd := testenv.Command(t, rust.Cargo, append([]string{"build", "--locked", "--offline", "--target-dir", target}, args...)...)
	cmd.Dir = filepath.Join(testenv.Root(t), "examples", "heat", crate)
	if crate == "kernel" {
		cmd.Env = append(cmd.Env, "CARGO_ENCODED_RUSTFLAGS=--sysroot="+rust.Sysroot, "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER="+testenv.Ptxlink(t))
	}
	testenv.Output(t, cmd)
	testenv.Check(t, os.WriteFile(dest, testenv.ReadFile(t, target, product), 0o777))
}

func TestGPUHeatExample(t *testing.T) {
	dir := testenv.Stored(t, "heat", func(dir string) {
		ptxas := testenv.CUDATool(t, "ptxas")
		for profile, args := range map[string][]string{"debug": nil, "release": {"--release"}} {
			path := filepath.Join(dir, profile+".ptx")
			cargoBuild(t, "kernel", filepath.Join(toolchain.Target, profile, "heat.ptx"), path, args...)
			testenv.Run(t, ptxas, "-arch=sm_90", path, "-o", filepath.Join(t.TempDir(), "heat.cubin"))
		}
		cargoBuild(t, "host", "release/heat-host", filepath.Join(dir, "host"), "--release")
	})
	testenv.GPU(t)
	for _, file := range []string{"debug.ptx", "release.ptx"} {
		out := testenv.Run(t, filepath.Join(dir, "host"), filepath.Join(dir, file))
		t.Logf("%s: %s", file, out)
		if !strings.Contains(out, "the CPU agrees") {
			t.Errorf("%s: the host program did not check the result", file)
		}
	}
}
