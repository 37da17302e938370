package devicelink

import (
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func (p project) kernels(file string) []string {
	var names []string
	for _, line := range p.symbols(file) {
		if fields := strings.Fields(line); slices.Contains(fields, "STO_ENTRY") {
			names = append(names, fields[len(fields)-1])
		}
	}
	slices.Sort(names)
	return names
}

func TestKernelsAreDroppedAsNVCCDropsThem(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		unlaunched, math := p.nvcc("unlaunched"), p.nvcc("math")
		hostOnly := p.compile("host.o", "void f() {}", "-c")
		for _, c := range []struct {
			args  []string
			drops bool
		}{
			{[]string{math}, true},
			{nil, true}, // only a dropped kernel calls it
			{[]string{p.nvcc("math", "-gencode=arch=compute_90,code=sm_90"), "-Xnvlink=-kernels-used=plain,-kernels-used=parent"}, true},
			{[]string{math, hostOnly}, false},
			{[]string{math, "-Xnvlink=-ignore-host-info"}, false},
			{[]string{math, "-G"}, false},
		} {
			args := append([]string{"-dlink", "-arch=sm_90", unlaunched}, c.args...)
			p.run(testenv.CUDATool(t, "nvcc"), append(args, "-o", "theirs.o")...)
			p.ptxlink(append(args, "-o", "ours.o")...)
			got, want := p.kernels("ours.o"), p.kernels("theirs.o")
			if !slices.Equal(got, want) || c.drops == strings.Contains(strings.Join(got, " "), "own_unused") {
				t.Errorf("%q: got\n%s\nwant\n%s", c.args, got, want)
			}
		}
		// nvlink keeps the child of a dropped kernel, and so needs what that calls.
		const orphan = `extern "C" __device__ unsigned gcd(unsigned, unsigned);
			__global__ void child(unsigned *p) { *p = gcd(*p, 6); }
			__global__ void parent() { child<<<1, 1>>>(nullptr); }
			__global__ void other() {}
			void f() { other<<<1, 1>>>(); }`
		p.ptxlink("-dlink", p.compile("orphan.o", orphan, "-dc", "-gencode=arch=compute_90,code=sm_90"), p.compile("gcd.ptx", gcdSource, "-ptx", "-rdc=true", "-arch=sm_80"))

		p.staticlib("libout.a", unlaunched, math)
		if !strings.Contains(strings.Join(p.kernels("libout.a"), " "), "plain_too") {
			t.Error("a library has lost a kernel that its user may launch")
		}
	})
}

func TestGPUFinalLinkByNVCC(t *testing.T) {
	for name, build := range map[string]func(p project, nvcc string){
		"objects": func(p project, nvcc string) {
			p.run(nvcc, "-arch=sm_90", p.nvcc("unlaunched"), p.nvcc("math"), "-Xlinker=-s", "-o", "program")
		},
		"shared library": func(p project, nvcc string) {
			p.run(nvcc, "-arch=sm_90", "-shared", p.nvcc("unlaunched"), p.nvcc("math"), "-Xlinker=-s", "-o", "libprogram.so")
			p.cc("program", "-L.", "-lprogram", "-Wl,-rpath,$ORIGIN")
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, "31", func(p project) { build(p, p.setUp("nvcc")) })
		})
	}
}

// setUp runs ptxlink setup with the project's flags, in a folder that is not stored, and returns one of its programs.
func (p project) setUp(program string) string {
	dir := p.t.TempDir()
	p.run(testenv.Ptxlink(p.t), append([]string{"setup", dir, "--"}, p.flags...)...)
	return dir + "/" + program
}
