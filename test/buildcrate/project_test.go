//go:build unix

// Package buildcrate_test uses crates/ptxlink-build and the CMake function as their users do: from projects
// outside the checkout, on stable Rust. It reaches the registry for the crates' dependencies, and no other network.
package buildcrate_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A project is a cargo project, in a folder with a space in its name.
type project struct {
	dir string
	env []string
}

// unpack writes a project from testdata, with each old string replaced by the new one after it.
func unpack(t *testing.T, name string, oldNew ...string) *project {
	t.Helper()
	p, files := &project{dir: filepath.Join(t.TempDir(), "my project")}, map[string]string{}
	for _, file := range txtar.Parse(testenv.ReadFile(t, "testdata", name+".txtar")).Files {
		files[file.Name] = strings.NewReplacer(oldNew...).Replace(string(file.Data))
	}
	testenv.Check(t, toolchain.WriteFiles(p.dir, files))
	p.env = []string{"CARGO_TARGET_DIR=" + p.path("target"), "CARGO_TERM_COLOR=never"}
	if files["host/build.rs"] != "" || files["build.rs"] != "" || files["app/build.rs"] != "" {
		p.seed(t)
	}
	return p
}

// seed gives a project that uses the build crate its dependencies, fetched and compiled.
func (p *project) seed(t *testing.T) {
	t.Helper()
	p.env = append(p.env, "CARGO_HOME="+filepath.Join(dependencies(t), "home"), "CARGO_NET_OFFLINE=true")
	seedTarget(t, p.path("target"))
}

// hostFlags must not reach the kernels.
const hostFlags = "RUSTFLAGS=--cfg=from_host"

// dependencies returns a folder with a home for cargo that has our
// crates' dependencies, and a target folder in which they are compiled.
func dependencies(t *testing.T) string {
	t.Helper()
	crates := filepath.Join(testenv.Root(t), "crates")
	manifestOf := func(crate string) string { return string(testenv.ReadFile(t, crates, crate, "Cargo.toml")) }
	manifest := manifestOf("ptxlink-build")
	key := testenv.Rust(t).Version + hostFlags + manifest + manifestOf("ptxlink-device") + manifestOf("ptxlink-device-macros")
	dir, err := toolchain.Cached("build-crate-dependencies", key, func(dir string) error {
		p := &project{dir, []string{"CARGO_HOME=" + filepath.Join(dir, "home"), "CARGO_TARGET_DIR=target"}}
		_, list, _ := strings.Cut(manifest, "[dependencies]")
		testenv.Check(t, toolchain.WriteFiles(dir, map[string]string{
			"Cargo.toml": toolchain.Manifest("seed", "[workspace]", "[build-dependencies]", list, "[dependencies]", `cudarc = { version = "0.19", optional = true }`,
				fmt.Sprintf("ptxlink-device = { path = %q, optional = true }", filepath.Join(crates, "ptxlink-device"))),
			"build.rs": "fn main() {}", "src/lib.rs": "",
		}))
		p.run(t, testenv.Rust(t).Cargo, "fetch")
		p.build(t)
		p.build(t, "--all-features")
		p.env = append(p.env, hostFlags)
		p.build(t)
		return nil
	})
	testenv.Check(t, err)
	return dir
}

// seedTarget starts a target folder with the compiled dependencies, which take longer than any test.
func seedTarget(t *testing.T, target string) {
	t.Helper()
	testenv.Run(t, testenv.Program(t, "cp"), "-pR", filepath.Join(dependencies(t), "target"), target)
}

// command returns a program to run in the project, with the environment that its cargo has.
func (p *project) command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := testenv.Command(t, program, args...)
	cmd.Dir, cmd.Env = p.dir, slices.Concat(testenv.StableCargo(t, p.dir).Env, p.env)
	return cmd
}

// run runs a program, which must succeed, and returns all that it printed.
func (p *project) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	said, err := p.command(t, program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, said)
	}
	return string(said)
}

func (p *project) path(elem ...string) string { return filepath.Join(p.dir, filepath.Join(elem...)) }

func (p *project) edit(t *testing.T, file, old, replacement string) {
	t.Helper()
	text := string(testenv.ReadFile(t, p.path(file)))
	if !strings.Contains(text, old) {
		t.Fatalf("%s has no %q", file, old)
	}
	testenv.Check(t, os.WriteFile(p.path(file), []byte(strings.Replace(text, old, replacement, 1)), 0o644))
}

// tryBuild runs cargo build, and returns all that it printed.
func (p *project) tryBuild(t *testing.T, args ...string) (string, error) {
	t.Helper()
	said, err := p.command(t, testenv.Rust(t).Cargo, append([]string{"build"}, args...)...).CombinedOutput()
	return string(said), err
}

func (p *project) build(t *testing.T, args ...string) string {
	t.Helper()
	said, err := p.tryBuild(t, args...)
	if err != nil {
		t.Fatalf("cargo build: %v\n%s", err, said)
	}
	return said
}

// inspect returns ptxlink's listing of an image.
func inspect(t *testing.T, image string) string {
	t.Helper()
	cmd := testenv.Command(t, testenv.Ptxlink(t), "inspect", "image")
	cmd.Dir = t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(cmd.Dir, "image"), []byte(image), 0o644))
	return strings.Join(strings.Fields(testenv.Output(t, cmd)), " ")
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}

func lacks(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q is in:\n%.3000s", unwanted, text)
	}
}
