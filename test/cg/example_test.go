package cg

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// buildHeat builds examples/heat as its user would, and copies the program to dest.
func buildHeat(t *testing.T, dest string, env ...string) {
	t.Helper()
	testenv.CUDA(t)
	target := testenv.CargoTarget()
	cmd := testenv.StableCargo(t, filepath.Join(testenv.Root(t), "examples", "heat"), "build", "--target-dir", target)
	cmd.Env = append(append(cmd.Env, "PTXLINK_ARCH=sm_90"), env...)
	testenv.Output(t, cmd)
	testenv.Check(t, os.WriteFile(dest, testenv.ReadFile(t, target, "debug", "heat"), 0o777))
}

func TestGPUHeatExample(t *testing.T) {
	dir := testenv.Stored(t, "heat", func(dir string) {
		buildHeat(t, filepath.Join(dir, "release"))
		// The example builds its kernels in the release profile, so that is what is made like dev.
		buildHeat(t, filepath.Join(dir, "debug"),
			"CARGO_PROFILE_RELEASE_OPT_LEVEL=0", "CARGO_PROFILE_RELEASE_DEBUG=true", "CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true")
	})
	testenv.GPU(t)
	for _, program := range []string{"debug", "release"} {
		out := testenv.Run(t, filepath.Join(dir, program))
		t.Logf("%s: %s", program, out)
		if !strings.Contains(out, "the CPU agrees") {
			t.Errorf("%s: the host program did not check the result", program)
		}
	}
}
