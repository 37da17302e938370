// Package assemble tests the links that end in machine code.
package assemble

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

const kernels, twice = "testdata/kernels.ptx", "testdata/twice.ptx"

// run runs ptxlink, and returns its exit code and all that it printed.
func run(t *testing.T, args ...string) (int, string) {
	t.Helper()
	testenv.CUDA(t)
	cmd := testenv.Command(t, testenv.Ptxlink(t), args...)
	printed, _ := cmd.CombinedOutput() // the exit code says
	return cmd.ProcessState.ExitCode(), string(printed)
}

// link links to a new file of the given name.
func link(t *testing.T, name string, args ...string) (path, printed string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	code, printed := run(t, append(args, "-o", path)...)
	if code != 0 {
		t.Fatalf("ptxlink %q: exit %d\n%s", args, code, printed)
	}
	return path, printed
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Check(t, os.WriteFile(path, data, 0o666))
	return path
}

func edited(t *testing.T, path, old, replacement string) string {
	t.Helper()
	return write(t, filepath.Base(path), bytes.Replace(testenv.ReadFile(t, path), []byte(old), []byte(replacement), 1))
}

func relocatable(t *testing.T, arch string, inputs ...string) string {
	t.Helper()
	path, _ := link(t, "part.cubin", append(inputs, "--relocatable", "--arch", arch)...)
	return path
}

// images lists a fatbin's entries as cuobjdump sees them.
func images(t *testing.T, path string) string {
	t.Helper()
	listing := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-lelf", "-lptx", path)
	names := regexp.MustCompile(`sm_\w+\.\w+`).FindAllString(listing, -1)
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestFatbinKeepsPTXForLaterGPUs(t *testing.T) {
	for archs, want := range map[string]string{
		"sm_90,sm_80":            "sm_80.cubin sm_90.cubin sm_90.ptx",
		"sm_80,sm_90a":           "sm_80.cubin sm_80.ptx sm_90a.cubin",
		"compute_75,sm_90,sm_90": "sm_75.ptx sm_90.cubin",
	} {
		if path, _ := link(t, "a.fatbin", kernels, twice, "--arch", archs); images(t, path) != want {
			t.Errorf("--arch %s: got %s, want %s", archs, images(t, path), want)
		}
	}
}

func TestFinishedCubinsArePacked(t *testing.T) {
	older, _ := link(t, "a.cubin", kernels, twice, "--arch", "sm_80")
	newer, _ := link(t, "b.cubin", kernels, twice, "--arch", "sm_90")
	if path, _ := link(t, "a.fatbin", older, newer, "--arch", "sm_80,sm_90"); images(t, path) != "sm_80.cubin sm_90.cubin" {
		t.Errorf("got %s", images(t, path))
	}
}

func TestSameBytesInAnyFolderAndThreadCount(t *testing.T) {
	part := relocatable(t, "sm_90", twice)
	for _, args := range [][]string{{twice, "--arch", "sm_80,sm_90"}, {part}, {twice, "-Xptxas", "-lineinfo"}} {
		var outputs [2][]byte
		for i := range outputs {
			temp := filepath.Join(t.TempDir(), "a, b's $x")
			testenv.Check(t, os.Mkdir(temp, 0o777))
			t.Setenv("TMPDIR", temp)
			path, _ := link(t, "a.fatbin", append(args, kernels, "-j", fmt.Sprint(1+15*i))...)
			outputs[i] = testenv.ReadFile(t, path)
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("left %v behind", left)
			}
		}
		if !bytes.Equal(outputs[0], outputs[1]) {
			t.Errorf("%q: the outputs differ", args)
		}
	}
}

// mixtures returns the inputs of one program, split in each way between PTX and cubins.
func mixtures(t *testing.T) [][]string {
	t.Helper()
	caller, callee := relocatable(t, "sm_90", kernels), relocatable(t, "sm_90", twice)
	var archive bytes.Buffer
	testenv.Check(t, ar.Write(&archive, []ar.File{{Name: "twice.o", Data: testenv.ReadFile(t, callee)}}))
	return [][]string{
		{kernels, callee}, {caller, twice}, {callee, caller}, {write(t, "lib.a", archive.Bytes()), caller},
		{relocatable(t, "sm_90", kernels, callee)},
	}
}

func TestCubinsLinkWithPTXAndEachOther(t *testing.T) {
	for _, inputs := range mixtures(t) {
		path, printed := link(t, "a.cubin", inputs...)
		cubin, err := fatbin.ParseCubin(testenv.ReadFile(t, path))
		testenv.Check(t, err)
		defines := slices.ContainsFunc(cubin.Symbols, func(s fatbin.Symbol) bool { return s.Name == "twice" && s.Defined })
		if cubin.Arch != "sm_90" || cubin.Relocatable || !defines || printed != "" {
			t.Errorf("%q printed %q and gave %+v", inputs, printed, cubin)
		}
	}
}

func TestReport(t *testing.T) {
	want := regexp.MustCompile(`^ARCH +REGISTERS +SPILLS +STACK +SHARED +COOPERATIVE +KERNEL
sm_80 +[1-9]\d* +0 +96 +512 +no +stores\(int\*\)
sm_80 +[1-9]\d* +(0 +0 +0 +no|\? +0 +0 +\?) +doubles
sm_80 +[1-9]\d* +0 +0 +0 +yes +gathers
$`)
	for _, c := range []struct{ output, callee string }{{"a.ptx", twice}, {"a.cubin", twice}, {"a.cubin", relocatable(t, "sm_80", twice)}} {
		_, printed := link(t, c.output, kernels, c.callee, "--arch", "sm_80", "--report")
		if !want.MatchString(printed) || strings.Contains(printed, "?") != (c.callee != twice) {
			t.Errorf("%+v:\n%s", c, printed)
		}
	}
}

func TestReportCountsSpills(t *testing.T) {
	var loads, stores strings.Builder
	for i := range 64 {
		fmt.Fprintf(&loads, "ld.volatile.u32 %%r%d, [%%p];\n", i)
		fmt.Fprintf(&stores, "st.volatile.u32 [%%p], %%r%d;\n", i)
	}
	hungry := write(t, "a.ptx", fmt.Appendf(nil, ".version 7.0\n.target sm_80\n.address_size 64\n"+
		".entry k(.param .u64 p) { .reg .b32 %%r<64>; .reg .b64 %%p; ld.param.u64 %%p, [p];\n%s%s ret; }\n", &loads, &stores))
	_, printed := link(t, "a.cubin", hungry, "--report", "-Xptxas", "-O3,--maxrregcount 32")
	if !regexp.MustCompile(`sm_80 +32 +[1-9]\d+ +[1-9]\d+ +0 +no +k\n`).MatchString(printed) {
		t.Errorf("want 32 registers, spills and stack:\n%s", printed)
	}
}

func TestDryRunShowsEachTool(t *testing.T) {
	path, printed := link(t, "a.fatbin", kernels, relocatable(t, "sm_90", twice), "--dry-run", "-Xptxas=-O1", "-Xnvlink", "-w")
	if !regexp.MustCompile(`^\S*ptxas -arch=sm_90 .* -c -O1\n\S*nvlink -arch=sm_90 .* -w\n.*fatbinary .*\n$`).MatchString(printed) {
		t.Errorf("printed:\n%s", printed)
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Error("a dry run wrote its output")
	}
}

func TestOldDefaultRisesWithANote(t *testing.T) {
	path, printed := link(t, "a.cubin", edited(t, twice, "sm_75", "sm_35"), "--target-cpu", "sm_30", "--relocatable")
	cubin, err := fatbin.ParseCubin(testenv.ReadFile(t, path))
	testenv.Check(t, err)
	if want := "warning: linking for " + cubin.Arch + ", the oldest that CUDA"; !strings.Contains(printed, want) {
		t.Errorf("want %q in:\n%s", want, printed)
	}
}

func TestMistakes(t *testing.T) {
	finished, _ := link(t, "done.cubin", kernels, twice)
	other := edited(t, twice, "twice", "thrice")
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{twice, "--arch", "sm_80,sm_90"}, 2, "use --emit fatbin"},
		{[]string{twice, "--arch", "compute_90"}, 2, "use --arch sm_90"},
		{[]string{twice, "--arch", "sm_91"}, 2, "help: choose one of"},
		{[]string{twice, "--arch", "sm_30"}, 1, "and later, not sm_30"},
		{[]string{twice, "--cuda-path", "testdata"}, 1, "is not a CUDA toolkit"},
		{[]string{kernels}, 1, "undefined symbol: twice"},
		{[]string{kernels, "--allow-undefined"}, 2, "--relocatable"},
		{[]string{relocatable(t, "sm_90", kernels)}, 1, "undefined symbol: twice"},
		{[]string{kernels, relocatable(t, "sm_80", twice), "--arch", "sm_90"}, 1, "--arch sm_80"},
		{[]string{kernels, relocatable(t, "sm_90", twice), "--emit", "ptx"}, 1, "cannot be linked into PTX"},
		{[]string{finished, other, "-u", "thrice"}, 1, "-rdc"},
		{[]string{kernels, edited(t, twice, "7.0", "99.0")}, 1, "has version 99.0"},
		{[]string{kernels, edited(t, twice, "add.u32", "addle.u32")}, 1, "is  addle.u32 %r"},
		{[]string{kernels, twice, "-Xptxas", "--nonesuch"}, 1, "nonesuch"},
	} {
		out := write(t, "a.cubin", []byte("earlier"))
		code, printed := run(t, append(c.args, "-o", out)...)
		if code != c.code || !strings.Contains(printed, c.want) || !strings.Contains(printed, "help: ") {
			t.Errorf("%q: want exit %d and %q; got exit %d:\n%s", c.args, c.code, c.want, code, printed)
		}
		if string(testenv.ReadFile(t, out)) != "earlier" {
			t.Errorf("%q replaced the earlier output", c.args)
		}
	}
}

func TestNativeWithNoGPU(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	if code, printed := run(t, twice, "--arch", "native", "-o", filepath.Join(t.TempDir(), "a.ptx")); code != 1 || !strings.Contains(printed, "such as --arch sm_90") {
		t.Errorf("exit %d:\n%s", code, printed)
	}
}

func TestGPUMachineCodeRuns(t *testing.T) {
	gpu := testenv.GPU(t)
	links := [][]string{
		{kernels, twice, "--arch", "native", "--emit", "cubin"},
		{kernels, twice, "--arch", "sm_75", "--emit", "fatbin"}, // later GPUs take its PTX
	}
	if gpu.Device.Major == 9 {
		for _, inputs := range mixtures(t) {
			links = append(links, append(inputs, "--emit", "fatbin"))
		}
	}
	for _, args := range links {
		path, _ := link(t, "out", args...)
		module, err := gpu.Load(testenv.ReadFile(t, path))
		testenv.Check(t, err)
		kernel, err := module.Kernel("doubles")
		testenv.Check(t, err)
		out, err := gpu.Alloc(4 * 4)
		testenv.Check(t, err)
		testenv.Check(t, kernel.Run(driver.Launch{Block: driver.Dim{X: 4}}, out.Addr))
		if got, err := driver.Download[uint32](out); !slices.Equal(got, []uint32{0, 2, 4, 6}) {
			t.Errorf("%q: got %v, %v", args, got, err)
		}
	}
}
