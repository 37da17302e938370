//go:build unix

package buildcrate_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// publish commits the working tree to a new repository, and returns its URL.
func publish(t *testing.T) string {
	t.Helper()
	repository := t.TempDir()
	commit(t, testenv.Root(t), repository, "main")
	return "file://" + repository
}

// commit makes a repository whose one branch has the files of a folder.
func commit(t *testing.T, files, repository, branch string) {
	t.Helper()
	for _, args := range [][]string{
		{"init", "-q", "-b", branch},
		{"--work-tree", files, "add", "-A"},
		{"-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Release"},
	} {
		cmd := testenv.Command(t, testenv.Program(t, "git"), args...)
		cmd.Dir, cmd.Env = repository, append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull)
		testenv.Output(t, cmd)
	}
}

// TestGPUNewProject builds a project that takes both crates from git, with and without
// machine code. All but the launches is checked where there is no GPU.
func TestGPUNewProject(t *testing.T) {
	dir := testenv.Stored(t, "programs", func(dir string) {
		p := unpack(t, "matmul", "$REPOSITORY", publish(t))
		keep := func(format string) []byte {
			testenv.Check(t, os.WriteFile(filepath.Join(dir, format), testenv.ReadFile(t, p.path("target/debug/host")), 0o755))
			images, _ := filepath.Glob(p.path("target/debug/build/host-*/out/kernels." + format))
			if len(images) != 1 {
				t.Fatalf("the build made %d files of %s", len(images), format)
			}
			return testenv.ReadFile(t, images[0])
		}
		p.env = append(p.env, "CUDA_HOME="+testenv.CUDA(t), "PTXLINK_ARCH=sm_90", "CARGO_NET_OFFLINE=false") // offline, cargo clones nothing
		lacks(t, p.build(t), "warning")
		contains(t, inspect(t, string(keep("fatbin"))), "sm_90 cubin", "sm_90 ptx", "kernel matmul(")
		lacks(t, p.build(t, "-v"), "Dirty")

		p.env = append(p.env, "CUDA_HOME="+withoutPtxas(t), "PTXLINK_ARCH=")
		contains(t, p.build(t), "has no ptxas")
		contains(t, string(keep("ptx")), ".entry matmul(", ".maxntid 256", ".minnctapersm 2", "ld.shared", "ld.const", "__assertfail")

		before, _, _ := bytes.Cut(testenv.ReadFile(t, p.path("kernels/src/lib.rs")), []byte("// out of bounds"))
		place := fmt.Sprintf("src/lib.rs:%d:", bytes.Count(before, []byte("\n"))+1)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "place"), []byte(place), 0o644))
	})
	testenv.GPU(t)
	for _, format := range []string{"fatbin", "ptx"} {
		t.Run(format, func(t *testing.T) {
			program := filepath.Join(dir, format)
			contains(t, testenv.Run(t, program), "the product is right", "a block over the bound is refused")

			said, err := testenv.Command(t, program, "short").CombinedOutput()
			t.Log(strings.TrimSpace(string(said)))
			if err == nil {
				t.Error("an index out of bounds did not fail the launch")
			}
			contains(t, string(said), string(testenv.ReadFile(t, dir, "place")))
		})
	}
}
