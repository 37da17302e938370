package devicelink

import (
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

const (
	oldDriver = "--no-offload-new-driver"
	newDriver = "--offload-new-driver"
	onlyLTO   = "-gencode=arch=compute_90,code=lto_90"
	gcdSource = `extern "C" __device__ unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }`
)

func TestGPUSharedFunctionsAndVariables(t *testing.T) {
	for name, inputs := range map[string]func(p project) []string{
		"nvcc": func(p project) []string { return []string{p.nvcc("roots"), p.nvcc("math")} },
		"archives in the wrong order": func(p project) []string {
			return []string{p.archive("libmath.a", p.nvcc("math")), p.archive("libroots.a", p.nvcc("roots"))}
		},
		"clang's old driver": func(p project) []string { return []string{p.clang("roots", oldDriver), p.clang("math", oldDriver)} },
		"clang's new driver": func(p project) []string { return []string{p.clang("roots", newDriver), p.clang("math", newDriver)} },
		"clang's LTO": func(p project) []string {
			return []string{p.clang("roots", newDriver, "-foffload-lto"), p.clang("math", newDriver, "-foffload-lto")}
		},
		"clang and nvcc": func(p project) []string { return []string{p.clang("roots", newDriver), p.nvcc("math")} },
		"nvcc's LTO": func(p project) []string {
			return []string{p.nvcc("roots", "-arch=sm_90", "-dlto"), p.nvcc("math", onlyLTO)}
		},
		"LTO in part": func(p project) []string { return []string{p.nvcc("roots", "-arch=sm_90", "-dlto"), p.nvcc("math")} },
		"debug":       func(p project) []string { return []string{p.nvcc("roots"), p.nvcc("math", "-arch=sm_90", "-G"), "-G"} },
		"assembled from PTX": func(p project) []string {
			return []string{p.nvcc("roots"), p.nvcc("math", "-arch=sm_80"), "-arch=sm_90"}
		},
		"linked again by the driver": func(p project) []string {
			return []string{p.nvcc("roots", "-arch=sm_80"), p.nvcc("math", "-arch=sm_80")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, "28 103", func(p project) { p.cc("program", p.staticlib("libout.a", inputs(p)...)...) })
		})
	}
}

func TestGPUCallsIntoOtherCode(t *testing.T) {
	for name, library := range map[string]func(p project) []string{
		"Rust": func(p project) []string {
			source := string(testenv.ReadFile(p.t, "testdata", "gcd.rs"))
			crate := testenv.CompileRust(p.t, testenv.Crate{Name: "gcd", Source: source, Type: "rlib", Opt: "0"})
			return []string{crate.Path, testenv.Rust(p.t).Rlib("core"), testenv.Rust(p.t).Rlib("compiler_builtins")}
		},
		"archive of cubins": func(p project) []string {
			return []string{p.archive("libgcd.a",
				p.compile("gcd80.cubin", gcdSource, "-cubin", "-rdc=true", "-arch=sm_80"),
				p.compile("gcd90.cubin", gcdSource, "-cubin", "-rdc=true", "-arch=sm_90"))}
		},
		"archive of PTX": func(p project) []string {
			return []string{p.archive("libgcd.a", p.compile("gcd.ptx", gcdSource, "-ptx", "-rdc=true", "-arch=sm_80"))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, "21", func(p project) { p.cc("program", p.staticlib("libout.a", append(library(p), p.nvcc("gcd"))...)...) })
		})
	}
}

// LLVM declares another file's kernel as a plain function, which nvlink refuses.
func TestGPUClangLaunchesAnotherFilesKernel(t *testing.T) {
	const launcher = `extern __device__ int value;
		__global__ void set(int);
		int main() {
			int result;
			set<<<1, 1>>>(5);
			check(cudaMemcpyFromSymbol(&result, value, sizeof result));
			std::printf("%d\n", result);
		}`
	checkProgram(t, "5", func(p project) {
		objects := []string{
			p.clangSource("launcher", string(testenv.ReadFile(t, "testdata", "check.cuh"))+launcher, oldDriver),
			p.clangSource("set", "__device__ int value; __global__ void set(int n) { value = n; }", oldDriver),
		}
		p.cc("program", p.staticlib("libout.a", objects...)...)
	})
}

func TestGPUDynamicParallelism(t *testing.T) {
	for name, arch := range map[string]string{"cubins": "-arch=sm_90", "LTO": onlyLTO} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, "10", func(p project) {
				p.cc("program", p.staticlib("libout.a", p.nvcc("nested", arch), p.nvcc("math", arch))...)
			})
		})
	}
}

// The host finds these by name, so none may be renamed or dropped.
func TestGPUPrivateAndUnusedNames(t *testing.T) {
	for _, arch := range []string{"sm_90", "compute_80"} {
		t.Run(arch, func(t *testing.T) {
			checkProgram(t, "7 9", func(p project) {
				p.cc("program", p.staticlib("libout.a", p.nvcc("private", "-arch="+arch), "-arch=sm_90")...)
			})
		})
	}
}

// The library holds main, so the program is only the C runtime's start-up code.
func TestGPUSharedLibrary(t *testing.T) {
	checkProgram(t, "28 103", func(p project) {
		objects := []string{p.nvcc("roots"), p.nvcc("math")}
		flags := strings.Fields(p.ptxlink(append(objects, "-dlink", "-o", "link.o", "--print-link-flags")...))
		p.cc("libprogram.so", slices.Concat(objects, []string{"link.o", "-shared", "-Wl,-z,text,-z,defs"}, flags)...)
		p.cc("program", "-L.", "-lprogram", "-Wl,-rpath,$ORIGIN")
	})
}

func TestGPUTwoLinksInOneProgram(t *testing.T) {
	checkProgram(t, "28 103\n21", func(p project) {
		first := p.staticlib("libfirst.a", p.clang("roots", newDriver, "-Dmain=first"), p.clang("math", newDriver))
		main := p.compile("main.o", strings.Replace(p.source("gcd"), "int main() {", "int first();\nint main() { first();", 1)+gcdSource, "-dc", "-arch=sm_90")
		// libfirst.a is among the inputs, and must not be linked a second time.
		flags := strings.Fields(p.ptxlink("-dlink", main, "libfirst.a", "-o", "link.o", "--print-link-flags"))
		p.cc("program", slices.Concat([]string{main, "link.o"}, first, flags)...)
	})
}
