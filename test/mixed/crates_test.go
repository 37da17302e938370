//go:build linux

package mixed_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

const modulePrefix = "__cudaRegisterLinkedBinary_ptxlink_rust_"

func TestCMakeLinksCratesOnceWithTheirFlags(t *testing.T) {
	t.Parallel()
	p := unpack(t, "crates")
	cmake := p.configure(testenv.Ptxlink(t), "-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DPTXLINK_FLAGS=--fmad=true;--map;sizes.txt;-Xptxas;-O2;-maxrregcount=64")
	p.run(cmake, "--build", "build")
	const object = "build/ptxlink/app/first/first.o"
	code := p.dump("-ptx", object)
	contains(t, code, "fma.rn.f32", "div.full.f32", "call.uni (retval0), twice")
	lacks(t, code, ", blend,")
	lacks(t, code, ".loc\t")
	if links := strings.Count(p.read(object), modulePrefix); links != 1 {
		t.Errorf("the crates were linked %d times", links)
	}
	if _, err := os.Stat(p.path("first/sizes.txt")); err == nil {
		t.Error("the crates' link wrote the device link's map")
	}
	contains(t, p.dump("-symbols", "build/app"), "double_it", "move")
	lacks(t, p.run(cmake, "--build", "build"), "Linking")

	// One build is enough for a change to reach the header of a crate that is not the first.
	p.edit("second/src/lib.rs", "pub by: f32", "pub by: f32, pub spare: u64")
	contains(t, p.run(cmake, "--build", "build"), "main.cu.o")
}

func TestCrateCommand(t *testing.T) {
	t.Parallel()
	p := unpack(t, "crates")
	build := func(flags ...string) {
		t.Helper()
		p.ptxlink(append([]string{"crate", "first", "second", "--arch=sm_90", "-o", "crates.o", "--header=second.rs.h", "--"}, flags...)...)
	}
	build("--recursion-depth=300")
	contains(t, p.read("second.rs.h"), "float blend(float x, float y);")
	lacks(t, p.read("second.rs.h"), "in_rusts_abi")
	p.nvcc("-dc", "main.cu", "-o", "main.o")
	p.program("program", "main.o", "crates.o")
	stack := regexp.MustCompile(`Function recurse:\s+REG:\d+ STACK:(\d+)`).FindStringSubmatch(p.dump("-res-usage", "program"))
	if bytes, _ := strconv.Atoi(append(stack, "", "")[1]); bytes < 300*128 {
		t.Errorf("300 levels have %d bytes of stack", bytes)
	}

	// An object that was compiled with the old layout no longer links.
	p.edit("second/src/lib.rs", "pub by: f32, pub over: f32", "pub over: f32, pub by: f32")
	build()
	contains(t, p.fails(testenv.CUDATool(t, "nvcc"), "-arch=sm_90", "main.o", "crates.o"), "undefined reference to `__ptxlink_move_")

	// rustc cannot link two panic handlers, so these crates are two modules of one object.
	p.edit("second/src/lib.rs", "\n\n", "\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n")
	build()
	if links := strings.Count(p.read("crates.o"), modulePrefix); links != 2 {
		t.Errorf("the object has %d modules", links)
	}
	p.nvcc("-dc", "main.cu", "-o", "main.o")
	p.program("program", "main.o", "crates.o")

	// The version of Rust's PTX says nothing of the toolkit to link with.
	p.ptxlink("crate", "second", "--arch=sm_80", "-o", "second.o")
	lacks(t, p.ptxlink("second.o", "-o", "second.a"), "warning")

	p.ptxlink("crate", "second", "--arch=sm_90", "-o", "second.cubin")
	contains(t, p.dump("-symbols", "second.cubin"), "recurse")
}

func TestCrateCommandExplainsMistakes(t *testing.T) {
	t.Parallel()
	p := unpack(t, "crates")
	for line, want := range map[string]string{
		"first":                                                "name the crates' folders, and the output",
		"first -o k.so":                                        "end the output's name with .o",
		"first -o k.ptx --header k.h":                          "only an object has",
		"first -o k.o --header k.o":                            "both write to",
		"third -o k.o":                                         "third has no Cargo.toml",
		"first -o k.o -- --fmud=true":                          "link flags are wrong: unknown flag: --fmud",
		"first -o k.o -- -Xptxas -O1":                          "give them to the device link",
		"first -o k.o --cxx nowhere":                           "cannot find a C++ compiler",
		"first -o k.o --cargo nowhere":                         "cannot find cargo",
		"first -o k.cubin --arch sm_90":                        "undefined symbol: twice",
		"first -o k.o --cxx false":                             "false",
		"first -o first/Cargo.toml/k.ptx -- --allow-undefined": "cannot write",
	} {
		contains(t, p.fails(testenv.Ptxlink(t), append([]string{"crate"}, strings.Fields(line)...)...), want)
	}
	if written, _ := filepath.Glob(p.path("k.*")); written != nil {
		t.Errorf("a build that failed wrote %s", written)
	}
}

func TestCMakeLinksAgainAfterAnUpgrade(t *testing.T) {
	for _, generator := range []string{"Ninja", "Unix Makefiles"} {
		t.Run(generator, func(t *testing.T) {
			t.Parallel()
			p := unpack(t, "upgrade")
			// A package manager gives the new file the date of its release.
			install := func(released time.Time) {
				p.run("cp", "--remove-destination", testenv.Ptxlink(t), "ptxlink")
				testenv.Check(t, os.Chtimes(p.path("ptxlink"), released, released))
			}
			install(time.Now().Add(-48 * time.Hour))
			cmake := p.configure(p.path("ptxlink"), "-G"+generator)
			p.run(cmake, "--build", "build")
			lacks(t, p.run(cmake, "--build", "build"), "Linking")
			install(time.Now().Add(-24 * time.Hour))
			contains(t, p.run(cmake, "--build", "build"), "app.dir/cmake_device_link.o", "closed.dir/cmake_device_link.o")
		})
	}
}
