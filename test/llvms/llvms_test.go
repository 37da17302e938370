// Package llvms_test links with each release of LLVM that ptxlink accepts. The
// inputs are text, because an LLVM cannot read the bitcode of a later one.
package llvms_test

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

const oldestLLVM = 15

// A program has a kernel of its own name. That takes an array of 64-bit words:
// the operands, and then room for the result.
type program struct {
	name       string
	more       []string // other arguments of the link
	has, lacks string   // regular expressions for the PTX
	operands   []uint64
	result     uint64
	tolerance  uint64 // in units in the last place
}

func single(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }

var double = math.Float64bits

var programs = []program{
	{name: "sine", lacks: `sin\.approx`, operands: []uint64{single(1e6)}, result: single(math.Sin(1e6)), tolerance: 2},
	{name: "power", operands: []uint64{double(2.5), double(3.5)}, result: double(math.Pow(2.5, 3.5)), tolerance: 2},
	{name: "root", has: `sqrt\.rn\.f32`, lacks: `sqrt\.approx`, operands: []uint64{single(7)}, result: single(math.Sqrt(7))},
	{name: "libdevice_root", has: `sqrt\.rn\.f32`, lacks: `sqrt\.approx`, operands: []uint64{single(7)}, result: single(math.Sqrt(7))},
	{name: "frem", operands: []uint64{double(1e300), double(7)}, result: double(math.Mod(1e300, 7))},
	{name: "atomics", has: `(?s)(fence\.sc|membar).*atom\S*\.add.*atom\S*\.cas`, operands: []uint64{10}, result: 10 + 15 + 40},
	{name: "fences", has: `fence\.sc\.sys|membar\.sys`, operands: []uint64{10}, result: 11},
	{name: "wide_casts", operands: []uint64{double(1e30)}, result: double(2e30)},
	{name: "move", operands: []uint64{3, 0x5544332211}, result: 0x332211},
	{name: "bits", operands: []uint64{77, 0, double(1)}, result: -1 + 32 + 1},
	{name: "parts", more: []string{"testdata/table.ll", "--split", "max"}, has: `\.entry parts_again`, operands: []uint64{2}, result: 5},
}

var fromNextClang = program{name: "next", operands: []uint64{1}, result: 997}

// eachLink calls f in a subtest for each program and LLVM. The link that f is
// given writes PTX to a file.
func eachLink(t *testing.T, f func(t *testing.T, p program, link func(out string))) {
	add := func(name string, major int, p program, inputs func(*testing.T) []string) {
		t.Run(fmt.Sprintf("llvm%d/%s", major, name), func(t *testing.T) {
			t.Parallel()
			f(t, p, func(out string) {
				args := []string{"--llvm", testenv.LibLLVM(t, major), "--cuda-path", testenv.CUDA(t), "--arch", "sm_80", "-o", out}
				testenv.Run(t, testenv.Ptxlink(t), slices.Concat(inputs(t), p.more, args)...)
			})
		})
	}
	for major := oldestLLVM; major <= toolchain.NextLLVM; major++ {
		for _, p := range programs {
			if major == oldestLLVM && p.name == "wide_casts" {
				continue // see TestLLVM15SaysWhatWideCastsNeed
			}
			add(p.name, major, p, func(*testing.T) []string { return []string{filepath.Join("testdata", p.name+".ll")} })
		}
	}
	for _, flags := range [][]string{{"-O0"}, {"-O2"}, {"-O0", "-g"}, {"-O2", "-g"}} {
		add("clang"+strings.Join(flags, ""), toolchain.NextLLVM, fromNextClang, func(t *testing.T) []string {
			return []string{compileWithNextClang(t, flags...), "-g"}
		})
	}
}

func compileWithNextClang(t *testing.T, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "next.bc")
	args := []string{"--target=nvptx64-nvidia-cuda", "-march=sm_80", "-c", "-emit-llvm", "testdata/next.c", "-o", out}
	testenv.Run(t, testenv.NextClang(t), append(args, flags...)...)
	return out
}

func TestLinksAssemblesAndSimulates(t *testing.T) {
	eachLink(t, func(t *testing.T, p program, link func(string)) {
		out := filepath.Join(t.TempDir(), "out.ptx")
		link(out)
		text := testenv.ReadFile(t, out)
		m := ptxtest.Parse(t, text)
		if s := m.Lookup(p.name); s == nil || s.Kind != ptxir.Kernel {
			t.Errorf("no kernel %s", p.name)
		}
		for _, s := range m.Symbols {
			if !s.Defined {
				t.Errorf("%s is undefined", s.Name)
			}
		}
		if !regexp.MustCompile(p.has).Match(text) {
			t.Errorf("no %s in:\n%.3000s", p.has, text)
		}
		if p.lacks != "" && regexp.MustCompile(p.lacks).Match(text) {
			t.Errorf("%s in:\n%.3000s", p.lacks, text)
		}
		ptxtest.Assemble(t, text)
		p.check(t, machine.Simulate(t, text))
	})
}

func TestLLVMOlderThanTheBitcodeIsRefused(t *testing.T) {
	input, out := compileWithNextClang(t), filepath.Join(t.TempDir(), "out.ptx")
	cmd := testenv.Command(t, testenv.Ptxlink(t), input, "--llvm", testenv.LibLLVM(t, oldestLLVM), "-o", out)
	message, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(message), fmt.Sprint("LLVM ", toolchain.NextLLVM)) {
		t.Errorf("got %v, want an error that names the LLVM needed:\n%s", err, message)
	}
}

func TestLLVM15SaysWhatWideCastsNeed(t *testing.T) {
	cmd := testenv.Command(t, testenv.Ptxlink(t), "testdata/wide_casts.ll", "--llvm", testenv.LibLLVM(t, oldestLLVM), "-o", filepath.Join(t.TempDir(), "out.ptx"))
	if message, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(message), "need LLVM 16 or later") {
		t.Errorf("got %v:\n%s", err, message)
	}
}

func TestGPUKernelsGiveKnownResults(t *testing.T) {
	if !testenv.Recording() {
		testenv.GPU(t) // skip before building what nothing will use
	}
	eachLink(t, func(t *testing.T, p program, link func(string)) {
		dir := testenv.Stored(t, "ptx", func(dir string) { link(filepath.Join(dir, "out.ptx")) })
		p.check(t, machine.Load(t, testenv.GPU(t), testenv.ReadFile(t, dir, "out.ptx")))
	})
}

func (p program) check(t *testing.T, m machine.Module) {
	t.Helper()
	buffer := machine.Put(t, m, slices.Concat(p.operands, []uint64{0}))
	testenv.Check(t, m.Run(p.name, driver.Launch{}, buffer.Addr))
	if got := machine.Get[uint64](t, buffer)[len(p.operands)]; max(got, p.result)-min(got, p.result) > p.tolerance {
		t.Errorf("got %#x, want %#x", got, p.result)
	}
}
