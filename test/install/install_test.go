//go:build unix

// Package install_test uses ptxlink from outside the checkout, installed in each
// way that the README offers. It reaches no network.
package install_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

const (
	module  = "github.com/ptxlink/ptxlink"
	version = "v0.0.1"
)

func runIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := testenv.Command(t, program, args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, env...)
	return testenv.Output(t, cmd)
}

func checkKernel(t *testing.T, path, kernel string) {
	t.Helper()
	text := testenv.ReadFile(t, path)
	if ptxtest.Parse(t, text).Lookup(kernel) == nil {
		t.Errorf("%s has no kernel %s", path, kernel)
	}
	ptxtest.Assemble(t, text)
}

// checkInstalled builds a copy of the cargo example with the ptxlink in bin.
func checkInstalled(t *testing.T, bin string) {
	t.Helper()
	if got := testenv.Run(t, filepath.Join(bin, "ptxlink"), "--version"); got != "ptxlink version "+version+"\n" {
		t.Errorf("--version prints %q", got)
	}
	project := t.TempDir()
	runIn(t, testenv.Root(t), nil, "sh", "-c", `tar c --exclude=target crates examples/saxpy | tar x -C "$0"`, project)
	cmd := testenv.StableCargo(t, filepath.Join(project, "examples", "saxpy"), "build", "--target-dir", project)
	cmd.Env = append(cmd.Env, "PTXLINK=", "PATH="+bin+":"+filepath.Dir(testenv.Rust(t).Rustc)+":/usr/bin:/bin")
	testenv.Output(t, cmd)
	if listing := testenv.Run(t, filepath.Join(bin, "ptxlink"), "inspect", builtKernels(t, project)); !strings.Contains(listing, "kernel saxpy(") {
		t.Errorf("the example's kernels are:\n%s", listing)
	}
}

// builtKernels returns the fatbin or the PTX that the example's build script made.
func builtKernels(t *testing.T, target string) string {
	t.Helper()
	for _, format := range []string{"fatbin", "ptx"} {
		if files, _ := filepath.Glob(filepath.Join(target, "debug", "build", "saxpy-*", "out", "saxpy."+format)); len(files) > 0 {
			return files[0]
		}
	}
	t.Fatal("the build script wrote no kernels")
	return ""
}

// release returns a folder with this platform's archive and wheel, and the wheel's path.
func release(t *testing.T) (dist, wheel string) {
	t.Helper()
	testenv.Python(t)
	dist = t.TempDir()
	runIn(t, dist, []string{"DIST=" + dist, "VERSION=" + version}, filepath.Join(testenv.Root(t), "scripts", "dist"), runtime.GOOS+"/"+runtime.GOARCH)
	wheels, _ := filepath.Glob(filepath.Join(dist, "ptxlink-"+version[1:]+"-py3-none-*.whl"))
	if len(wheels) != 1 {
		t.Fatalf("the wheels are %q", wheels)
	}
	return dist, wheels[0]
}

func TestReleaseArchive(t *testing.T) {
	dist, wheel := release(t)
	name := fmt.Sprintf("ptxlink-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	sum := ""
	for _, file := range []string{filepath.Base(wheel), name + ".tar.gz"} {
		sum += fmt.Sprintf("%x  %s\n", sha256.Sum256(testenv.ReadFile(t, dist, file)), file)
	}
	if got := string(testenv.ReadFile(t, dist, "SHA256SUMS")); got != sum {
		t.Errorf("SHA256SUMS holds %q, want %q", got, sum)
	}
	runIn(t, dist, nil, "tar", "xzf", name+".tar.gz")
	for file, want := range map[string]string{
		"LICENSE": "MIT", "THIRD-PARTY-LICENSES": "spf13/cobra", "completions/ptxlink.bash": "ptxlink", "completions/_ptxlink": "#compdef",
	} {
		if !bytes.Contains(testenv.ReadFile(t, dist, name, file), []byte(want)) {
			t.Errorf("%s does not mention %s", file, want)
		}
	}
	checkInstalled(t, filepath.Join(dist, name))
}

// publish commits the working tree to a new repository, and returns an environment
// in which Go fetches the module from there, and all else from the module cache.
func publish(t *testing.T) []string {
	t.Helper()
	git, repository := testenv.Program(t, "git"), t.TempDir()
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ALLOW_PROTOCOL=file"}
	runIn(t, repository, env, git, "init", "-q")
	for _, args := range [][]string{
		{"--work-tree", testenv.Root(t), "add", "-A"},
		{"-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Release"},
		{"tag", version},
	} {
		runIn(t, repository, env, git, args...)
	}
	// A build fetches only the modules that it compiles, and go install reads the go.mod of others too.
	testenv.Run(t, "go", "mod", "download")
	downloads := filepath.Join(strings.TrimSpace(testenv.Run(t, "go", "env", "GOMODCACHE")), "cache", "download")
	return append(env,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPROXY=file://"+downloads, "GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local",
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
	)
}

// lineOf returns the command that starts so on a page of the manual.
func lineOf(t *testing.T, page, start string) string {
	t.Helper()
	_, rest, found := strings.Cut(string(testenv.ReadFile(t, testenv.Root(t), page)), start)
	if !found {
		t.Fatalf("%s has no %s", page, start)
	}
	line, _, _ := strings.Cut(rest, "\n")
	return start + line
}

func TestGoModule(t *testing.T) {
	env := publish(t)
	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		line := lineOf(t, "README.md", "go install ")
		if inTutorial := lineOf(t, "docs/tutorial.md", "go install "); inTutorial != line {
			t.Errorf("the tutorial has %s, and the README %s", inTutorial, line)
		}
		runIn(t, bin, append(env, "GOBIN="+bin), "sh", "-c", line)
		checkInstalled(t, bin)
	})
	t.Run("library", func(t *testing.T) {
		dir, source := t.TempDir(), testenv.ReadFile(t, "testdata", "main.go")
		if lines := bytes.Count(source, []byte("\n")); lines >= 20 {
			t.Errorf("the program has %d lines", lines)
		}
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "main.go"), source, 0o666))
		rlib := testenv.CompileRust(t, testenv.Crate{Type: "rlib", Source: `#![no_std]
			#![feature(abi_ptx)]
			#[unsafe(no_mangle)]
			pub unsafe extern "ptx-kernel" fn answer(p: *mut u32) { unsafe { *p = 42 } }`})
		runIn(t, dir, env, "go", "mod", "init", "example.com/user")
		runIn(t, dir, env, "sh", "-c", lineOf(t, "docs/how-to/go.md", "go get "))
		runIn(t, dir, env, "go", "run", ".", rlib.Path, "answer.ptx")
		checkKernel(t, filepath.Join(dir, "answer.ptx"), "answer")
	})
}
