// Package frontends_test links what compilers other than rustc write. Each folder
// of testdata holds the same program in another language.
package frontends_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A language is a folder of testdata, and how to compile it.
type language struct {
	name      string
	sources   []string
	compile   func(t *testing.T, source, out string, flags []string)
	modes     []mode
	linkArgs  func(t *testing.T) []string // what every link needs besides
	kernels   []string                    // those that it has, if not all
	variables []string                    // those that the host uses
	bounds    []string                    // the directives that kernel reverse must have
}

// A mode is one set of a compiler's flags.
type mode struct {
	name, flags string
	debugInfo   bool
}

var clangModes = []mode{
	{"O0", "-O0", false},
	{"O0-g", "-O0 -g", true},
	{"O2", "-O2", false},
	{"O2-g", "-O2 -g", true},
	// What distributions' build flags turn on.
	{"hardened", "-O1 -fPIC -fno-omit-frame-pointer -ftrivial-auto-var-init=pattern -fstack-protector-strong", false},
}

var hostVariables = []string{"scale", "total"}

var languages = []language{
	{
		name: "zig", sources: []string{"kernels.zig", "library.zig"}, compile: zig, variables: hostVariables,
		modes: []mode{
			// Zig writes the bitcode itself, and it is not optimised.
			{"Debug", "-O Debug -fno-strip -femit-llvm-bc", true},
			{"ReleaseSafe", "-O ReleaseSafe -fno-strip -femit-llvm-bc", true},
			{"ReleaseFast", "-O ReleaseFast -femit-llvm-bc", false},
			{"ReleaseSmall", "-O ReleaseSmall -femit-llvm-bc", false},
			// The text comes from LLVM, which has merged identical kernels.
			{"ReleaseSafe-text", "-O ReleaseSafe -fno-strip -femit-llvm-ir", true},
			{"ReleaseSmall-text", "-O ReleaseSmall -femit-llvm-ir", false},
		},
	},
	{
		name: "d", sources: []string{"kernels.d", "library.d"}, compile: ldc, variables: hostVariables,
		bounds: []string{".maxntid 64"},
		modes:  []mode{{"O0", "-O0", false}, {"O0-g", "-O0 -g", true}, {"O2-g", "-O2 -g", true}, {"release", "-O3 -release", false}},
	},
	{
		name: "dcompute", sources: []string{"kernels.d"}, compile: dcompute,
		linkArgs: func(*testing.T) []string { return []string{"--arch", "sm_80"} }, // the bitcode does not say
		kernels:  []string{"odd", "odd_again", "maths", "by_value"},
		modes:    []mode{{"O0", "-O0", false}, {"O2", "-O2", false}},
	},
	{
		name: "c", sources: []string{"kernels.c", "library.c"}, modes: clangModes, variables: hostVariables,
		compile: clang("--target=nvptx64-nvidia-cuda -march=sm_80 -ffreestanding"),
	},
	{
		name: "opencl", sources: []string{"kernels.cl", "library.cl"}, modes: clangModes, variables: hostVariables,
		compile:  clang("--target=nvptx64-nvidia-nvcl -march=sm_80 -cl-std=CL2.0"),
		linkArgs: func(t *testing.T) []string { return []string{testenv.Libclc(t)} },
		bounds:   []string{".reqntid 64"},
	},
	{
		name: "cuda", sources: []string{"kernels.cu", "library.cu"}, modes: clangModes, variables: hostVariables,
		compile: clang("--cuda-device-only --cuda-gpu-arch=sm_80 -fgpu-rdc -nocudainc -nocudalib"),
		bounds:  []string{".maxntid 64", ".minnctapersm 2"},
	},
}

// The last of the flags says what to write to out.
func zig(t *testing.T, source, out string, flags []string) {
	flags[len(flags)-1] += "=" + out
	args := []string{"build-obj", source, "-target", "nvptx64-cuda", "-mcpu", "sm_80", "-fno-emit-bin"}
	cache := []string{"--cache-dir", t.TempDir(), "--global-cache-dir", toolchain.Cache("builds", "zig")}
	testenv.Run(t, testenv.Zig(t), slices.Concat(args, cache, flags)...)
}

func ldc(t *testing.T, source, out string, flags []string) {
	args := []string{"-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_80", "-betterC", "-c", "-output-bc", "-I" + filepath.Dir(source), source, "-of=" + out}
	testenv.Run(t, testenv.LDC(t), append(args, flags...)...)
}

func dcompute(t *testing.T, source, out string, flags []string) {
	dir := t.TempDir()
	args := []string{"-mdcompute-targets=cuda-800", "-betterC", "-c", "-output-bc", "-od=" + dir, source}
	testenv.Run(t, testenv.LDC(t), append(args, flags...)...)
	// The file is bitcode, whatever its name says.
	testenv.Check(t, os.Rename(filepath.Join(dir, "kernels_cuda800_64.ptx"), out))
}

func clang(target string) func(*testing.T, string, string, []string) {
	return func(t *testing.T, source, out string, flags []string) {
		testenv.Run(t, testenv.LLVM(t, "clang"), slices.Concat(strings.Fields(target), flags, []string{"-c", "-emit-llvm", source, "-o", out})...)
	}
}

// inputs compiles the program, and returns the arguments that link it.
func (l language) inputs(t *testing.T, m mode) []string {
	t.Helper()
	var args []string
	dir := t.TempDir()
	for _, source := range l.sources {
		out := filepath.Join(dir, source+".llvm")
		l.compile(t, filepath.Join("testdata", l.name, source), out, strings.Fields(m.flags))
		args = append(args, out)
	}
	if l.linkArgs != nil {
		args = append(args, l.linkArgs(t)...)
	}
	return args
}

func (l language) has(kernel string) bool {
	return l.kernels == nil || slices.Contains(l.kernels, kernel)
}
