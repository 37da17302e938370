package devicelink

import (
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

const both80 = "-gencode=arch=compute_80,code=[sm_80,compute_80]"

func (p project) rustGCD() []string {
	const source = `#![no_std]
#[unsafe(no_mangle)]
pub extern "C" fn gcd(mut a: u32, mut b: u32) -> u32 {
    while let Some(rest) = a.checked_rem(b) { (a, b) = (b, rest) }
    a
}`
	return []string{testenv.CompileRust(p.t, testenv.Crate{Name: "gcd", Source: source, Type: "rlib", Opt: "3"}).Path}
}

// says links, and requires an exit code and some texts.
func (p project) says(code int, args []string, wants ...string) {
	p.t.Helper()
	cmd := p.command(testenv.Ptxlink(p.t), slices.Concat(p.flags, args)...)
	output, _ := cmd.CombinedOutput()
	if missing := slices.DeleteFunc(wants, func(s string) bool { return strings.Contains(string(output), s) }); cmd.ProcessState.ExitCode() != code || len(missing) > 0 {
		p.t.Errorf("%v, without %q:\n%s", cmd.ProcessState, missing, output)
	}
}

// linkedPTX returns that of the device-link object, and not of the inputs.
func (p project) linkedPTX(args ...string) string {
	p.ptxlink(append(args, "-o", "link.o")...)
	listing, _ := p.command(testenv.CUDATool(p.t, "cuobjdump"), "-ptx", "link.o").Output()
	return string(listing)
}

func TestLaterGPUsGetWhatTheDriverWouldNotFind(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		caller := p.nvcc("gcd", "-arch=sm_80")
		p.ptxlink(append(p.rustGCD(), "-dlink", "-r", "--arch=sm_80,sm_90", "-o", "crate.o")...)
		p.ptxlink(append(p.rustGCD(), caller, "-dlink", "-r", "-o", "both.o")...)
		for _, args := range [][]string{
			{caller, "crate.o", both80},
			{"both.o", both80},
			append(p.rustGCD(), caller, both80),
			append(p.rustGCD(), caller),
			{p.compile("gcd.ptx", gcdSource, "-ptx", "-rdc=true", "-arch=sm_80"), caller, both80},
		} {
			if code := p.linkedPTX(args...); !strings.Contains(code, ".target sm_80") || !strings.Contains(code, "find_gcd") || strings.Contains(code, ".extern .func") {
				t.Errorf("%q: the PTX is not the whole program:\n%s", args, code)
			}
		}
		if code := p.linkedPTX(p.nvcc("roots", "-arch=sm_80"), p.nvcc("math", "-arch=sm_80"), both80); strings.Contains(code, ".entry") {
			t.Errorf("the objects' own PTX would have done:\n%s", code)
		}
	})
}

func TestLaterGPUsAreSparedTheDriversFaults(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		first, second := p.tableFiles(".o", "-dc", "-arch=sm_90")
		for _, inputs := range [][]string{{first, second}, {p.nvcc("dynamic")}} {
			if code := p.linkedPTX(inputs...); !strings.Contains(code, ".entry") {
				t.Errorf("%q: the link has no PTX of its own", inputs)
			}
		}
	})
}

func TestPTXThatCannotBeMade(t *testing.T) {
	p := newProject(t)
	caller := p.named("caller.o", p.nvcc("gcd", only80))
	p.says(1, append(p.rustGCD(), caller, both80, "-o", "link.o"), "compute_80 is asked for", "caller.o has only sm_80", "leave out compute_80")
	p.ptxlink(append(p.rustGCD(), caller, only80, "-o", "link.o")...)
	// nvcc links this, as it must for a library that comes with no PTX.
	p.says(0, []string{caller, p.compile("callee.o", gcdSource, "-dc", "-arch=sm_80"), both80, "-o", "link.o"}, "warning: compute_80 is asked for")
}

func TestDoctorSeesWhatTheDriversLinkWouldLack(t *testing.T) {
	p := newProject(t)
	caller, doctor := p.nvcc("gcd", "-arch=sm_80"), []string{"doctor", "libout.a", "--arch", "sm_90", "--driver", "580"}
	p.staticlib("libout.a", caller, p.compile("gcd80.cubin", gcdSource, "-cubin", "-rdc=true", "-arch=sm_80"))
	p.says(1, doctor, "which lack gcd")
	p.staticlib("libout.a", caller, p.compile("callee.o", gcdSource, "-dc", "-arch=sm_80"))
	p.says(0, doctor, "will load on sm_90")
}

// On a GPU after sm_89, these run from the link's own PTX.
func TestGPULaterThanTheMachineCode(t *testing.T) {
	for name, c := range map[string]struct {
		want   string
		inputs func(p project) []string
	}{
		"Rust": {"21", func(p project) []string { return append(p.rustGCD(), p.nvcc("gcd", "-arch=sm_80"), both80) }},
		"private names": {"7 9", func(p project) []string {
			extra := p.compile("extra.ptx", "__global__ void extra() {}", "-ptx", "-rdc=true", "-arch=sm_80")
			return []string{p.nvcc("private", "-arch=sm_80"), extra, both80}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, c.want, func(p project) { p.cc("program", p.staticlib("libout.a", c.inputs(p)...)...) })
		})
	}
}

func TestKernelsThatNothingWouldRegisterAreRefused(t *testing.T) {
	p := newProject(t)
	p.says(1, []string{"-dlink", p.named("math.o", p.clang("math", newDriver)), "-o", "link.o"}, "math.o is from clang's new offload driver", "--emit staticlib")
	p.says(1, []string{p.compile("k.ptx", "__global__ void k() {}", "-ptx", "-arch=sm_90"), "-o", "libk.a"}, "no program could launch k()", "--emit fatbin")
}

func TestStaticKernelsOfOneName(t *testing.T) {
	eachMode(t, func(_ *testing.T, p project) {
		const source = "static __global__ void k() {}\nvoid LAUNCH() { k<<<1, 1>>>(); }"
		p.ptxlink(p.compile("a.o", source, "-DLAUNCH=a", "-dc", "-arch=sm_90"), p.compile("b.o", source+"\n", "-DLAUNCH=b", "-dc", "-arch=sm_90"), "-o", "link.o")
	})
}

func TestACallThatDoesNotMatchNamesBothInputs(t *testing.T) {
	eachMode(t, func(_ *testing.T, p project) {
		caller := p.compile("caller.o", "extern \"C\" __device__ double gcd(double);\n__global__ void k(double *p) { *p = gcd(*p); }", "-dc", "-arch=sm_90")
		p.says(1, append(p.rustGCD(), p.named("caller.o", caller), "-o", "link.o"), "a call of gcd does not match its definition", "caller.o", ".rlib", ".b64")
	})
}

// twoLibraries device-links callee.o into each of two shared libraries, and makes a program that runs both.
func (p project) twoLibraries() {
	for _, name := range []string{"first", "second"} {
		source := strings.ReplaceAll(p.source("gcd"), "int main()", "extern \"C\" void "+name+"()")
		source = strings.NewReplacer("find_gcd", name+"_gcd", "answer", name+"_answer").Replace(source)
		objects := []string{p.compile(name+".o", source, "-dc", "-arch=sm_90"), p.compile("callee.o", gcdSource, "-dc", "-arch=sm_90")}
		flags := strings.Fields(p.ptxlink(append(objects, "-dlink", "-o", "link.o", "--cudart=static", "--print-link-flags")...))
		p.cc("lib"+name+".so", slices.Concat(objects, []string{"link.o", "-shared"}, flags)...)
	}
	p.write("main.c", []byte("void first(void), second(void);\nint main(void) { first(); second(); }"))
	p.cc("main", "main.c", "-L.", "-lfirst", "-lsecond", "-Wl,-rpath,$ORIGIN")
}

func TestALibraryRegistersWithItsOwnLink(t *testing.T) {
	p := newProject(t)
	p.twoLibraries()
	if relocations := p.run(testenv.Program(t, "readelf"), "-rW", "libsecond.so"); strings.Contains(relocations, "__cudaRegisterLinkedBinary") {
		t.Errorf("the first library could take its place:\n%s", relocations)
	}
}

func TestGPUOneObjectInTwoLibraries(t *testing.T) {
	dir := testenv.Stored(t, "build", func(dir string) {
		p := newProject(t)
		p.dir = dir
		p.twoLibraries()
	})
	testenv.GPU(t)
	if got := (project{t: t, dir: dir}).run(dir + "/main"); strings.Join(strings.Fields(got), " ") != "21 21" {
		t.Errorf("it printed %q", got)
	}
}

func TestPtxassNoticesAreShown(t *testing.T) {
	const source = `#include <cstdio>
__global__ void k(float *p, unsigned long long d) {
    float a = p[0], b = p[1], c = p[2], e = p[3];
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"
                 : "+f"(a), "+f"(b), "+f"(c), "+f"(e) : "l"(d));
    printf("between\n");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(a), "+f"(b), "+f"(c), "+f"(e));
    p[0] = a + b + c + e;
}`
	p := newProject(t)
	code := p.compile("k.ptx", source, "-ptx", "-arch=sm_90a")
	for range 2 { // the second is from the cache
		p.says(0, []string{code, "-o", "k.cubin"}, "Potential Performance Loss")
	}
}
