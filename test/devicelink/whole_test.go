package devicelink

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func TestGPUCallsAcrossFiles(t *testing.T) {
	for _, split := range []string{"auto", "max"} {
		t.Run(split, func(t *testing.T) {
			checkProgram(t, "3 6 15 10 4 5", func(p project) {
				p.cc("program", p.staticlib("libout.a", p.nvcc("features"), p.archive("libhelpers.a", p.nvcc("helpers")), "--split", split)...)
			})
		})
	}
}

// The trees have 1, 3, 6 and 18 leaves, and 16 threads grow each.
func TestGPULargeRecursiveFunction(t *testing.T) {
	newProject(t).checkProgram("3648", func(p project) {
		p.cc("program", p.staticlib("libout.a", p.nvcc("recursion"), "--whole-program", "--split=max", "--disable-pass=devirtualize")...)
		hasTwin := strings.Contains(strings.Join(p.symbols("program"), "\n"), "$again")
		if ptx := p.ptxlink(p.nvcc("recursion"), "--whole-program", "--allow-undefined", "-o", "-"); !hasTwin || strings.Count(ptx, "ld.volatile") > 3000 {
			t.Error("the function has no twin, or one that is a copy")
		}
	})
}

// Each kernel uses other constants, and is assembled apart from them.
func TestGPUConstantsInParts(t *testing.T) {
	for name, inputs := range map[string]func(p project) []string{
		"alone":            func(p project) []string { return []string{p.nvcc("constants")} },
		"beside cudadevrt": func(p project) []string { return []string{p.nvcc("constants", "-arch=sm_90", "-DNESTED")} },
		"beside a cubin's": func(p project) []string {
			const source = "__constant__ double4 theirs[3]; __global__ void user(double *p) { *p = theirs[1].x; }"
			return []string{p.compile("theirs.o", source, "-dc", only90, "-w"), p.nvcc("constants")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, "52 29", func(p project) { p.cc("program", p.staticlib("libout.a", append(inputs(p), "--split=max")...)...) })
		})
	}
}

func TestAPartReadsAConstantWhereItIs(t *testing.T) {
	p := newProject(t)
	p.ptxlink(p.nvcc("constants"), "--whole-program", "--split=max", "-o", "out.cubin")
	place := regexp.MustCompile(`0x([0-9a-f]+) +0x8 +.* second\n`).FindStringSubmatch(p.run(testenv.CUDATool(t, "cuobjdump"), "-elf", "out.cubin"))
	if place == nil {
		t.Fatal("the cubin lacks the constant")
	}
	offset, _ := strconv.ParseInt(place[1], 16, 32)
	if code := p.run(testenv.CUDATool(t, "cuobjdump"), "-sass", "out.cubin"); !strings.Contains(code, fmt.Sprintf("c[0x3][%#x]", offset+4)) {
		t.Errorf("second is at %#x, and the code is\n%s", offset, code)
	}
}

// compileCalls compiles some of the files in testdata/calls as one.
func compileCalls(tb testing.TB, output string, names []string, flags ...string) string {
	source := string(testenv.ReadFile(tb, "testdata", "calls", "calls.cuh"))
	for _, name := range names {
		source += strings.Replace(string(testenv.ReadFile(tb, "testdata", "calls", name+".cu")), `#include "calls.cuh"`, "", 1)
	}
	path, err := cudacc.Nvcc(output, source, flags...)
	testenv.Check(tb, err)
	return path
}

func callsObject(tb testing.TB, name string, flags ...string) string {
	if len(flags) == 0 {
		flags = []string{"-arch=sm_90"}
	}
	return compileCalls(tb, name+".o", []string{name}, append(flags, "-dc")...)
}

var callOrSpill = regexp.MustCompile(`\b(CALL|LDL|STL)\b.*`)

// verbose links with --whole-program, and returns what -v prints and the machine code.
func (p project) verbose(args ...string) (log, code string) {
	printed, err := p.command(testenv.Ptxlink(p.t), append(args, "--whole-program", "--no-cache", "-v", "-o", "link.o")...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v:\n%s", err, printed)
	}
	return string(printed), p.run(testenv.CUDATool(p.t, "cuobjdump"), "-sass", "link.o")
}

func TestWholeProgramLeavesNoCallAndNoFrame(t *testing.T) {
	p := newProject(t)
	for _, flags := range [][]string{{"-arch=sm_90"}, {"-arch=sm_90", "-lineinfo", "-maxrregcount=40"}} {
		log, code := p.verbose(callsObject(t, "callers", flags...), p.archive("libcallees.a", callsObject(t, "callees", flags...)))
		if found := callOrSpill.FindString(code); found != "" || !strings.Contains(code, "state_by_reference") {
			t.Errorf("with %q, a kernel is missing or has %s", flags, found)
		}
		for _, flag := range flags[1:] {
			if !strings.Contains(log, " "+flag) {
				t.Errorf("ptxas was not given %s:\n%s", flag, log)
			}
		}
	}
}

func TestWholeProgramKeepsTheCodeOfAKernelThatCallsNothing(t *testing.T) {
	p := newProject(t)
	alone := p.dc("alone.o", `extern "C" __global__ void alone(long *sum, unsigned n) {
		extern __shared__ long counts[];
		for (unsigned i = threadIdx.x; i < n; i += blockDim.x) counts[threadIdx.x] += i % 2 == 0;
		__syncthreads();
		*sum = counts[0];
	}`)
	instructions := func(flags ...string) []string {
		p.ptxlink(append(flags, alone, callsObject(t, "callers"), callsObject(t, "callees"), "--split=max", "-o", "out.cubin")...)
		return regexp.MustCompile(`(?m)^\s+/\*\w{4}\*/.*;`).FindAllString(p.run(testenv.CUDATool(t, "cuobjdump"), "-sass", "-fun", "alone", "out.cubin"), -1)
	}
	if got, want := instructions("--whole-program"), instructions(); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestWholeProgramKeepsWhatTheHostCanName(t *testing.T) {
	p := newProject(t)
	named := func(flags ...string) (names []string) {
		p.ptxlink(append(flags, p.nvcc("features"), p.nvcc("helpers"), "-o", "link.o")...)
		for _, symbol := range p.symbols("link.o") {
			if words := strings.Fields(symbol); !strings.ContainsAny(words[len(words)-1], "$.") && (words[1] == "STT_OBJECT" || strings.Contains(symbol, "STO_ENTRY")) {
				names = append(names, words[len(words)-1])
			}
		}
		slices.Sort(names)
		return names
	}
	if got, want := named("--whole-program"), named(); !slices.Equal(got, want) || len(want) < 6 {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkGPUWholeProgram(b *testing.B) {
	const threads, rounds = 2048 * 2048, 9
	builds := []string{"one-file", "plain", "whole-program"}
	dir := testenv.Stored(b, "cubins", func(dir string) {
		one := compileCalls(b, "one.cubin", []string{"callers", "callees"}, "-arch=sm_90", "-cubin")
		testenv.Check(b, os.WriteFile(filepath.Join(dir, builds[0]), testenv.ReadFile(b, one), 0o644))
		for _, build := range builds[1:] {
			testenv.Run(b, testenv.Ptxlink(b), callsObject(b, "callers"), callsObject(b, "callees"),
				fmt.Sprint("--whole-program=", build != "plain"), "--emit=cubin", "-o", filepath.Join(dir, build))
		}
	})
	gpu, values := testenv.GPU(b), make([]float32, threads)
	for i := range values {
		values[i] = float32(i%1000) / 1000
	}
	in, err := driver.Upload(gpu, values)
	testenv.Check(b, err)
	out, err := gpu.Alloc(4 * threads)
	testenv.Check(b, err)
	fmt.Printf("\n| Kernel | One file | `-dc` | With `--whole-program` | That, to one file |\n|---|--:|--:|--:|--:|\n")
	compare := func(name string) {
		var kernels []*driver.Kernel
		for _, build := range builds {
			module, err := gpu.Load(testenv.ReadFile(b, dir, build))
			testenv.Check(b, err)
			kernel, err := module.Kernel(name)
			testenv.Check(b, err)
			kernels = append(kernels, kernel)
		}
		best, results := []time.Duration{math.MaxInt64, math.MaxInt64, math.MaxInt64}, make([][]float32, len(builds))
		for turn := range rounds * len(builds) {
			i := turn % len(builds)
			took, err := kernels[i].Time(driver.Launch{Grid: driver.Dim{X: threads / 256}, Block: driver.Dim{X: 256}}, 4, in.Addr, out.Addr)
			if testenv.Check(b, err); results[i] == nil {
				results[i], err = driver.Download[float32](out)
				testenv.Check(b, err)
			}
			best[i] = min(best[i], took)
		}
		// Only a product and a sum that meet in one function can be fused.
		if !slices.EqualFunc(results[0], results[2], func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-3 }) {
			b.Errorf("%s computes other results than in one file", name)
		}
		fmt.Printf("| %s | %d µs | %d µs | %d µs | %.3f |\n", name, best[0].Microseconds(), best[1].Microseconds(), best[2].Microseconds(), best[2].Seconds()/best[0].Seconds())
	}
	for b.Loop() {
		compare("structs_by_value")
		compare("state_by_reference")
		compare("loads_through_a_pointer")
	}
}
