package doctor_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/command/doctor"
	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

func platform(t *testing.T, driver string, sm int) doctor.Platform {
	t.Helper()
	p, err := doctor.ParseDriver(driver)
	testenv.Check(t, err)
	p.GPUs = []doctor.GPU{{Arch: target.Arch{SM: sm}}}
	return p
}

func TestParseDriver(t *testing.T) {
	for driver, want := range map[string]string{
		"535": "12.2", "535.104.05": "12.2", "R580": "13.0", "537.13": "12.2", "12.4": "12.4",
		"12": "error", "340": "error", "new": "error", "5350": "error",
	} {
		version, err := doctor.ParseDriver(driver)
		got := version.Driver.String()
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", driver, got, want)
		}
	}
}

// expect checks that the problems mention want, or that there are none if it is empty.
func expect(t *testing.T, name string, findings []doctor.Finding, want string) {
	t.Helper()
	if doctor.HasProblem(findings) != (want != "") || !strings.Contains(fmt.Sprint(findings), want) {
		t.Errorf("%s: got %v, want %q", name, findings, want)
	}
}

func TestCheck(t *testing.T) {
	tools := func(rustLLVM, haveLLVM, cudaMajor, cudaMinor int) doctor.Tools {
		return doctor.Tools{
			Rustc:    doctor.Rustc{Path: "rustc", LLVM: rustLLVM},
			LLVMs:    []llvm.Installation{{Version: haveLLVM}},
			Toolkits: []*cuda.Toolkit{{Root: t.TempDir(), Version: target.CUDA{Major: cudaMajor, Minor: cudaMinor}}},
		}
	}
	good := tools(22, 22, 13, 0)
	expect(t, "all well", doctor.Check(good, platform(t, "580", 90)), "")
	expect(t, "no driver", doctor.Check(good, doctor.Platform{Here: true}), "")
	expect(t, "broken driver", doctor.Check(good, doctor.Platform{Here: true, DriverErr: errors.New("mismatch")}), "nvidia-smi")
	expect(t, "old LLVM", doctor.Check(tools(22, 19, 13, 0), platform(t, "580", 90)), "install LLVM 22")
	expect(t, "old driver", doctor.Check(good, platform(t, "535", 90)), "driver 580")
	expect(t, "newer PTX", doctor.Check(tools(22, 22, 12, 8), platform(t, "535", 90)), "--emit cubin")
	expect(t, "old GPU", doctor.Check(good, platform(t, "580", 61)), "sm_61")
	expect(t, "new GPU", doctor.Check(doctor.Tools{}, platform(t, "535", 120)), "driver 570")
}

type sample struct {
	name string
	data []byte
	want string // on sm_90 with driver 580
}

func samples(t *testing.T) []sample {
	t.Helper()
	nvcc := func(source string, flags ...string) []byte {
		path, err := cudacc.Nvcc("k.out", source, flags...)
		testenv.Check(t, err)
		return testenv.ReadFile(t, path)
	}
	ptx := func(version, target, rest string) []byte {
		return fmt.Appendf(nil, ".version %s\n.target %s\n.address_size 64\n%s\n", version, target, rest)
	}
	const (
		entry   = ".visible .entry k() { ret; }"
		plain   = "__global__ void k(int *p) { *p = 1; }"
		calling = "__device__ int step(); __global__ void k(int *p) { *p = step(); }"
	)
	return []sample{
		{"older PTX", ptx("7.0", "sm_80", entry), ""},
		{"PTX for a later GPU", ptx("8.7", "sm_120", entry), "no code for sm_90"},
		{"PTX newer than any driver", ptx("99.0", "sm_90", entry), "is PTX 99.0"},
		{"PTX older than its target", ptx("7.0", "sm_90", entry), "raise its .version to 7.8"},
		{"parameters over the limit", ptx("7.8", "sm_90", ".visible .entry k(.param .align 8 .b8 block[8192]) { ret; }"), "ptxas refuses"},
		{"unknown instruction", ptx("7.8", "sm_90", ".visible .entry k() { leap; }"), "line 4"},
		{"unused extern", ptx("7.8", "sm_90", ".extern .func f();"+entry), ""},
		{"extern function", ptx("7.8", "sm_90", ".extern .func f(); .visible .entry k() { call f, (); ret; }"), "unresolved externs: f"},
		{"byte order mark", append([]byte("\ufeff"), ptx("7.8", "sm_90", entry)...), "byte order mark"},
		{"accent in a comment", ptx("7.8", "sm_90", entry+"// é"), "not ASCII"},
		{"printf", nvcc("#include <cstdio>\n__global__ void k() { printf(\"x\"); }", "-ptx"), ""},
		{"cubin", nvcc(plain, "-cubin", "-arch=sm_90"), ""},
		{"relocatable cubin", nvcc(plain, "-cubin", "-rdc=true", "-arch=sm_90"), ""},
		{"older cubin", nvcc(plain, "-cubin", "-arch=sm_80"), "only cubin for sm_80"},
		{"cubin with an extern", nvcc(calling, "-cubin", "-rdc=true", "-arch=sm_90"), "unresolved externs: step()"},
		{"fatbin with PTX", nvcc(plain, "-fatbin", "-arch=sm_80"), ""},
		{"fatbin without", nvcc(plain, "-fatbin", "-gencode=arch=compute_80,code=sm_80"), "no code for sm_90"},
		{"object", nvcc(plain, "-c", "-arch=sm_90"), ""},
		{"relocatable object", nvcc(calling, "-dc", "-arch=sm_90"), "awaits a device link"},
		{"IR", []byte(`target triple = "nvptx64-nvidia-cuda"`), "link it first"},
	}
}

func (s sample) describe(t *testing.T) *inspect.Item {
	reader := inspect.Reader{MaxUnpacked: 1 << 20, MaxNesting: 1}
	return reader.Bytes(t.Context(), s.name, s.data)
}

func (s sample) check(t *testing.T, p doctor.Platform) doctor.Verdict {
	store := &doctor.PTXStore{}
	reader := inspect.Reader{MaxUnpacked: 1 << 24, MaxNesting: 1, OnCode: store.Keep}
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	file := doctor.File{Item: reader.Bytes(t.Context(), s.name, s.data), Data: s.data, PTX: store}
	return doctor.CheckFile(t.Context(), file, doctor.Tools{Toolkits: []*cuda.Toolkit{toolkit}}, p)[0]
}

func TestADriverPastTheTableIsAtLeastTheLast(t *testing.T) {
	s := sample{name: "later", data: []byte(".version 11.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }")}
	expect(t, "known driver", s.check(t, platform(t, "610", 90)).Findings, "is PTX 11.0")
	if findings := s.check(t, platform(t, "700", 90)).Findings; doctor.HasProblem(findings) || len(findings) != 1 {
		t.Errorf("got %v, want one note", findings)
	}
}

func TestPrograms(t *testing.T) {
	const main = "#ifndef NONE\n__global__ void k(int *p) { *p = 1; }\n#endif\nint main() {}"
	later, err := cudacc.Nvcc("later.o", "__global__ void later() {}", "-c", "-gencode=arch=compute_100,code=sm_100")
	testenv.Check(t, err)
	for name, c := range map[string]struct {
		flags          []string
		want           string
		loads, inParts bool
	}{
		"linked again by the driver": {[]string{"-rdc=true", "-arch=sm_80"}, "the driver will compile and link", true, false},
		"nothing to link again":      {[]string{"-rdc=true", "-gencode=arch=compute_80,code=sm_80"}, "only cubin for sm_80", false, false},
		"one kernel for later GPUs":  {[]string{"-arch=sm_90", later}, "later()", true, true},
		"no kernel at all":           {[]string{"-gencode=arch=compute_80,code=sm_80", "-DNONE"}, "none of its fatbins holds a kernel", true, false},
		"every kernel for others":    {[]string{"-gencode=arch=compute_80,code=sm_80", later}, "only cubin for sm_100", false, false},
	} {
		path, err := cudacc.Nvcc("program", main, c.flags...)
		testenv.Check(t, err)
		v := sample{name: name, data: testenv.ReadFile(t, path)}.check(t, platform(t, "580", 90))
		if doctor.HasProblem(v.Findings) == c.loads || v.Partly != c.inParts || !strings.Contains(fmt.Sprint(v.Findings), c.want) {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestCheckFile(t *testing.T) {
	for _, s := range samples(t) {
		expect(t, s.name, s.check(t, platform(t, "580", 90)).Findings, s.want)
		if s.name == "cubin" {
			expect(t, "cubin, old driver", s.check(t, platform(t, "470", 90)).Findings, "was built with CUDA")
			expect(t, "cubin, no GPU", s.check(t, doctor.Platform{Here: true}).Findings, "no GPU")
		}
	}
}

// TestGPUVerdicts holds what doctor works out by itself against what the driver does.
func TestGPUVerdicts(t *testing.T) {
	dir := testenv.Stored(t, "samples", func(dir string) {
		for _, s := range samples(t) {
			testenv.Check(t, os.WriteFile(filepath.Join(dir, s.name), s.data, 0o666))
		}
	})
	ctx := testenv.GPU(t)
	here := doctor.FindPlatform()
	supposed := doctor.Platform{Driver: here.Driver, GPUs: []doctor.GPU{{Arch: here.GPUs[0].Arch}}}
	files, err := os.ReadDir(dir)
	testenv.Check(t, err)
	for _, file := range files {
		s := sample{name: file.Name(), data: testenv.ReadFile(t, dir, file.Name())}
		if s.describe(t).Kind == inspect.Object {
			continue // the CUDA runtime loads these, not the driver
		}
		_, err := ctx.Load(s.data)
		if s.name == "cubin with an extern" {
			// The driver loads this without a word, though its kernel calls a function that is nowhere.
			expect(t, s.name, s.check(t, here).Findings, "unresolved externs: step()")
			continue
		}
		if findings := s.check(t, supposed).Findings; (err == nil) == doctor.HasProblem(findings) {
			t.Errorf("%s: doctor says %v, and the driver %v", s.name, findings, err)
		}
		if v := s.check(t, here); err == nil && (!v.Tried || len(v.Findings) > 0) {
			t.Errorf("%s: with the driver's help, doctor says %+v", s.name, v)
		}
	}
}

func TestTheNamedSysrootIsWhereCoreIsLookedFor(t *testing.T) {
	testenv.Setenv(t)
	for sysroot, want := range map[string]bool{testenv.Rust(t).Sysroot: true, t.TempDir(): false} {
		t.Setenv("PTXLINK_SYSROOT", sysroot)
		tools := doctor.FindTools(t.Context(), "", "")
		if said := fmt.Sprint(doctor.Check(tools, doctor.Platform{})); tools.Rustc.HasTarget != want || strings.Contains(said, "PTXLINK_SYSROOT") == want {
			t.Errorf("with %s: %+v, and %s", sysroot, tools.Rustc, said)
		}
	}
}
