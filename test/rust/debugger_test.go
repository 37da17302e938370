package rust_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

func nvcc(t *testing.T, output, source string, flags ...string) string {
	path, err := cudacc.Nvcc(output, string(testenv.ReadFile(t, "testdata", source)), append(flags, "-arch=sm_90")...)
	testenv.Check(t, err)
	return path
}

// linkForDebugger writes the same program of Rust and CUDA C++ to dir: assembled in parts, and from its merged PTX.
func linkForDebugger(t *testing.T, dir string) {
	crate := testenv.CompileRust(t, testenv.Crate{Name: "debugged", Source: string(testenv.ReadFile(t, "testdata", "debugged.rs")), Opt: "0", Debug: true})
	for _, name := range []string{"parts.cubin", "merged.ptx"} {
		testenv.Output(t, crate.Command(t.Context(), testenv.Ptxlink(t), filepath.Join(dir, name), "--split=max", nvcc(t, "debugged.ptx", "debugged.cu", "-G", "-rdc=true", "-ptx")))
	}
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", "-g", filepath.Join(dir, "merged.ptx"), "-o", filepath.Join(dir, "whole.cubin"))
}

func checkMatches(t *testing.T, name, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%s: no %s in\n%.5000s", name, pattern, text)
		}
	}
}

func TestEveryPartsDWARFIsKept(t *testing.T) {
	dir := t.TempDir()
	linkForDebugger(t, dir)
	for _, name := range []string{"parts.cubin", "whole.cubin"} {
		dump := testenv.Run(t, testenv.LLVM(t, "llvm-dwarfdump"), "--name=corner", "--name=area", "--name=deeper", "--name=VISITS", filepath.Join(dir, name))
		checkMatches(t, name, dump, `"corner"\)\n(.*\n)?.*debugged\.rs"\)\n.*\(29\)\n.*"debugged::Point"`, `"area"\)\n(.*\n)?.*debugged\.rs"\)\n.*\(22\)\n.*"i32"`,
			`"deeper"\)\n.*debugged\.cu"\)\n.*\(2\)\n.*"volatile int"`)
		if found := regexp.MustCompile(`\("VISITS"\)`).FindAllString(dump, -1); len(found) != 1 {
			t.Errorf("%s describes a static %d times", name, len(found))
		}
	}
}

func TestGPUDebuggerShowsFramesAndLocals(t *testing.T) {
	dir := testenv.Stored(t, "program", func(dir string) {
		needGPUOrRecording(t)
		linkForDebugger(t, dir)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "launch"), testenv.ReadFile(t, nvcc(t, "launch", "launch.cu")), 0o755))
	})
	testenv.GPU(t)
	debugger, err := exec.LookPath("cuda-gdb")
	if err != nil {
		t.Skip("needs cuda-gdb beside the GPU")
	}
	for _, name := range []string{"parts.cubin", "whole.cubin", "merged.ptx"} {
		args := []string{"--batch"}
		for _, command := range []string{"set breakpoint pending on", "break debugged.cu:3", "run", "backtrace", "info locals", "up", "info locals", "up", "info locals"} {
			args = append(args, "-ex", command)
		}
		printed, _ := testenv.Command(t, debugger, append(args, "--args", filepath.Join(dir, "launch"), filepath.Join(dir, name))...).CombinedOutput()
		checkMatches(t, name, string(printed), `#0 .*innermost \(depth=42\) at .*debugged\.cu:3`, `#1 .*middle .* at .*debugged\.rs:24`, `#2 .*outermost.* at .*debugged\.rs:30`,
			`deeper = 142`, `area = 42`, `corner = .*across\W+6, down\W+7`)
	}
}
