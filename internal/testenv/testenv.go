// Package testenv gives tests their tools. Where one is missing, the test skips
// and says how to get it; if the variable CI is set, the test fails instead.
// Only the lack of a GPU is always a skip.
package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

type (
	// A Crate is Rust source and how to compile it.
	Crate = toolchain.Crate
	// A Build is a compiled crate, with rustc's linker command line.
	Build = toolchain.Build
)

// Check ends the test if err is not nil: by skipping, if a tool is missing
// outside CI, and otherwise by failing.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, toolchain.ErrMissing) && os.Getenv("CI") == "" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// Slow skips the test under -short, and so in make check. Call it in a test that
// takes over a second of processor time and is seldom the only one to fail.
func Slow(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("slow; make test runs it")
	}
}

func found(tb testing.TB, find func(string) (string, error), name string) string {
	tb.Helper()
	path, err := find(name)
	Check(tb, err)
	return path
}

func foundOnly[T any](tb testing.TB, find func() (T, error)) T {
	tb.Helper()
	value, err := find()
	Check(tb, err)
	return value
}

// Root returns the repository's root.
func Root(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.Root) }

// Ptxlink builds the ptxlink command, once, and returns its path.
func Ptxlink(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.Ptxlink) }

// Rust returns a Rust toolchain with the nvptx standard library.
func Rust(tb testing.TB) *toolchain.Rust { tb.Helper(); return foundOnly(tb, toolchain.FindRust) }

// Incumbent returns the path of llvm-bitcode-linker.
func Incumbent(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.Incumbent) }

// CUDA returns the root of the CUDA toolkit.
func CUDA(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.CUDA) }

// CUDATool returns the path of nvcc, ptxas, nvlink, cuobjdump or the like.
func CUDATool(tb testing.TB, name string) string {
	tb.Helper()
	return found(tb, toolchain.CUDATool, name)
}

// LLVM returns the path of llvm-as, llc, clang++ or the like: rustc's own if it
// ships that tool, and otherwise the system's, of the same release.
func LLVM(tb testing.TB, name string) string { tb.Helper(); return found(tb, toolchain.LLVM, name) }

// LibLLVM returns the path of a release's library, for --llvm: rustc's own if it
// is of that release.
func LibLLVM(tb testing.TB, major int) string {
	tb.Helper()
	path, err := toolchain.LibLLVM(major)
	Check(tb, err)
	return path
}

// NextClang returns the path of the clang of toolchain.NextLLVM.
func NextClang(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.NextClang) }

// Zig returns the path of zig.
func Zig(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.Zig) }

// LDC returns the path of ldc2.
func LDC(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.LDC) }

// Libclc returns the path of OpenCL's built-in functions, as bitcode.
func Libclc(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.Libclc) }

// Python returns the one that has hatchling, NumPy and pytest.
func Python(tb testing.TB) string { tb.Helper(); return foundOnly(tb, toolchain.Python) }

// Program returns the path of a general tool, such as cmake, cc or g++.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	return found(tb, toolchain.Program, name)
}

// Builder returns the path of bazel, meson, ninja or a recent cmake.
func Builder(tb testing.TB, name string) string {
	tb.Helper()
	return found(tb, toolchain.Builder, name)
}

// Bazel returns the folder that Bazel "7", "8" or "9" is installed in.
func Bazel(tb testing.TB, release string) string {
	tb.Helper()
	return found(tb, toolchain.Bazel, release)
}

// BuildBox returns the path of a program of that remote executor's.
func BuildBox(tb testing.TB, name string) string {
	tb.Helper()
	return found(tb, toolchain.BuildBox, name)
}

// OtherCUDA returns the root of CUDA "12.4", "13.2" or "newest".
func OtherCUDA(tb testing.TB, release string) string {
	tb.Helper()
	return found(tb, toolchain.OtherCUDA, release)
}

// OldRustRlibs lists the standard library's rlibs of Rust "1.19" or "1.29".
func OldRustRlibs(tb testing.TB, version string) []string {
	tb.Helper()
	rlibs, err := toolchain.OldRustRlibs(version)
	Check(tb, err)
	return rlibs
}

// In tests, every link verifies its PTX after each pass, and may not fall back on assembling a program whole.
func init() {
	if testing.Testing() {
		_ = os.Setenv("PTXLINK_SELF_CHECK", "1") // only a malformed name fails
	}
}

// Environ returns an environment with Rust and the CUDA toolkit on its PATH.
func Environ() []string { return toolchain.Environ() }

// Setenv gives the test's own process that environment, for tests that call the
// library and not the command. Such a test cannot be parallel.
func Setenv(tb testing.TB) {
	tb.Helper()
	for _, entry := range Environ()[len(os.Environ()):] {
		name, value, _ := strings.Cut(entry, "=")
		tb.Setenv(name, value)
	}
}

// CompileRust compiles a crate, or finds it in the cache.
func CompileRust(tb testing.TB, c Crate) *Build {
	tb.Helper()
	b, err := Rust(tb).Compile(c)
	Check(tb, err)
	return b
}

// IncumbentPTX has llvm-bitcode-linker link b, less its debug info, and returns
// the output's path in the cache.
func IncumbentPTX(tb testing.TB, b *Build) string {
	tb.Helper()
	b, incumbent := b.WithoutDebugInfo(), Incumbent(tb)
	dir, err := toolchain.Cached("incumbent", strings.Join(b.Args, "\n"), func(dir string) error {
		_, err := toolchain.Output(b.Command(tb.Context(), incumbent, filepath.Join(dir, "out.ptx")))
		return err
	})
	Check(tb, err)
	return filepath.Join(dir, "out.ptx")
}

// Command returns a command that runs in Environ and ends with the test.
func Command(tb testing.TB, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Env = Environ()
	return cmd
}

// Output runs cmd, which must succeed, and returns its standard output.
func Output(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	out, err := toolchain.Output(cmd)
	Check(tb, err)
	return out
}

// Run runs a program, which must succeed, and returns its standard output.
func Run(tb testing.TB, program string, args ...string) string {
	tb.Helper()
	return Output(tb, Command(tb, program, args...))
}

// ReadFile returns the contents of the file at the joined path.
func ReadFile(tb testing.TB, elem ...string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	Check(tb, err)
	return data
}
