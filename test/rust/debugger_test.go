package rust_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

func nvcc(t *testing.T, output, source string, flags ...string) string {
	path, err := cudacc.Nvcc(output, string(testenv.ReadFile(t, "testdata", source)), append(flags, "-arch=sm_90")...)
	testenv.Check(t, err)
	return path
}

// linkForDebugger writes the same program of Rust and CUDA C++ to dir: assembled in parts, from its merged
// PTX, as one part whose two modules share their types, and as one part with both languages' bitcode.
func linkForDebugger(t *testing.T, dir string) {
	crate := testenv.CompileRust(t, testenv.Crate{
		Name: "debugged", Source: string(testenv.ReadFile(t, "testdata", "debugged.rs")), Opt: "0", Debug: true, Flags: []string{"-Cincremental=incremental"},
	})
	for name, split := range map[string]string{"parts.cubin": "max", "merged.ptx": "max", "shared.cubin": "none"} {
		testenv.Output(t, crate.Command(t.Context(), testenv.Ptxlink(t), filepath.Join(dir, name), "--split="+split, nvcc(t, "debugged.ptx", "debugged.cu", "-G", "-rdc=true", "-ptx")))
	}
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", "-g", filepath.Join(dir, "merged.ptx"), "-o", filepath.Join(dir, "whole.cubin"))
	bitcode, err := cudacc.Clang("debugged.bc", string(testenv.ReadFile(t, "testdata", "debugged.cu")), "-g", "-O0", "-fgpu-rdc", "--cuda-device-only", "-c", "-emit-llvm", "--cuda-gpu-arch=sm_90")
	testenv.Check(t, err)
	testenv.Output(t, crate.Command(t.Context(), testenv.Ptxlink(t), filepath.Join(dir, "mixed.cubin"), "--split=none", bitcode))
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
		checkMatches(t, name, dump, `"corner"\)\n(.*\n)?.*debugged\.rs"\)\n.*\(35\)\n.*"debugged::Point"`, `"area"\)\n(.*\n)?.*debugged\.rs"\)\n.*\(27\)\n.*"i32"`,
			`"deeper"\)\n.*debugged\.cu"\)\n.*\(2\)\n.*"volatile int"`)
		if found := regexp.MustCompile(`\("VISITS"\)`).FindAllString(dump, -1); len(found) != 1 {
			t.Errorf("%s describes a static %d times", name, len(found))
		}
	}
}

func TestModulesOfOnePartShareTheirTypes(t *testing.T) {
	dir := t.TempDir()
	linkForDebugger(t, dir)
	for name, want := range map[string]int{"whole.cubin": 2, "shared.cubin": 1} {
		dump := testenv.Run(t, testenv.LLVM(t, "llvm-dwarfdump"), "--name=Point", filepath.Join(dir, name))
		if got := strings.Count(dump, "DW_TAG_structure_type"); got != want {
			t.Errorf("%s describes a struct %d times, want %d", name, got, want)
		}
	}
}

// compute-sanitizer crashes on such a reference, even if it stays in its unit.
func TestNoEntryCitesAnotherByItsPlaceInTheSection(t *testing.T) {
	dir := t.TempDir()
	linkForDebugger(t, dir)
	for _, name := range []string{"parts.cubin", "whole.cubin", "shared.cubin", "mixed.cubin"} {
		dump := testenv.Run(t, testenv.LLVM(t, "llvm-dwarfdump"), "--show-form", filepath.Join(dir, name))
		if strings.Contains(dump, "DW_FORM_ref_addr") {
			t.Errorf("%s has DW_FORM_ref_addr", name)
		}
		checkMatches(t, name, dump, `DW_LANG_Rust`, `DW_LANG_C_plus_plus`, `"deep"\)\n(.*\n){0,2}.*"bool"`, `"seen"\)\n.*"bool"`)
	}
}

// A debugger would look there for every crate's src/lib.rs.
func TestCratesInOneUnitDoNotTakeTheFirstsFolder(t *testing.T) {
	library := testenv.CompileRust(t, testenv.Crate{
		Name: "library", Type: "rlib", Opt: "0", Debug: true, Source: `#![no_std]
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
static mut SHIFT: u32 = 1; // for which LLVM starts this crate's unit first
pub fn twice(x: u32) -> u32 { x << unsafe { SHIFT } }`,
	})
	crate := testenv.CompileRust(t, testenv.Crate{Name: "own", Opt: "0", Debug: true, Deps: []*toolchain.Build{library}, Flags: []string{"-Zremap-cwd-prefix="}, Source: `#![no_std]
#[unsafe(no_mangle)] #[unsafe(link_section = ".kernel")] extern "C" fn double(x: &mut u32) { *x = library::twice(*x) }`})
	cubin := filepath.Join(t.TempDir(), "k.cubin")
	testenv.CUDA(t)
	testenv.Output(t, crate.Command(t.Context(), testenv.Ptxlink(t), cubin, "--split=none"))
	dump := testenv.Run(t, testenv.LLVM(t, "llvm-dwarfdump"), cubin)
	checkMatches(t, "the cubin", dump, `"double"\)\n.*\("own\.rs"\)`, `"twice"\)\n.*\("`+regexp.QuoteMeta(filepath.Join(library.Dir, "library.rs")))
	if strings.Contains(dump, "DW_AT_comp_dir") {
		t.Errorf("one crate's folder stands for both:\n%.1000s", dump)
	}
}

// A file's number then needs more than a byte, and its entries other abbreviations.
func TestDWARFNamesHundredsOfFiles(t *testing.T) {
	crate := testenv.Crate{Opt: "0", Debug: true, Files: map[string]string{}}
	var modules, calls string
	for i := range 300 {
		crate.Files[fmt.Sprintf("m%d.rs", i)] = fmt.Sprintf("pub fn f(x%d: u32) -> u32 { x%[1]d ^ %[1]d }", i)
		modules, calls = modules+fmt.Sprintf("mod m%d;", i), calls+fmt.Sprintf("*p = m%d::f(*p);", i)
	}
	crate.Source = "#![no_std]\n#![feature(abi_ptx)]\n#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n" +
		modules + `#[unsafe(no_mangle)] pub extern "ptx-kernel" fn k(p: &mut u32) {` + calls + "}"
	merged := filepath.Join(t.TempDir(), "merged.ptx")
	testenv.Output(t, testenv.CompileRust(t, crate).Command(t.Context(), testenv.Ptxlink(t), merged))
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", "-g", merged, "-o", merged+".cubin")
	dump := testenv.Run(t, testenv.LLVM(t, "llvm-dwarfdump"), "--regex", `--name=^x[0-9]+$`, merged+".cubin")
	found := regexp.MustCompile(`"x(\d+)"\)\n(?:.*\n)?.*/m(\d+)\.rs"`).FindAllStringSubmatch(dump, -1)
	if len(found) != 300 || slices.ContainsFunc(found, func(match []string) bool { return match[1] != match[2] }) {
		t.Errorf("%d variables, not each in its own file:\n%.3000s", len(found), dump)
	}
}

// eachImageUnder runs one of the toolkit's programs on each form of the program, with some arguments after the image.
func eachImageUnder(t *testing.T, tool string, args, more []string, patterns ...string) {
	dir := testenv.Stored(t, "program", func(dir string) {
		needGPUOrRecording(t)
		linkForDebugger(t, dir)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "launch"), testenv.ReadFile(t, nvcc(t, "launch", "launch.cu")), 0o755))
	})
	testenv.GPU(t)
	path, err := exec.LookPath(tool)
	if err != nil {
		t.Skipf("needs %s beside the GPU", tool)
	}
	for _, name := range []string{"parts.cubin", "whole.cubin", "merged.ptx", "shared.cubin", "mixed.cubin"} {
		printed, _ := testenv.Command(t, path, slices.Concat(args, []string{filepath.Join(dir, "launch"), filepath.Join(dir, name)}, more)...).CombinedOutput()
		checkMatches(t, name, string(printed), patterns...)
	}
}

func TestGPUDebuggerShowsFramesAndLocals(t *testing.T) {
	args := []string{"--batch"}
	for _, command := range []string{"set breakpoint pending on", "break debugged.cu:3", "run", "backtrace", "info locals", "up", "info locals", "print *point", "up", "info locals"} {
		args = append(args, "-ex", command)
	}
	eachImageUnder(t, "cuda-gdb", append(args, "--args"), nil,
		`#0 .*innermost \(depth=42\) at .*debugged\.cu:3`, `#1 .*middle .* at .*debugged\.rs:29`, `#2 .*outermost.* at .*debugged\.rs:36`,
		`deeper = 142`, `area = 42`, `\$1 = .*across\W+6, down\W+7, seen\W+true`, `corner = .*across\W+6, down\W+7`)
}

func TestGPUSanitizerNamesTheLineOfABadAccess(t *testing.T) {
	eachImageUnder(t, "compute-sanitizer", nil, []string{"small"}, `Invalid __global__ write of size 4`, `at outermost.* in .*debugged\.rs:36`)
}
