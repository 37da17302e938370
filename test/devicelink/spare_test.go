package devicelink

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// The kernel's only call is to the other file.
const (
	callerSource = `extern __device__ int twice(int);
__device__ int value = 21;
__global__ void k() { value = twice(value); }
int main() {
	int result;
	k<<<1, 1>>>();
	check(cudaMemcpyFromSymbol(&result, value, sizeof result));
	std::printf("%d\n", result);
}`
	calleeSource = "__device__ int twice(int x) { return 2 * x; }"
)

func (p project) writeCallerAndCallee() {
	p.write("caller.cu", append(testenv.ReadFile(p.t, "testdata", "check.cuh"), callerSource...))
	p.write("callee.cu", []byte(calleeSource))
}

// checkInlinedWithNoPTX checks a program that was to have machine code alone.
func (p project) checkInlinedWithNoPTX(program string) {
	p.t.Helper()
	if code := p.run(testenv.CUDATool(p.t, "cuobjdump"), "-sass", program); !strings.Contains(code, "Function : _Z") || strings.Contains(code, "CALL") {
		p.t.Errorf("%s has no kernel, or a call:\n%s", program, code)
	}
	data := testenv.ReadFile(p.t, p.path(program))
	found, err := fatbin.Find(data)
	testenv.Check(p.t, err)
	hasPTX := func(f fatbin.Fatbin) bool {
		return slices.ContainsFunc(f.Entries, func(e fatbin.Entry) bool { return e.Kind == fatbin.PTX })
	}
	if slices.ContainsFunc(found, hasPTX) || bytes.Contains(data, []byte(".ptxlink.ptx")) || bytes.Contains(data, []byte("ptxspare")) {
		p.t.Errorf("%s holds PTX", program)
	}
}

func TestGPUSparePTXFromNVCC(t *testing.T) {
	p := newProject(t)
	p.flags = []string{"--whole-program"}
	p.checkProgram("42", func(p project) {
		nvcc := p.setUp("nvcc")
		p.writeCallerAndCallee()
		archs := []string{"-gencode=arch=compute_80,code=sm_86", "-gencode=arch=compute_90,code=sm_90"}
		p.run(nvcc, append(archs, "-dc", "caller.cu", "callee.cu")...)
		p.run(nvcc, append(archs, "caller.o", "callee.o", "-o", "program")...)
		p.checkInlinedWithNoPTX("program")

		// The PTX outlasts what builds do to objects, and NVIDIA's own link still takes them.
		p.run(testenv.Program(t, "ld"), "-r", "callee.o", "caller.o", "-o", "joined.o")
		p.run(testenv.Ptxlink(t), "prune", "--arch=sm_90", "joined.o")
		p.run(nvcc, "-arch=sm_90", p.archive("libjoined.a", "joined.o"), "-o", "joined")
		p.checkInlinedWithNoPTX("joined")
		p.run(testenv.CUDATool(t, "nvcc"), append(archs, "-dlink", "caller.o", "callee.o")...)
	})
}

// clangOnPath returns how to run clang, under a stand-in, with a line of arguments.
func (p project) clangOnPath() func(args ...string) {
	clang, flags, err := cudacc.ClangCommand()
	testenv.Check(p.t, err)
	dir, path := p.t.TempDir(), filepath.Dir(clang)+":/usr/bin:/bin"
	p.run("env", slices.Concat([]string{"PATH=" + path, testenv.Ptxlink(p.t), "setup", dir, "--"}, p.flags)...)
	return func(args ...string) {
		p.t.Helper()
		p.run("env", slices.Concat([]string{"PATH=" + dir + ":" + path, filepath.Base(clang)}, flags, args)...)
	}
}

func (p project) cudaRuntime() string {
	_, flags, err := cudacc.ClangCommand()
	testenv.Check(p.t, err)
	return filepath.Join(strings.TrimPrefix(flags[0], "--cuda-path="), "lib64", "libcudart_static.a")
}

func TestGPUClangsOffloadLink(t *testing.T) {
	t.Run("spare PTX", func(t *testing.T) {
		p := newProject(t)
		p.flags = []string{"--whole-program"}
		p.checkProgram("42", func(p project) {
			clang := p.clangOnPath()
			p.writeCallerAndCallee()
			clang("-O2", "-fgpu-rdc", newDriver, "--offload-arch=sm_90", "-c", "caller.cu", "callee.cu")
			clang("--offload-link", "caller.o", p.archive("libcallee.a", "callee.o"), p.cudaRuntime(), "-s", "-o", "program")
			p.checkInlinedWithNoPTX("program")

			p.cc("direct", p.staticlib("libout.a", "caller.o", "callee.o")...)
			p.checkInlinedWithNoPTX("direct")
		})
	})
	t.Run("Rust", func(t *testing.T) {
		newProject(t).checkProgram("21", func(p project) {
			crate := testenv.CompileRust(t, testenv.Crate{Name: "gcd", Source: string(testenv.ReadFile(t, "testdata", "gcd.rs")), Type: "rlib", Opt: "0"})
			rust := testenv.Rust(t)
			p.clangOnPath()("--offload-link", p.clang("gcd", newDriver), crate.Path, rust.Rlib("core"), rust.Rlib("compiler_builtins"), p.cudaRuntime(), "-s", "-o", "program")
		})
	})
}

func TestCMakeKeepsSparePTX(t *testing.T) {
	for name, flags := range map[string]func(project) []string{
		"nvcc":  func(project) []string { return []string{"-GNinja", "-DCMAKE_CUDA_COMPILER_LAUNCHER=env"} },
		"clang": func(p project) []string { return p.clangForCMake() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.copySources(filepath.Join(testenv.Root(t), "examples", "cuda-cmake"))
			p.ptxlink("setup", setupDir, "--", "--whole-program")
			p.checkInlinedWithNoPTX(p.cmake(testenv.Builder(t, "cmake"), "primes", append(flags(p), "-DCMAKE_CUDA_ARCHITECTURES=90-real", "-DCMAKE_BUILD_TYPE=Release")...))
		})
	}
}
