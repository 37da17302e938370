package devicelink

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// bare runs a stand-in as rules_cuda does, with nothing but a PATH that has no CUDA on it.
func (p project) bare(program string, args ...string) string {
	p.t.Helper()
	cmd := p.command(p.path(program), args...)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	return testenv.Output(p.t, cmd)
}

func (p project) script(name, body string) {
	testenv.Check(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
	testenv.Check(p.t, os.WriteFile(p.path(name), []byte("#!/bin/sh\n"+body), 0o700))
}

func TestNvccStandInHandsOverAllButDeviceLinks(t *testing.T) {
	p := newProject(t)
	p.ptxlink("setup", "first")
	p.ptxlink("setup", "second")
	testenv.Check(t, os.Mkdir(p.path("linked"), 0o777))
	testenv.Check(t, os.Symlink(testenv.Ptxlink(t), p.path("linked/nvcc")))
	p.script("real/nvcc", `printf '[%s]' "$@"; cat; echo warned >&2; test "$1" != --die || kill -TERM $$; exit 7`)
	run := func(args ...string) (string, *os.ProcessState) {
		cmd := p.command(p.path("first/nvcc"), args...)
		cmd.Env = []string{"PATH=" + strings.Join([]string{p.path("first"), p.path("linked"), p.path("second"), p.path("real"), "/usr/bin:/bin"}, ":")}
		cmd.Stdin = strings.NewReader("input ")
		output, _ := cmd.CombinedOutput()
		return string(output), cmd.ProcessState
	}
	for line, want := range map[string]string{
		"-c|a b.cu||--|$x":                          "[-c][a b.cu][][--][$x]",
		"a.o|b.o|-o|-dlink":                         "[a.o][b.o][-o][-dlink]",
		"-dlink|a.cu|b.o":                           "[-dlink][a.cu][b.o]",
		"--version":                                 "[--version]",
		"-dlink|--help":                             "[-dlink][--help]",
		"-dc|--whole-program|--split|none|a.cu":     "[-dc][a.cu]",
		"-dc|-Xcompiler|--no-cache|--no-cache|a.cu": "[-dc][-Xcompiler][--no-cache][a.cu]",
		"-dlink|-yet-to-come|a.o":                   "ptxlink: warning: unknown flag: -yet-to-come; leaving this link to " + p.path("real/nvcc") + "\n[-dlink][-yet-to-come][a.o]",
	} {
		if got, state := run(strings.Split(line, "|")...); got != want+"input warned\n" || state.ExitCode() != 7 {
			t.Errorf("%s: %v, after %q", line, state, got)
		}
	}
	if _, state := run("--die"); state.String() != "signal: terminated" {
		t.Errorf("a signal ended it as %v", state)
	}

	// As ccache does, this one looks for the next nvcc, and finds ours.
	p.script("real/nvcc", `exec "${0%/*}/../second/nvcc" "$@"`)
	if got, state := run("--version"); !state.Success() || !strings.Contains(got, "Cuda compiler driver") {
		t.Errorf("%v, after %q", state, got)
	}
}

func TestGPUStandInsWithOnlyPATH(t *testing.T) {
	t.Run("nvcc", func(t *testing.T) {
		newProject(t).checkProgram("28 103", func(p project) {
			p.ptxlink("setup", "tools")
			p.bare("tools/nvcc", "-arch=sm_90", "-dc", "--whole-program", p.write("math.cu", []byte(p.source("math"))))
			p.bare("tools/nvcc", "-arch=sm_90", "--device-link", "--frandom-seed=x", "--whole-program", "--map=map", "math.o", p.nvcc("roots"))
			p.bare("tools/cuda/bin/nvcc", "--no-device-link", "math.o", p.nvcc("roots"), "a_dlink.o", "-Xlinker=-s", "-o", "program")
			if !bytes.Contains(testenv.ReadFile(t, p.path("map")), []byte("roots")) {
				t.Error("the map lacks the kernel")
			}
			testenv.Check(t, os.RemoveAll(p.path("tools")))
		})
	})
	t.Run("nvlink", func(t *testing.T) {
		newProject(t).checkProgram("28 103", func(p project) {
			p.ptxlink("setup", "tools", "--", "--whole-program")
			objects := []string{p.clang("roots", oldDriver), p.clang("math", oldDriver)}
			p.bare("tools/nvlink", append(objects, "--arch=sm_90", "--register-link-binaries=modules.h", "--output-file=linked.cubin", "tools/cuda/lib64/libcudadevrt.a")...)
			p.run(testenv.CUDATool(t, "fatbinary"), "-64", "--link", "--embedded-fatbin=fatbin.h", "--image3=kind=elf,sm=90,file=linked.cubin")
			p.run(testenv.Program(t, "g++"), slices.Concat([]string{
				"-I.", "-Itools/cuda/include", `-DREGISTERLINKBINARYFILE="modules.h"`, `-DFATBINFILE="fatbin.h"`, "-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__",
				"-D__NV_EXTRA_INITIALIZATION=", "-D__NV_EXTRA_FINALIZATION=", "-xc++", "tools/cuda/bin/crt/link.stub", "-xnone",
			}, objects, []string{"-Ltools/cuda/lib64", "-lcudart_static", "-s", "-o", "program"})...)
			testenv.Check(t, os.RemoveAll(p.path("tools")))
		})
	})
}

func TestNvlinkStandInAgreesWithNvlink(t *testing.T) {
	p := newProject(t)
	p.ptxlink("setup", "tools")
	cubin := func(name string) string {
		return p.compile(name+".cubin", p.source(name), "-cubin", "-rdc=true", "-arch=sm_90")
	}
	p.write("options", []byte("-arch sm_90 -m64 -cpu-arch=X86_64 --suppress-stack-size-warning"))
	for _, args := range [][]string{
		{"-arch", "sm_90", cubin("roots"), cubin("math")},
		{"-arch", "sm_90", cubin("roots"), cubin("math"), "-lm", "-Ltools/cuda/lib64", "-lcudart_static"},
		{"--arch=sm_90", "-r", cubin("roots")},
		{"-optf", "options", p.nvcc("nested"), "-L.", "-Ltools/cuda/lib64", "-lmath", "-lcudadevrt", "--register-link-binaries", "modules.h", "--host-ccbin", "gcc"},
	} {
		p.archive("libmath.a", p.nvcc("math"))
		link := func(nvlink string) []string {
			p.run(nvlink, append(args, "-o", "linked.cubin")...)
			modules, _ := os.ReadFile(p.path("modules.h"))
			isOurs := func(line string) bool { return strings.Contains(line, ".protected") }
			return append(p.symbols("linked.cubin"), slices.DeleteFunc(slices.Sorted(strings.Lines(string(modules))), isOurs)...)
		}
		if got, want := link(p.path("tools/nvlink")), link(testenv.CUDATool(t, "nvlink")); !slices.Equal(got, want) {
			t.Errorf("%q: got\n%s\nwant\n%s", args, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	if version := p.bare("tools/nvlink", "--version"); !strings.Contains(version, "Cuda linker") {
		t.Errorf("--version prints %q", version)
	}
}

func TestNvlinkStandInSparesItsInputs(t *testing.T) {
	p := newProject(t)
	p.ptxlink("setup", "tools")
	const roots = "roots.o"
	p.write(roots, testenv.ReadFile(t, p.nvcc("roots")))
	p.archive("libmath.a", p.nvcc("math"))
	for file, args := range map[string][]string{
		roots:       {"-o", roots},
		"libmath.a": {"-o", "linked.cubin", "--register-link-binaries", "libmath.a"},
	} {
		before := testenv.ReadFile(t, p.path(file))
		output, err := p.command(p.path("tools/nvlink"), append([]string{"-arch", "sm_90", roots, "-L.", "-lmath"}, args...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "both an input and an output") || !slices.Equal(before, testenv.ReadFile(t, p.path(file))) {
			t.Errorf("%q: %v after\n%s", args, err, output)
		}
	}
}

func TestSetupReplacesOnlyItsOwnFiles(t *testing.T) {
	p := newProject(t)
	p.ptxlink("setup", "again")
	p.ptxlink("setup", "again", "--", "--no-cache")
	p.script("taken/nvcc", "true")
	for want, args := range map[string][]string{
		"taken/nvcc exists, and ptxlink did not write it": {"taken"},
		"unknown flag: --whole-programme":                 {"new", "--", "--whole-programme"},
		"is not a CUDA toolkit":                           {"new", "--cuda-path=taken"},
	} {
		output, err := p.command(testenv.Ptxlink(t), append([]string{"setup"}, args...)...).CombinedOutput()
		if left, _ := filepath.Glob(p.path("[tn]*/*")); err == nil || !strings.Contains(string(output), want) || len(left) != 1 {
			t.Errorf("%q: %v, leaving %q, after\n%s", args, err, left, output)
		}
	}
}

// The extension is built where it runs, since only such a machine has PyTorch for CUDA.
func TestGPUPyTorchExtension(t *testing.T) {
	testenv.GPU(t)
	if exec.Command("python3", "-c", "import torch").Run() != nil {
		t.Skip("needs PyTorch beside the GPU")
	}
	p := newProject(t)
	p.copySources(filepath.Join(testenv.Root(t), "examples", "cuda-pytorch"))
	p.ptxlink("setup", "tools", "--", "--time-trace", p.path("trace.json"))
	p.tool("env", "PYTORCH_NVCC="+p.path("tools/nvcc"), "python3", "setup.py", "build_ext", "--inplace")
	if printed := p.tool("python3", "check.py"); !strings.Contains(printed, "agrees") || len(testenv.ReadFile(t, p.path("trace.json"))) == 0 {
		t.Errorf("it printed %s", printed)
	}
}
