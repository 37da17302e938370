//go:build unix

// Package buildcrate_test uses crates/ptxlink-build as its users do: from build scripts in
// projects outside the checkout, on stable Rust. It reaches no network.
package buildcrate_test

import (
	"os"
	"path/filepath"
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
	p.env = []string{"CARGO_HOME=" + t.TempDir(), "CARGO_TARGET_DIR=" + p.path("target"), "CARGO_TERM_COLOR=never"}
	return p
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
	cmd := testenv.StableCargo(t, p.dir, append([]string{"build"}, args...)...)
	cmd.Env = append(cmd.Env, p.env...)
	said, err := cmd.CombinedOutput()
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
