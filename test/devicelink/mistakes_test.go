package devicelink

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// named copies a file into the project, so that messages have a short name for it.
func (p project) named(name, path string) string {
	return p.write(name, testenv.ReadFile(p.t, path))
}

func (p project) write(name string, data []byte) string {
	testenv.Check(p.t, os.WriteFile(p.path(name), data, 0o600))
	return name
}

// fromTheFuture returns math.o as if CUDA 99.1 had built it.
func (p project) fromTheFuture() string {
	object := testenv.ReadFile(p.t, p.nvcc("math", "-gencode=arch=compute_90,code=sm_90", "--no-compress"))
	_, note, found := bytes.Cut(object, []byte("NVIDIA Corp\x00\x02\x00\x5a\x00"))
	if !found {
		p.t.Fatal("the cubin has no note of its toolkit")
	}
	binary.LittleEndian.PutUint16(note, 991)
	return p.write("math.o", object)
}

const (
	only80 = "-gencode=arch=compute_80,code=sm_80"
	only90 = "-gencode=arch=compute_90,code=sm_90"
)

var mistakes = []struct {
	name   string
	inputs func(p project) []string
	want   []string // the cause and the fix
}{
	{"no code for the architecture", func(p project) []string {
		return []string{only80, only90, p.nvcc("roots", only80, only90), p.archive("libmath.a", p.nvcc("math", only80))}
	}, []string{"libmath.a, member math.o has no code for sm_90", "it has sm_80", "add -gencode arch=compute_90,code=sm_90", "--arch sm_80"}},
	{"no code for the architecture from clang", func(p project) []string {
		return []string{"-arch=sm_80", p.named("math.o", p.clang("math", newDriver))}
	}, []string{"math.o has no code for sm_80", "it has sm_90", "add --offload-arch=sm_80"}},
	{"no shared architecture", func(p project) []string {
		return []string{p.named("roots.o", p.nvcc("roots")), p.named("math.o", p.nvcc("math", only80))}
	}, []string{"share no architecture", "roots.o has compute_90, sm_90", "math.o has sm_80", "the same -gencode"}},
	{"defined for another architecture", func(p project) []string {
		return []string{p.nvcc("gcd"), p.archive("libgcd.a", p.compile("gcd80.cubin", gcdSource, "-cubin", "-rdc=true", "-arch=sm_80"))}
	}, []string{"undefined symbol: gcd", "gcd80.cubin defines it for sm_80 only; this link is for sm_90", "add -gencode"}},
	{"undefined", func(p project) []string {
		return []string{p.archive("libroots.a", p.nvcc("roots"))}
	}, []string{"undefined symbol: mysqrt(double)", "called by  void roots<3>() (libroots.a, member roots.o)", "add the object"}},
	{"undefined variable", func(p project) []string {
		return []string{p.named("roots.o", p.nvcc("roots"))}
	}, []string{"undefined symbol: scale\n  used by  void roots<3>() (roots.o)", "add the object or library that defines it"}},
	{"undefined in LTO IR", func(p project) []string {
		return []string{p.named("nested.o", p.nvcc("nested", onlyLTO))}
	}, []string{"undefined symbol: mysqrt(double)", "nested.o, which holds only LTO IR", "add the object"}},
	{"callee without -dc", func(p project) []string {
		return []string{p.nvcc("nested"), p.named("math.o", p.compile("math.o", p.source("math"), "-c", "-arch=sm_90"))}
	}, []string{"undefined symbol: mysqrt(double)", "called by  child(int)", "math.o defines it, but was compiled without -dc", "compile with nvcc -dc"}},
	{"callee without -fgpu-rdc", func(p project) []string {
		whole, err := cudacc.Clang("math.o", p.source("math"), "-c", "--offload-arch=sm_90")
		testenv.Check(p.t, err)
		return []string{p.clang("roots", newDriver), p.named("math.o", whole)}
	}, []string{"undefined symbol: mysqrt(double)", "math.o may define it, but was compiled without -dc or -fgpu-rdc", "clang -fgpu-rdc"}},
	{"newer toolkit", func(p project) []string {
		return []string{p.nvcc("roots"), p.fromTheFuture()}
	}, []string{"math.o was built by CUDA 99.1", "this link uses CUDA", "name CUDA 99.1 or later with --cuda-path"}},
	{"callee already linked", func(p project) []string {
		return []string{p.nvcc("nested"), p.staticlib("libmath.a", p.nvcc("math"))[0]}
	}, []string{"undefined symbol: mysqrt(double)", "math.o defines it, but is already device-linked", "link all the objects at once"}},
	{"defined twice", func(p project) []string {
		return []string{p.nvcc("math"), p.clang("math", newDriver)}
	}, []string{"duplicate symbol: mysqrt(double)", "keep one definition"}},
	{"declared with another type", func(p project) []string {
		user := p.compile("user.o", "extern __device__ long calls;\n__global__ void k() { calls++; }", "-dc", "-arch=sm_90")
		return []string{p.named("user.o", user), p.archive("libmath.a", p.nvcc("math"))}
	}, []string{"calls", "libmath.a, member math.o", "user.o", "make the declaration agree"}},
	{"cut short", func(p project) []string {
		return []string{p.write("math.o", testenv.ReadFile(p.t, p.nvcc("math"))[:1000])}
	}, []string{"math.o: damaged ELF file", "build it again"}},
	{"over the limit", func(p project) []string {
		return []string{"--max-unpacked=100", p.named("math.o", p.nvcc("math"))}
	}, []string{"math.o: the inputs unpack to more than 100 bytes", "--max-unpacked"}},
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			eachMode(t, func(t *testing.T, p project) {
				cmd := p.command(testenv.Ptxlink(t), slices.Concat(m.inputs(p), p.flags, []string{"-o", p.write("libout.a", []byte("earlier"))})...)
				output, _ := cmd.CombinedOutput()
				missing := slices.DeleteFunc(slices.Clone(m.want), func(s string) bool { return strings.Contains(string(output), s) })
				if cmd.ProcessState.ExitCode() != 1 || len(missing) > 0 {
					t.Errorf("%v, without %q:\n%s", cmd.ProcessState, missing, output)
				}
				if string(testenv.ReadFile(t, p.path("libout.a"))) != "earlier" {
					t.Error("the earlier output was changed")
				}
			})
		})
	}
}

func TestNothingToLinkIsAWarning(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		p.write("host.c", []byte("int host;"))
		p.run(testenv.Program(t, "cc"), "-c", "host.c")
		whole := p.named("whole.o", p.compile("whole.o", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }", "-c", "-arch=sm_90"))
		for input, want := range map[string]string{whole: "whole.o was compiled without -dc", "host.o": "warning: "} {
			output, err := p.command(testenv.Ptxlink(t), append(p.flags, "-dlink", "-arch=sm_90", input, "-o", "link.o")...).CombinedOutput()
			if err != nil || !strings.Contains(string(output), want) {
				t.Errorf("%s: %v, without %q:\n%s", input, err, want, output)
			}
			p.run(testenv.CUDATool(t, "nvcc"), "--no-device-link", whole, "link.o", "-o", "program")
		}
	})
}
