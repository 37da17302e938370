// Package cg tests cooperative groups, and Rust mixed with CUDA C++, from
// source to GPU.
package cg

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/wrappers"
)

func TestMain(m *testing.M) {
	// Warm from run to run, and apart from the user's own.
	if err := os.Setenv("PTXLINK_CACHE_DIR", toolchain.Cache("wrappers")); err != nil {
		panic(err)
	}
	m.Run()
}

// source returns a file of testdata.
func source(tb testing.TB, name string) string {
	tb.Helper()
	return string(testenv.ReadFile(tb, "testdata", name))
}

// compileRust compiles a crate that may say "mod cg;" for the bindings.
func compileRust(tb testing.TB, c testenv.Crate) *testenv.Build {
	tb.Helper()
	c.Files = map[string]string{"cg.rs": string(wrappers.Rust())}
	return testenv.CompileRust(tb, c)
}

// kernel returns a crate with one kernel, k(out: *mut u32), that runs body.
func kernel(body string) string {
	return `#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
#![allow(unused)]
mod cg;
use cg::*;
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[unsafe(no_mangle)] pub unsafe extern "ptx-kernel" fn k(out: *mut u32) { unsafe { ` + body + ` } }
`
}

// compileCUDA runs nvcc for sm_90 on a file of testdata, and returns the output's path.
func compileCUDA(tb testing.TB, name string, flags ...string) string {
	tb.Helper()
	nvcc, text := testenv.CUDATool(tb, "nvcc"), source(tb, name)
	dir, err := toolchain.Cached(name, fmt.Sprint(testenv.Run(tb, nvcc, "--version"), flags, text), func(dir string) error {
		args := slices.Concat(flags, []string{"-arch=sm_90", "-o", filepath.Join(dir, "out"), filepath.Join("testdata", name)})
		_, err := toolchain.Output(testenv.Command(tb, nvcc, args...))
		return err
	})
	testenv.Check(tb, err)
	return filepath.Join(dir, "out")
}

// linker returns the command that rustc would run to write out.
func linker(tb testing.TB, b *testenv.Build, out string, more ...string) *exec.Cmd {
	tb.Helper()
	testenv.CUDA(tb)
	return b.Command(tb.Context(), testenv.Ptxlink(tb), out, more...)
}

// link links b to out, and returns the result.
func link(tb testing.TB, b *testenv.Build, out string, more ...string) []byte {
	tb.Helper()
	testenv.Output(tb, linker(tb, b, out, more...))
	return testenv.ReadFile(tb, out)
}

// wantFailure runs a link that must exit 1 and say each of want.
func wantFailure(t *testing.T, cmd *exec.Cmd, want ...string) {
	t.Helper()
	message, _ := cmd.CombinedOutput() // the exit code is checked below
	for _, part := range want {
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(message), part) {
			t.Fatalf("want exit 1 and %q; got %v:\n%s", part, cmd.ProcessState, message)
		}
	}
}

func writeFile(tb testing.TB, path string, data []byte) {
	tb.Helper()
	testenv.Check(tb, os.WriteFile(path, data, 0o666))
}

// hopper returns the GPU, which must be able to run the sm_90 cubins of these tests.
func hopper(tb testing.TB) *driver.Context {
	tb.Helper()
	gpu := testenv.GPU(tb)
	if gpu.Device.Major != 9 {
		tb.Skipf("needs an sm_90 GPU, not %s", gpu.Device.Arch())
	}
	return gpu
}

func loadKernel(tb testing.TB, gpu *driver.Context, path, name string) *driver.Kernel {
	tb.Helper()
	module, err := gpu.Load(testenv.ReadFile(tb, path))
	testenv.Check(tb, err)
	k, err := module.Kernel(name)
	testenv.Check(tb, err)
	return k
}

func upload[T driver.Number](tb testing.TB, gpu *driver.Context, values []T) *driver.Buffer {
	tb.Helper()
	buffer, err := driver.Upload(gpu, values)
	testenv.Check(tb, err)
	return buffer
}

func download[T driver.Number](tb testing.TB, buffer *driver.Buffer) []T {
	tb.Helper()
	values, err := driver.Download[T](buffer)
	testenv.Check(tb, err)
	return values
}
