//go:build linux

// Package stack_test checks that kernels get the stack that they need, with no help from the host.
package stack_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// The driver keeps the largest stack that it has given, which would hide the next kernel's want.
// So each launch has a process of its own, which this variable makes of the test's binary.
const (
	launchVariable = "PTXLINK_TEST_LAUNCH"
	limitVariable  = "PTXLINK_TEST_STACK_LIMIT"
)

func TestMain(m *testing.M) {
	if os.Getenv(launchVariable) == "" {
		m.Run()
	} else if err := launch(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
	}
}

// launch prints the first word that a kernel leaves.
func launch(image, kernel, argument string) error {
	n, _ := strconv.Atoi(argument)
	data, err := os.ReadFile(image)
	if err != nil {
		return err
	}
	devices, err := driver.Devices()
	if err != nil {
		return err
	}
	gpu, err := devices[0].Open()
	if limit, _ := strconv.Atoi(os.Getenv(limitVariable)); err == nil && limit > 0 {
		err = gpu.SetStackSize(limit)
	}
	if err != nil {
		return err
	}
	loaded, err := gpu.Load(data)
	if err != nil {
		return err
	}
	m := machine.OnGPU(gpu, loaded)
	words, err := m.Alloc(4 * (n + 1))
	if err != nil {
		return err
	}
	if err := m.Run(kernel, driver.Launch{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 1}}, words.Addr, uint64(n)); err != nil {
		return err
	}
	got, err := machine.Download[uint32](words)
	if err == nil {
		fmt.Println(got[0])
	}
	return err
}

func expectRight(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	said, err := cmd.CombinedOutput()
	if err != nil || !slices.Contains(strings.Split(string(said), "\n"), "1") {
		t.Errorf("%s printed %q (%v), want 1", cmd.Args[1:], said, err)
	}
	return string(said)
}

func launchCommand(t *testing.T, image, kernel string, n int, env ...string) *exec.Cmd {
	self, err := os.Executable()
	testenv.Check(t, err)
	cmd := exec.CommandContext(t.Context(), self, image, kernel, strconv.Itoa(n))
	cmd.Env = slices.Concat(os.Environ(), env, []string{launchVariable + "=1"})
	return cmd
}

func runKernels(t *testing.T, image string, env ...string) {
	testenv.GPU(t)
	for kernel, n := range map[string]int{"floats": 22, "sort": 10000, "chain": 30, "long_chain": 198} {
		expectRight(t, launchCommand(t, image, kernel, n, env...))
	}
}

func source(t *testing.T, name string) string { return string(testenv.ReadFile(t, "testdata", name)) }

// buildCrate returns the path of the image that ptxlink-build makes after some calls of its builder.
func buildCrate(t *testing.T, calls string) string {
	dir := testenv.Stored(t, "image", func(dir string) {
		project, crates := t.TempDir(), filepath.Join(testenv.Root(t), "crates")
		testenv.Check(t, toolchain.WriteFiles(project, map[string]string{
			"Cargo.toml": fmt.Sprintf("[package]\nname = 'host'\nedition = '2024'\n[build-dependencies]\nptxlink-build = { path = '%s/ptxlink-build' }\n", crates),
			"build.rs":   `fn main() { ptxlink_build::Builder::new("kernels")` + calls + `.build(); }`,
			"src/main.rs": `static IMAGE: &[u8] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
				fn main() { std::fs::write(std::env::args().nth(1).unwrap(), IMAGE).unwrap() }`,
			"kernels/Cargo.toml": fmt.Sprintf("[package]\nname = 'kernels'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']\n[dependencies]\nptxlink-device = { path = '%s/ptxlink-device' }\n", crates),
			"kernels/src/lib.rs": source(t, "kernels.rs") + source(t, "work.rs"),
		}))
		cmd := testenv.StableCargo(t, project, "run", "--", filepath.Join(dir, "image"))
		cmd.Env = append(cmd.Env, "CARGO_TARGET_DIR="+filepath.Join(project, "target"))
		if said, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(said), "stack for") {
			t.Fatalf("cargo: %v\n%s", err, said)
		}
	})
	return filepath.Join(dir, "image")
}

func TestGPUBuildCrateDefaults(t *testing.T) {
	t.Parallel()
	image := buildCrate(t, "")
	runKernels(t, image)
	// This is what a GPU gets that the build did not know of.
	runKernels(t, image, "CUDA_FORCE_PTX_JIT=1")
}

func TestGPUPTXAlone(t *testing.T) {
	t.Parallel()
	image := buildCrate(t, ".format(ptxlink_build::Format::Ptx)")
	runKernels(t, image)
}

// crate compiles the work, with a kernel for each function and no device crate.
func crate(t *testing.T, opt string, kernels bool) []string {
	text := "#![no_std]\n" + source(t, "work.rs") + "#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n"
	if kernels {
		for _, k := range [][3]string{
			{"floats", "", "format_floats()"}, {"sort", "", "sort_words(words.add(1), _n)"},
			{"chain", "", "recurse_through_dyn(_n)"}, {"long_chain", ",recursion_depth=200", "recurse_through_dyn(_n)"},
		} {
			text += fmt.Sprintf("#[unsafe(no_mangle)] #[unsafe(link_section = \".kernel%s\")]\n"+
				"pub unsafe extern \"C\" fn %s(words: *mut u32, _n: u32) { unsafe { *words = %s } }\n", k[1], k[0], k[2])
		}
	}
	built := testenv.CompileRust(t, testenv.Crate{Name: "work", Source: text, Type: "rlib", Opt: opt})
	return []string{built.Path, testenv.Rust(t).Rlib("core"), testenv.Rust(t).Rlib("compiler_builtins")}
}

func TestGPUEachKindOfImage(t *testing.T) {
	for name, flags := range map[string]string{
		"ptx": "--emit ptx", "unoptimised-ptx": "--emit ptx -O0", "whole": "--emit cubin --split none", "units": "--emit cubin --split max",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			image := filepath.Join(testenv.Stored(t, "image", func(dir string) {
				testenv.Run(t, testenv.Ptxlink(t), slices.Concat(crate(t, "3", true), strings.Fields(flags), []string{"--arch=sm_90", "-o", filepath.Join(dir, "image")})...)
			}), "image")
			runKernels(t, image)
			// A host that sets the limit itself still gets all that it asks for.
			expectRight(t, launchCommand(t, image, "chain", 150, limitVariable+"=65536"))
		})
	}
}

func TestGPUDeviceLink(t *testing.T) {
	for name, flags := range map[string][]string{"plain": nil, "whole-program": {"--whole-program"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := filepath.Join(testenv.Stored(t, "program", func(dir string) {
				object, err := cudacc.Nvcc("host.o", source(t, "host.cu"), "-dc", "-arch=sm_90")
				testenv.Check(t, err)
				library := filepath.Join(t.TempDir(), "libout.a")
				needs := testenv.Run(t, testenv.Ptxlink(t), slices.Concat(flags, crate(t, "3", false), []string{object, "-o", library, "--print-link-flags"})...)
				testenv.Run(t, testenv.Program(t, "cc"), slices.Concat([]string{library}, strings.Fields(needs), []string{"-s", "-o", filepath.Join(dir, "program")})...)
				for kernel, size := range stacksIn(t, filepath.Join(dir, "program")) {
					if size <= 2048 || size > 32<<10 {
						t.Errorf("%s asks for %d bytes of stack", kernel, size)
					}
				}
			}), "program")
			testenv.GPU(t)
			for _, kernel := range []string{"floats", "sort", "chain", "virtuals"} {
				expectRight(t, exec.CommandContext(t.Context(), program, kernel))
			}
		})
	}
}
