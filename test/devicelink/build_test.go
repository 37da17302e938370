// Package devicelink tests the device link from end to end: it compiles CUDA
// files separately, links them with ptxlink and a plain C compiler, and runs the
// programs where there is a GPU.
package devicelink

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// A project is a folder to build in.
type project struct {
	t     *testing.T
	dir   string
	flags []string // for every link
}

// eachMode runs a test for the plain device link, and for --whole-program.
func eachMode(t *testing.T, test func(*testing.T, project)) {
	for name, flags := range map[string][]string{"plain": nil, "whole-program": {"--whole-program"}} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.flags = flags
			test(t, p)
		})
	}
}

func newProject(t *testing.T) project {
	if runtime.GOOS != "linux" {
		t.Skip("the device link is for Linux")
	}
	return project{t: t, dir: t.TempDir()}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) command(program string, args ...string) *exec.Cmd {
	cmd := testenv.Command(p.t, program, args...)
	cmd.Dir = p.dir
	return cmd
}

func (p project) run(program string, args ...string) string {
	p.t.Helper()
	return testenv.Output(p.t, p.command(program, args...))
}

// source returns testdata/NAME.cu, after the header that programs share.
func (p project) source(name string) string {
	source := string(testenv.ReadFile(p.t, "testdata", name+".cu"))
	if strings.Contains(source, "check(") {
		source = string(testenv.ReadFile(p.t, "testdata", "check.cuh")) + source
	}
	return source
}

// compile returns nvcc's output for source.
func (p project) compile(output, source string, flags ...string) string {
	path, err := cudacc.Nvcc(output, source, append(flags, "-Xcompiler=-fPIC")...)
	testenv.Check(p.t, err)
	return path
}

// nvcc compiles testdata/NAME.cu to an object, by default for sm_90.
func (p project) nvcc(name string, flags ...string) string {
	if len(flags) == 0 {
		flags = []string{"-arch=sm_90"}
	}
	return p.compile(name+".o", p.source(name), append(flags, "-dc")...)
}

func (p project) clang(name string, flags ...string) string {
	return p.clangSource(name, p.source(name), flags...)
}

func (p project) clangSource(name, source string, flags ...string) string {
	path, err := cudacc.Clang(name+".o", source, append(flags, "-c", "-O2", "-fPIC", "-fgpu-rdc", "--offload-arch=sm_90")...)
	testenv.Check(p.t, err)
	return path
}

func (p project) archive(name string, members ...string) string {
	p.run(testenv.Program(p.t, "ar"), append([]string{"rcs", name}, members...)...)
	return name
}

func (p project) ptxlink(args ...string) string {
	p.t.Helper()
	return p.run(testenv.Ptxlink(p.t), slices.Concat(p.flags, args)...)
}

// staticlib device-links inputs into name, and returns what the host linker needs.
func (p project) staticlib(name string, inputs ...string) []string {
	p.t.Helper()
	return append([]string{name}, strings.Fields(p.ptxlink(append(inputs, "--emit", "staticlib", "-o", name, "--print-link-flags")...))...)
}

// cc links with the C compiler, which knows nothing of CUDA or C++.
func (p project) cc(output string, args ...string) {
	p.t.Helper()
	p.run(testenv.Program(p.t, "cc"), append(args, "-s", "-o", output)...)
}

func (p project) symbols(file string) []string {
	symbols, err := cudacc.Symbols(p.path(file))
	testenv.Check(p.t, err)
	return symbols
}

// checkProgram has build make a program called "program", checks that it holds
// linked kernels, and runs it if there is a GPU.
func checkProgram(t *testing.T, want string, build func(project)) {
	eachMode(t, func(_ *testing.T, p project) { p.checkProgram(want, build) })
}

func (p project) checkProgram(want string, build func(project)) {
	t := p.t
	dir := testenv.Stored(t, "build", func(dir string) {
		p.dir = dir
		build(p)
		files, err := filepath.Glob(p.path("*program*"))
		testenv.Check(t, err)
		if linked := strings.Join(p.symbols(filepath.Base(files[0])), "\n"); !strings.Contains(linked, "STO_ENTRY") || strings.Contains(linked, " U _Z") {
			t.Errorf("%s has no kernel, or one that is not linked:\n%s", files[0], linked)
		}
	})
	t.Run("run", func(t *testing.T) {
		testenv.GPU(t)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		got, err := exec.CommandContext(ctx, filepath.Join(dir, "program")).CombinedOutput()
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("it printed %q (%v), want %q", got, err, want)
		}
	})
}
