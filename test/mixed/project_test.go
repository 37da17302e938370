//go:build linux

// Package mixed_test builds programs of Rust and CUDA C++, with ptxlink crate and with the CMake function.
package mixed_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A project is a folder to build in.
type project struct {
	t   *testing.T
	dir string
}

// unpack writes a project from testdata, in a folder with a space in its name.
func unpack(t *testing.T, name string) project {
	p, files := project{t, filepath.Join(t.TempDir(), "my project")}, map[string]string{}
	for _, file := range txtar.Parse(testenv.ReadFile(t, "testdata", name+".txtar")).Files {
		files[file.Name] = string(file.Data)
	}
	testenv.Check(t, toolchain.WriteFiles(p.dir, files))
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) read(name string) string { return string(testenv.ReadFile(p.t, p.path(name))) }

func (p project) edit(name, old, replacement string) {
	p.t.Helper()
	contains(p.t, p.read(name), old)
	testenv.Check(p.t, os.WriteFile(p.path(name), []byte(strings.Replace(p.read(name), old, replacement, 1)), 0o644))
}

// command runs with stable Rust, and with ptxlink and Ninja on the PATH.
func (p project) command(program string, args ...string) *exec.Cmd {
	cmd := testenv.Command(p.t, program, args...)
	cmd.Dir, cmd.Env = p.dir, testenv.StableCargo(p.t, p.dir).Env
	path := ""
	for _, variable := range cmd.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			path = value
		}
	}
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testenv.Ptxlink(p.t))+":"+path+":"+toolchain.Cache("builders", "bin"))
	return cmd
}

// run returns all that a program printed, which must succeed.
func (p project) run(program string, args ...string) string {
	p.t.Helper()
	said, err := p.command(program, args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s %s: %v\n%s", program, args, err, said)
	}
	return string(said)
}

// fails returns all that a program printed, which must fail.
func (p project) fails(program string, args ...string) string {
	p.t.Helper()
	said, err := p.command(program, args...).CombinedOutput()
	if err == nil {
		p.t.Errorf("%s %s succeeded:\n%s", program, args, said)
	}
	return string(said)
}

func (p project) ptxlink(args ...string) string {
	p.t.Helper()
	return p.run(testenv.Ptxlink(p.t), args...)
}

func (p project) nvcc(args ...string) string {
	p.t.Helper()
	return p.run(testenv.CUDATool(p.t, "nvcc"), append(args, "-arch=sm_90")...)
}

// program device-links some objects, and links the host's side.
func (p project) program(output string, objects ...string) string {
	p.t.Helper()
	flags := testenv.Output(p.t, p.command(testenv.Ptxlink(p.t), append(objects, "-o", "libgpu.a", "--print-link-flags")...))
	return p.run(testenv.Program(p.t, "g++"), append([]string{"-o", output, "libgpu.a"}, strings.Fields(flags)...)...)
}

// configure sets up ptxlink, and has CMake write the folder build.
func (p project) configure(linker string, flags ...string) (cmake string) {
	p.t.Helper()
	p.run(linker, "setup", "shim")
	cmake = testenv.Builder(p.t, "cmake")
	p.run(cmake, append(flags, "-Bbuild", "-DCMAKE_CUDA_ARCHITECTURES=90", "-DCMAKE_PROJECT_INCLUDE="+p.path("shim/ptxlink.cmake"))...)
	return cmake
}

// dump returns what cuobjdump prints of a file.
func (p project) dump(flag, name string) string {
	p.t.Helper()
	return p.run(testenv.CUDATool(p.t, "cuobjdump"), flag, name)
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.4000s", want, text)
		}
	}
}

func lacks(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q is in:\n%.4000s", unwanted, text)
	}
}

// runOnGPU runs the file called program in a folder.
func runOnGPU(t *testing.T, dir, want string) {
	t.Run("run", func(t *testing.T) {
		testenv.GPU(t)
		if got, err := exec.CommandContext(t.Context(), filepath.Join(dir, "program")).Output(); err != nil || string(got) != want {
			t.Errorf("it printed (%v):\n%s\nwant:\n%s", err, got, want)
		}
	})
}
