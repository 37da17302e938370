// Package launch tests typed launches, from a package's source to the GPU. The benchmark
// times a launch beside one of cudarc's:
//
//	go test ./test/launch -run '^$' -bench GPU
package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// build builds a package's program, and copies it to dest.
func build(tb testing.TB, dir, program, profile, dest string, env ...string) {
	tb.Helper()
	testenv.CUDA(tb)
	cmd := testenv.StableCargo(tb, dir, "build", "--bin", program, "--target-dir", testenv.CargoTarget())
	if profile == "release" {
		cmd.Args = append(cmd.Args, "--release", "--config=profile.release.strip=true")
	}
	cmd.Env = append(append(cmd.Env, "PTXLINK_ARCH=sm_90"), env...)
	testenv.Output(tb, cmd)
	testenv.Check(tb, os.WriteFile(dest, testenv.ReadFile(tb, testenv.CargoTarget(), profile, program), 0o777))
}

var program = filepath.Join("testdata", "program")

func TestGPULaunches(t *testing.T) {
	dir := testenv.Stored(t, "programs", func(dir string) {
		build(t, program, "launches", "debug", filepath.Join(dir, "release"))
		// The kernels are built in the release profile, so that is what is made like dev.
		build(t, program, "launches", "debug", filepath.Join(dir, "debug"),
			"CARGO_PROFILE_RELEASE_OPT_LEVEL=0", "CARGO_PROFILE_RELEASE_DEBUG=true", "CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true")
	})
	testenv.GPU(t)
	for _, kernels := range []string{"release", "debug"} {
		t.Run(kernels, func(t *testing.T) {
			out := testenv.Run(t, filepath.Join(dir, kernels))
			t.Log(out)
			if !strings.Contains(out, "ok panic") || kernels == "release" && strings.Contains(out, "threads fits") {
				t.Error("not every check ran")
			}
		})
	}
}

func BenchmarkGPULaunch(b *testing.B) {
	dir := testenv.Stored(b, "program", func(dir string) { build(b, program, "launch-cost", "release", filepath.Join(dir, "cost")) })
	testenv.GPU(b)
	for b.Loop() {
		b.Log(testenv.Run(b, filepath.Join(dir, "cost")))
	}
	b.ReportMetric(0, "ns/op")
}
