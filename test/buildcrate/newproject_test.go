//go:build unix

package buildcrate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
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

// newProject returns examples/saxpy as a user has it: outside the checkout, with the crates from git.
func newProject(t *testing.T) *project {
	t.Helper()
	p := &project{dir: filepath.Join(t.TempDir(), "my project")}
	files, fromGit := map[string]string{}, fmt.Sprintf("{ git = %q }", publish(t))
	for _, name := range []string{"build.rs", "src/lib.rs", "src/main.rs"} {
		files[name] = string(testenv.ReadFile(t, testenv.Root(t), "examples/saxpy", name))
	}
	files["Cargo.toml"] = toolchain.Manifest("saxpy", "[dependencies]", `cudarc = "0.19"`, "ptxlink-device = "+fromGit, "[build-dependencies]", "ptxlink-build = "+fromGit)
	testenv.Check(t, toolchain.WriteFiles(p.dir, files))
	p.env = []string{"CARGO_TARGET_DIR=" + p.path("target"), "CARGO_TERM_COLOR=never"}
	p.seed(t)
	testenv.Check(t, os.WriteFile(p.path("Cargo.lock"), testenv.ReadFile(t, dependencies(t), "Cargo.lock"), 0o644)) // the versions that are compiled
	p.with("CARGO_NET_OFFLINE=false").cargo(t, "fetch")                                                             // offline, cargo clones nothing
	return p
}

// TestGPUNewProject tests and builds a new project, with and without machine code. Only running it takes a GPU.
func TestGPUNewProject(t *testing.T) {
	dir := testenv.Stored(t, "programs", func(dir string) {
		p := newProject(t)
		keep := func(format string) string {
			testenv.Check(t, os.WriteFile(filepath.Join(dir, format), testenv.ReadFile(t, p.path("target/debug/saxpy")), 0o755))
			images, _ := filepath.Glob(p.path("target/debug/build/saxpy-*/out/saxpy." + format))
			if len(images) != 1 {
				t.Fatalf("the build made %d files of %s", len(images), format)
			}
			return string(testenv.ReadFile(t, images[0]))
		}
		p.env = append(p.env, "CUDA_HOME="+testenv.CUDA(t), "PTXLINK_ARCH=sm_90", "CUDA_VISIBLE_DEVICES=")
		said := p.cargo(t, "test", "--frozen")
		contains(t, said, "test adds ... ok")
		lacks(t, said, "warning")
		p.build(t)
		contains(t, inspect(t, keep("fatbin")), "sm_90 cubin", "sm_90 ptx", "kernel saxpy(")
		lacks(t, p.build(t, "-v"), "Dirty")

		p.env = append(p.env, "CUDA_HOME="+withoutPtxas(t), "PTXLINK_ARCH=")
		contains(t, p.build(t), "has no ptxas")
		contains(t, keep("ptx"), ".entry saxpy(")
	})
	for _, format := range []string{"fatbin", "ptx"} {
		t.Run(format, func(t *testing.T) {
			testenv.GPU(t)
			contains(t, testenv.Run(t, filepath.Join(dir, format)), "the CPU agrees")
		})
	}
}
