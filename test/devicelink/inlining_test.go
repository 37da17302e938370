package devicelink

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// tryLink runs a link, and returns all that it prints and whether it succeeds.
func (p project) tryLink(args ...string) (string, bool) {
	printed, err := p.command(testenv.Ptxlink(p.t), append(args, "-o", "link.o")...).CombinedOutput()
	return string(printed), err == nil
}

// report links with --report, which must print some lines, and returns the registers and the stack of the kernel k.
func (p project) report(args []string, lines ...string) (registers, stack int) {
	p.t.Helper()
	printed, ok := p.tryLink(append(args, "--report")...)
	row := regexp.MustCompile(`(?m)^sm_90 +(\d+) +\S+ +(\d+) .* k\b`).FindStringSubmatch(printed)
	if !ok || row == nil {
		p.t.Fatalf("%q printed\n%s", args, printed)
	}
	for _, line := range lines {
		if !strings.Contains(printed, line) {
			p.t.Errorf("want %q in\n%s", line, printed)
		}
	}
	registers, _ = strconv.Atoi(row[1])
	stack, _ = strconv.Atoi(row[2])
	return registers, stack
}

// dc compiles a source to an object of a name, by default for sm_90.
func (p project) dc(name, source string, flags ...string) string {
	if len(flags) == 0 {
		flags = []string{"-arch=sm_90"}
	}
	return p.named(name, p.compile(name, source, append(flags, "-dc")...))
}

func TestWholeProgramWarnsOfWhatItLeaves(t *testing.T) {
	p := newProject(t)
	for why, flags := range map[string][]string{
		"has no PTX for compute_90":      {only90},
		"was compiled with -G":           {"-arch=sm_90", "-G"},
		`has the options "--fmad false"`: {"-arch=sm_90", "-fmad=false"},
	} {
		printed, ok := p.tryLink("--whole-program", "--report", callsObject(t, "callers"), p.named("callees.o", callsObject(t, "callees", flags...)))
		if !ok || !strings.Contains(printed, "warning: --whole-program has no effect on callees.o for sm_90, since it "+why) || !strings.Contains(printed, ": callees.o "+why) {
			t.Errorf("with %q:\n%s", flags, printed)
		}
	}
}

func TestWholeProgramWarnsOfDebugPTX(t *testing.T) {
	p := newProject(t)
	callees := p.named("callees.ptx", compileCalls(t, "callees.ptx", []string{"callees"}, "-arch=sm_90", "-G", "-rdc=true", "-ptx"))
	if printed, ok := p.tryLink("--whole-program", callsObject(t, "callers"), callees); !ok || !strings.Contains(printed, "no effect on callees.ptx for sm_90, since it was compiled with -G") {
		t.Errorf("it printed\n%s", printed)
	}
}

func TestWholeProgramWarnsOfAnArchitectureWithNoPTX(t *testing.T) {
	p := newProject(t)
	flags := []string{"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]"}
	callees := p.named("callees.o", callsObject(t, "callees", flags...))
	printed, ok := p.tryLink("--whole-program", p.named("callers.o", callsObject(t, "callers", flags...)), callees)
	if !ok || !strings.Contains(printed, "no effect on callers.o for sm_80") || !strings.Contains(printed, "nor on  callees.o") || strings.Contains(printed, "for sm_90") {
		t.Errorf("it printed\n%s", printed)
	}
	// The user can do nothing about NVIDIA's libraries.
	library := p.archive("libcufft_static.a", p.named("theirs.o", callsObject(t, "callees", only90)))
	if printed, ok := p.tryLink("--whole-program", callsObject(t, "callers"), library); !ok || printed != "" {
		t.Errorf("it printed\n%s", printed)
	}
}

const (
	stateType = "struct State { float v[%d]; }; __device__ void advance(State &s);\n"
	advance   = stateType + `__device__ void advance(State &s) {
#pragma unroll
  for (int i = 0; i < %d; i++) s.v[i %% %[1]d] = s.v[(i + 1) %% %[1]d] * (1.0f + i) + s.v[(i + 3) %% %[1]d];
}`
	advancing = stateType + "__global__ void k(State *p, int n) { State s = p[threadIdx.x]; %s p[threadIdx.x] = s; }"
	inALoop   = "\n#pragma unroll 1\nfor (int i = 0; i < n; i++) advance(s);"
)

func TestALargeFunctionIsInlinedOnceButNotAHundredTimes(t *testing.T) {
	p := newProject(t)
	large := p.dc("large.o", fmt.Sprintf(advance, 8, 1200))
	if _, stack := p.report([]string{"--whole-program", large, p.dc("once.o", fmt.Sprintf(advancing, 8, inALoop))}, "No call is left for sm_90."); stack != 0 {
		t.Errorf("the state takes %d bytes of stack", stack)
	}
	often := p.dc("often.o", fmt.Sprintf(advancing, 8, strings.Repeat("if (p[n++].v[0] > 0) advance(s);", 100)))
	p.report([]string{"--whole-program", large, often}, "k(State*, int) calls advance(State&) in 100 places: 100 copies of its 12")
}

// A block of 1,024 threads can be launched only if each has 64 registers or fewer.
func TestInliningKeepsTheBlockSizesThatCouldBeLaunched(t *testing.T) {
	p := newProject(t)
	link := func(floats int, flags ...string) (registers, stack int) {
		// These stores could be to the state, so by itself a function holds little of that at once.
		callee := fmt.Sprintf(`#define EACH _Pragma("unroll") for (int i = 0; i < %d; i++)
__device__ void load(float *s, float *p) { EACH s[i] = p[i]; }
__device__ void step(float *s, float *p) { EACH *p = s[i] = s[i] * s[(i + 1) %% %[1]d] + 1; }
__device__ void store(float *s, float *p) { EACH p[i] = s[i]; }`, floats)
		kernel := fmt.Sprintf(`__device__ void load(float*, float*), step(float*, float*), store(float*, float*);
__global__ void k(float *p, int n) {
  float s[%d];
  load(s, p += threadIdx.x);
  _Pragma("unroll 1") while (n--) step(s, p);
  store(s, p);
}`, floats)
		return p.report(append(flags, p.dc("callee.o", callee), p.dc("kernel.o", kernel)))
	}
	apart, _ := link(66)
	if held, _ := link(66, "--whole-program"); apart > 64 || held != 64 {
		t.Errorf("it has %d registers, and had %d", held, apart)
	}
	// This would be far over the limit in one file too.
	if registers, stack := link(100, "--whole-program"); registers <= 80 || stack != 0 {
		t.Errorf("100 floats take %d registers and %d bytes of stack", registers, stack)
	}
}

func TestTheReportSaysWhyEachCallIsLeft(t *testing.T) {
	p := newProject(t)
	library := p.dc("library.o", `__device__ __noinline__ int kept(int x) { return x * 3; }
__device__ int twice(int x) { return kept(kept(x)); }
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int apply(int (*f)(int), int x) { return f(x) + 1; }
__device__ int (*self)(int);
__device__ int again(int x) { return x ? self(x - 1) + 2 : 0; }`)
	kernel := p.dc("kernel.o", `__device__ int twice(int), fibonacci(int), again(int), apply(int (*)(int), int);
__global__ void k(int *p) { p[0] = twice(p[0]) + fibonacci(p[1]) + apply(again, p[2]); free(p); }`)
	p.report([]string{"--whole-program", kernel, library},
		"k(int*) calls kept(int) in 2 places: it is marked not to be inlined",
		"k(int*) calls fibonacci(int): it is recursive",
		"k(int*) calls free: the driver supplies it",
		"k(int*) calls through a pointer")
}

func TestRustAndCUDAAreInlinedIntoEachOtherWithNoFlag(t *testing.T) {
	p := newProject(t)
	crate := testenv.CompileRust(t, testenv.Crate{Name: "between", Source: string(testenv.ReadFile(t, "testdata", "between.rs")), Type: "rlib"})
	const kernel = `extern "C" __device__ unsigned in_rust(unsigned); __device__ unsigned other(unsigned);
__global__ void k(unsigned *p) { p[0] = in_rust(p[0]), p[1] = other(p[1]); }`
	const callee = `extern "C" __device__ unsigned in_cuda(unsigned x) { return x * x; }`
	inputs := []string{p.dc("kernel.o", kernel), p.dc("callee.o", callee), p.dc("other.o", "__device__ unsigned other(unsigned x) { return x + 1; }"), crate.Path}
	p.report(inputs, "Calls that are left for sm_90:\n  k(unsigned int*) calls other(unsigned int): other.o has no call to or from Rust, and --whole-program is not given\n")
	p.report(append(inputs, "--whole-program"), "No call is left")
	if code := p.run(testenv.CUDATool(t, "cuobjdump"), "-sass", "link.o"); strings.Contains(code, "NANOSLEEP") || !strings.Contains(code, "0x4d2") {
		t.Errorf("a call's workaround is left, or Rust's constant is missing:\n%s", code)
	}
	inputs[1] = p.dc("bare.o", callee, only90)
	p.report(inputs, "calls in_cuda: bare.o has no PTX for compute_90")
}

func TestACalleeKeepsToItsKernelsBounds(t *testing.T) {
	p := newProject(t)
	const kernel = `extern "C" __device__ float mixing(const float*, int);
extern "C" __global__ void __launch_bounds__(1024) k(const float* p, float* o, int n) { o[threadIdx.x] = mixing(p + threadIdx.x, n); }`
	const inCUDA = `extern "C" __device__ float mixing(const float* p, int n) {
  float s[80], sum = 0;
  _Pragma("unroll") for (int i = 0; i < 80; i++) s[i] = p[i * 1024];
  _Pragma("unroll 1") while (n--) { _Pragma("unroll") for (int i = 0; i < 80; i++) s[i] = s[i] * s[(i + 37) % 80] + 1; }
  _Pragma("unroll") for (int i = 0; i < 80; i++) sum += s[i];
  return sum;
}`
	var loads, steps, sum strings.Builder
	for i := range 80 {
		fmt.Fprintf(&loads, "let mut s%d = *p.add(%[1]d * 1024);\n", i)
		fmt.Fprintf(&steps, "s%d = s%[1]d * s%d + 1.0;\n", i, (i+37)%80)
		fmt.Fprintf(&sum, "+ s%d", i)
	}
	inRust := fmt.Sprintf("#![no_std]\n#[unsafe(no_mangle)] pub unsafe extern \"C\" fn mixing(p: *const f32, n: i32) -> f32 { unsafe { %s for _ in 0..n { %s } 0.0 %s } }", &loads, &steps, &sum)
	rust := testenv.CompileRust(t, testenv.Crate{Name: "heavy", Source: inRust, Type: "rlib"}).Path
	bounded, bare, heavy := p.dc("bounded.o", kernel), p.dc("bare.o", kernel, only90), p.dc("heavy.o", inCUDA)
	for _, args := range [][]string{{bounded, rust}, {bare, rust}, {bare, rust, "--split=none"}, {bounded, heavy, "--whole-program"}, {bare, heavy, "--whole-program"}} {
		if registers, _ := p.report(args); registers > 64 {
			t.Errorf("%q: %d registers", args, registers)
		}
	}
	if printed, ok := p.tryLink(bounded, heavy); ok || !strings.Contains(printed, "k may use 64 registers, and it calls mixing") || !strings.Contains(printed, "--whole-program") {
		t.Errorf("it printed\n%s", printed)
	}
}

// The edit gives the first file a new function, with a string, a slow path of libdevice's and a call, before all else.
func TestAnEditAssemblesOnlyTheKernelsThatChanged(t *testing.T) {
	const start = "#include <cstdio>\n__device__ double first(double), second(double);\n"
	const added = `__device__ double added(double x) { if (x < 0) printf("negative\n"); return pow(x, x) + second(x); }`
	const one = start + `%s
__device__ double first(double x) { return %s; }
__global__ void stays(double *p) { if (*p > 1) printf("large\n"); *p = second(*p); }`
	const two = start + `__device__ double second(double x) { if (x == 0) printf("zero\n"); return pow(x, 1.5); }
__global__ void changes(double *p) { *p = first(*p); }
__global__ void also_stays(double *p) { *p = second(p[1]); }`
	for _, flags := range [][]string{{"-arch=sm_90"}, {"-arch=sm_90", "-lineinfo"}} {
		p := newProject(t)
		// Line tables hold the paths of the sources, which must be the same after the edit.
		compile := func(name, source string) string {
			return p.dc(name+".o", "#line 1 \"/src/"+name+".cu\"\n"+source, flags...)
		}
		link := func(source string, args ...string) (assembled int, cubin []byte) {
			cmd := p.command(testenv.Ptxlink(t), append(args, "--whole-program", "--split=max", "-v", compile("one", source), compile("two", two), "-o", "out.cubin")...)
			cmd.Env = append(cmd.Environ(), "PTXLINK_CACHE_DIR="+p.path("cache"))
			printed, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v:\n%s", err, printed)
			}
			return strings.Count(string(printed), " -ewp"), testenv.ReadFile(t, p.path("out.cubin"))
		}
		before, _ := link(fmt.Sprintf(one, "", "x + 1"))
		edited := fmt.Sprintf(one, added, "added(x) + 1")
		after, warm := link(edited)
		if _, cold := link(edited, "--no-cache"); before != 3 || after != 1 || !bytes.Equal(warm, cold) {
			t.Errorf("with %q, %d kernels were assembled and then %d, and the bytes are a cold link's: %v", flags, before, after, bytes.Equal(warm, cold))
		}
	}
}

// It has virtual functions of two bases, new and delete, an nvstd::function, and a pointer that goes through the host.
func TestGPUVirtualFunctionsAndPointers(t *testing.T) {
	for name, flags := range map[string][2][]string{"lineinfo": {{"-lineinfo"}, {"--split=none"}}, "units": {nil, {"--split=max"}}, "debug": {{"-G"}, nil}} {
		t.Run(name, func(t *testing.T) {
			newProject(t).checkProgram("88770 4344 9600 14240 64", func(p project) {
				header, args := string(testenv.ReadFile(t, "testdata", "virtual.cuh")), slices.Concat(flags[1], []string{"--whole-program"})
				for _, file := range []string{"virtual", "shapes"} {
					args = append(args, p.compile(file+".o", header+p.source(file), append(flags[0], "-dc", "-arch=sm_90")...))
				}
				p.cc("program", p.staticlib("libout.a", args...)...)
			})
		})
	}
}
