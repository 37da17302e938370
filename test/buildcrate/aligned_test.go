//go:build unix

package buildcrate_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func alignedProject(t *testing.T, profile string) *project {
	t.Helper()
	return unpack(t, "aligned", "$ROOT", testenv.Root(t), "$PROFILE", profile)
}

// checkOneCopy checks that each kernel has one aligned instruction, and no way to its end that avoids it.
func checkOneCopy(t *testing.T, ptx string) {
	t.Helper()
	kernels := regexp.MustCompile(`(?s)\.entry .*?\n\}`).FindAllString(ptx, -1)
	if len(kernels) != 3 {
		t.Fatalf("%d kernels in:\n%s", len(kernels), ptx)
	}
	aligned, branch := regexp.MustCompile(`(mma|ldmatrix)\.sync`), regexp.MustCompile(`^\t(@)?.*bra(?:\.uni)? \t(\S+);`)
	for _, kernel := range kernels {
		lines, seen := strings.Split(kernel, "\n"), map[int]bool{}
		var avoids func(at int) bool
		avoids = func(at int) bool {
			for ; at < len(lines) && !seen[at] && !aligned.MatchString(lines[at]); at++ {
				seen[at] = true
				if to := branch.FindStringSubmatch(lines[at]); to != nil {
					return avoids(slices.Index(lines, to[2]+":")) || to[1] == "@" && avoids(at+1)
				} else if lines[at] == "\tret;" {
					return true
				}
			}
			return false
		}
		if len(aligned.FindAllString(kernel, -1)) != 1 || avoids(0) {
			t.Errorf("some lanes may miss the aligned instruction of:\n%s", kernel)
		}
	}
}

// TestGPUAlignedInstructionsStayWhole checks the code where there is no GPU, and its results too where there is.
func TestGPUAlignedInstructionsStayWhole(t *testing.T) {
	for name, profile := range map[string]string{"release": "", "lto": "lto = true", "thin-small": "lto = 'thin'\nopt-level = 's'"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Stored(t, "ptx", func(dir string) {
				p := alignedProject(t, profile)
				lacks(t, p.build(t), "warning")
				ptx := testenv.Run(t, p.path("target/debug/host"))
				checkOneCopy(t, ptx)
				lacks(t, p.build(t, "-v"), "Dirty")
				testenv.Check(t, os.WriteFile(filepath.Join(dir, "kernels.ptx"), []byte(ptx), 0o644))
				if name == "release" {
					checkEditsWithTheWrapper(t, p)
				}
			})
			checkEdges(t, testenv.GPU(t), testenv.ReadFile(t, dir, "kernels.ptx"))
		})
	}
}

// checkEditsWithTheWrapper checks that the wrapper is used just while it is needed, and that no edit compiles a dependency again.
func checkEditsWithTheWrapper(t *testing.T, p *project) {
	t.Helper()
	const library = "kernels/src/lib.rs"
	only := func(pattern string) string {
		paths, _ := filepath.Glob(p.path("target/debug/build/host-*/out/ptxlink", pattern))
		if len(paths) != 1 {
			t.Fatalf("%s matches %q", pattern, paths)
		}
		return paths[0]
	}
	macros := only("kernels.wrapped/release/deps")
	before := dates(t, macros)

	p.edit(t, library, "0x0101_0101", "nothing")
	contains(t, p.refuses(t, "build"), "cannot find value `nothing`")
	p.edit(t, library, "nothing", "123_456_789")
	p.build(t)
	ptx := testenv.Run(t, p.path("target/debug/host"))
	contains(t, ptx, "123456789")
	checkOneCopy(t, ptx)

	for range 3 {
		p.edit(t, library, "lane_id() < lanes", "true")
	}
	p.build(t)
	if testenv.Run(t, p.path("target/debug/host")) != string(testenv.ReadFile(t, only("kernels/*/release/kernels.ptx"))) {
		t.Error("the program does not have the kernels that were compiled with no wrapper")
	}
	if !maps.Equal(before, dates(t, macros)) {
		t.Error("an edit had the macros compiled again")
	}
}

func checkEdges(t *testing.T, gpu *driver.Context, ptx []byte) {
	t.Helper()
	const lanes, ones = 12, 0x01010101
	// A lane gets column 2*(lane%4), which is the eight bytes of each of four lanes of b.
	product := func(lane uint32) uint32 { return 8 * (16*2*(lane%4) + 10) }
	module, err := gpu.Load(ptx)
	testenv.Check(t, err)
	for name, result := range map[string]func(lane uint32) uint32{
		"direct": product, "generic": product, "fragments": func(lane uint32) uint32 { return ones + 8 + lane/4 },
	} {
		want := slices.Repeat([]uint32{ones}, 32)
		words, err := driver.Upload(gpu, want)
		testenv.Check(t, err)
		kernel, err := module.Kernel(name)
		testenv.Check(t, err)
		testenv.Check(t, kernel.Run(driver.Launch{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 32}}, words.Addr, lanes))
		got, err := driver.Download[uint32](words)
		testenv.Check(t, err)
		for lane := range uint32(lanes) {
			want[lane] = result(lane)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %d, want %d", name, got, want)
		}
	}
}

func TestPlainCargoIsToldToUseTheWrapper(t *testing.T) {
	t.Parallel()
	p := alignedProject(t, "")
	p.env = append(p.env, "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER=ptxlink", "CARGO_ENCODED_RUSTFLAGS=-Clink-arg=--arch=sm_90\x1f--sysroot="+testenv.Rust(t).Sysroot,
		"PATH="+strings.Join([]string{filepath.Dir(testenv.Ptxlink(t)), filepath.Dir(testenv.Rust(t).Rustc), os.Getenv("PATH"), toolchain.Cache("host", "bin")}, ":"))
	args := []string{"--release", "--manifest-path=kernels/Cargo.toml", "--target", toolchain.Target}
	said, err := p.tryBuild(t, args...)
	if err == nil {
		t.Fatal("the build was not refused")
	}
	contains(t, said, "cannot link direct: rustc may have copied its mma", "cannot link generic", "its ldmatrix", "set RUSTC_WRAPPER=ptxlink")

	p.env = append(p.env, "RUSTC_WRAPPER=ptxlink")
	p.build(t, args...)
	checkOneCopy(t, string(testenv.ReadFile(t, p.path("target", toolchain.Target, "release/kernels.ptx"))))

	p.edit(t, "kernels/src/lib.rs", "#![no_std]", "#![no_std] #![feature(never_type)]")
	if said, err = p.tryBuild(t, args...); err == nil {
		t.Error("the wrapper lets a crate use an unstable feature")
	}
	contains(t, said, "never_type")
	p.env = append(p.env, "RUSTC_BOOTSTRAP=kernels")
	p.edit(t, "edges/build.rs", `assert_eq!(env::var_os("RUSTC_BOOTSTRAP"), None);`, "")
	p.build(t, args...)
}

func TestCMakeKeepsAlignedInstructionsWhole(t *testing.T) {
	t.Parallel()
	p := alignedProject(t, "")
	testenv.Run(t, testenv.Ptxlink(t), "setup", p.path("setup"))
	for _, args := range [][]string{
		{"-Bbuild", "-DCMAKE_CUDA_ARCHITECTURES=90", "-DCMAKE_PROJECT_INCLUDE=" + p.path("setup/ptxlink.cmake")},
		{"--build", "build", "--target", "host_kernels_crate"},
	} {
		cmd := testenv.StableCargo(t, p.dir)
		cmd.Path = testenv.Program(t, "cmake")
		cmd.Args = append([]string{cmd.Path}, args...)
		testenv.Output(t, cmd)
	}
	fatbin := p.path("build/ptxlink/host/kernels/target/0", toolchain.Target, "release/kernels.ptx")
	checkOneCopy(t, testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-ptx", fatbin))
}
