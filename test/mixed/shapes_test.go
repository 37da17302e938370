//go:build linux

package mixed_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// withShapes returns a project that has the object and the header of testdata/shapes, and the folder of that.
func withShapes(t *testing.T, profile string) (p project, sources string) {
	p, sources = project{t, t.TempDir()}, filepath.Join(testenv.Root(t), "test", "mixed", "testdata", "shapes")
	p.ptxlink("crate", sources, "--arch=sm_90", "--profile", profile, "-o", "shapes.o", "--header", "shapes.rs.h", "--work", toolchain.Cache("mixed-shapes"))
	return p, sources
}

func TestStubsCheckEachLaunch(t *testing.T) {
	t.Parallel()
	p, sources := withShapes(t, "release")
	lacks(t, p.read("shapes.rs.h"), "same_halves")
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	args := []string{
		"-Wall", "-Wextra", "-Werror", "-std=c++14", "-I.", filepath.Join(sources, "runtime.cpp"), "shapes.o", "-o", "program",
		"-Dregister_module=" + regexp.MustCompile(`__cudaRegisterLinkedBinary\w+`).FindString(p.read("shapes.o")),
	}
	for _, dir := range toolkit.IncludeDirs() {
		args = append(args, "-isystem", dir)
	}
	for _, stream := range []string{"-U", "-D"} {
		p.run(testenv.Program(t, "g++"), append(args, stream+"PER_THREAD")...)
		if got, want := p.run(p.path("program")), string(testenv.ReadFile(t, sources, "launches.txt")); got != want {
			t.Errorf("with %s, it printed:\n%s\nwant:\n%s", stream, got, want)
		}
	}
}

func TestGPULaunchesEachShape(t *testing.T) {
	for name, c := range map[string]struct {
		profile string
		build   func(p project, source string)
	}{
		"nvcc": {"release", func(p project, source string) {
			p.ptxlink("setup", "shim")
			p.run("shim/nvcc", "-arch=sm_90", "-rdc=true", "-Werror=all-warnings", "-I.", source, "shapes.o", "-o", "program")
		}},
		"debug": {"dev", func(p project, source string) {
			p.nvcc("-dc", "-G", "--default-stream=per-thread", "-I.", source, "-o", "main.o")
			p.program("program", "main.o", "shapes.o")
		}},
		"clang": {"release", func(p project, source string) {
			clang, flags, err := cudacc.ClangCommand()
			testenv.Check(p.t, err)
			cccl := filepath.Join(flags[0][len("--cuda-path="):], "include", "cccl")
			p.run(clang, append(flags, "-isystem", cccl, "-std=c++17", "-O2", "-Wall", "-Werror", "-fPIC", "-fgpu-rdc", "--no-offload-new-driver", "--offload-arch=sm_90", "-I.", "-c", source, "-o", "main.o")...)
			p.program("program", "main.o", "shapes.o")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Stored(t, "build", func(dir string) {
				p, sources := withShapes(t, c.profile)
				c.build(p, filepath.Join(sources, "main.cu"))
				// saxpy calls C++ that uses the grid too, but does not synchronise it.
				flags := p.run(testenv.Program(t, "nm"), "--defined-only", "program")
				contains(t, flags, "_cooperative_everyone_through_cpp\n")
				lacks(t, flags, "_cooperative_saxpy")
				// Each level holds an array of 128 bytes.
				for kernel, levels := range map[string]int{"shallow": 32, "deep": 200} {
					found := regexp.MustCompile(`Function ` + kernel + `:\s+REG:\d+ STACK:(\d+)`).FindStringSubmatch(p.dump("-res-usage", "program"))
					if bytes, _ := strconv.Atoi(append(found, "", "")[1]); bytes < levels*128 {
						t.Errorf("%s has %d bytes of stack", kernel, bytes)
					}
				}
				testenv.Check(t, os.WriteFile(filepath.Join(dir, "program"), []byte(p.read("program")), 0o755))
			})
			runOnGPU(t, dir, string(testenv.ReadFile(t, "testdata", "shapes", "printed.txt")))
		})
	}
}

func TestGPUExample(t *testing.T) {
	for name, build := range map[string]func(p project) (program string){
		"make": func(p project) string {
			p.run(testenv.Program(p.t, "make"))
			lacks(p.t, p.run(testenv.Program(p.t, "make")), "nvcc")
			return "orbits"
		},
		"cmake": func(p project) string {
			p.run(p.configure(testenv.Ptxlink(p.t), "-GNinja", "-DCMAKE_BUILD_TYPE=Release"), "--build", "build")
			return "build/orbits"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Stored(t, "build", func(dir string) {
				p, example := project{t, t.TempDir()}, filepath.Join(testenv.Root(t), "examples", "mixed")
				files := map[string]string{}
				for _, name := range []string{"CMakeLists.txt", "Makefile", "main.cu", "physics/Cargo.toml", "physics/src/lib.rs"} {
					files[name] = string(testenv.ReadFile(t, example, name))
				}
				testenv.Check(t, toolchain.WriteFiles(p.dir, files))
				p.edit("physics/Cargo.toml", "../../..", testenv.Root(t))
				program := build(p)
				code := p.dump("-sass", program)
				contains(t, code, "Function : advance", "FFMA")
				// Each language's function is inlined into the other's kernel.
				lacks(t, code, "CALL.ABS")
				testenv.Check(t, os.WriteFile(filepath.Join(dir, "program"), []byte(p.read(program)), 0o755))
			})
			runOnGPU(t, dir, "after half an orbit, x is -1.00 and the angular momentum 1.00\n")
		})
	}
}
