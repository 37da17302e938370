//go:build linux

package stack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// stacksIn returns what each kernel in a file's machine code asks the driver for.
func stacksIn(t *testing.T, file string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	listing := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-elf", file)
	for _, found := range regexp.MustCompile(`function: (\w+)\(\w+\)\s+min stack size: (\w+)`).FindAllStringSubmatch(listing, -1) {
		sizes[found[1]], _ = strconv.ParseInt(found[2], 0, 64)
	}
	if len(sizes) == 0 {
		t.Fatalf("%s has no kernel", file)
	}
	return sizes
}

// assembled does to PTX what a driver would.
func assembled(t *testing.T, ptx string) string {
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", ptx, "-o", ptx+".cubin")
	return ptx + ".cubin"
}

func TestRustAsksForEnoughAndNotFarMore(t *testing.T) {
	// The least sizes are those of the frames that the kernels' runs pass through.
	least := map[string]int64{"floats": 2752, "sort": 26 * 224, "chain": 32 * 192, "long_chain": 200 * 192}
	for name, flags := range map[string]string{"k.ptx": "", "whole.cubin": "--split none", "units.cubin": "--split max"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := filepath.Join(t.TempDir(), name)
			testenv.Run(t, testenv.Ptxlink(t), slices.Concat(crate(t, "3", true), strings.Fields(flags), []string{"--arch=sm_90", "-o", out})...)
			if filepath.Ext(out) == ".ptx" {
				out = assembled(t, out)
			}
			sizes := stacksIn(t, out)
			t.Log(sizes)
			for kernel, want := range least {
				// For all that the link can tell, Write::write_char leads to the recursion through dyn.
				if sizes[kernel] < want || sizes[kernel] > max(3*want, 36<<10) {
					t.Errorf("%s asks for %d bytes, and needs %d", kernel, sizes[kernel], want)
				}
			}
		})
	}
}

// recursive returns PTX whose kernel k recurses with frames of a size, and whose kernel flat does not.
func recursive(frame int) string {
	return fmt.Sprintf(`.version 6.0
.target sm_50
.address_size 64
.func walk(.param .b64 from) {
	.local .align 8 .b8 frame[%d];
	.reg .b64 own, other;
	.reg .pred done;
	ld.param.b64 other, [from];
	ld.volatile.u64 other, [other];
	setp.eq.u64 done, other, 0;
	cvta.local.u64 own, frame;
	@done ret;
	{ .param .b64 next; st.param.b64 [next], own; call walk, (next); }
	st.volatile.u64 [other], own;
	ret;
}
.visible .entry k(.param .b64 p) {
	.reg .b64 a;
	ld.param.b64 a, [p];
	{ .param .b64 first; st.param.b64 [first], a; call walk, (first); }
	ret;
}
.visible .entry flat() { ret; }
`, frame)
}

// link links text, and returns the output's path and all that the link said.
func link(t *testing.T, text, output, flags string) (path, said string, err error) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "in.ptx"), []byte(text), 0o644))
	cmd := testenv.Command(t, testenv.Ptxlink(t), append(strings.Fields(flags), "in.ptx", "-o", output)...)
	cmd.Dir = dir
	printed, err := cmd.CombinedOutput()
	return filepath.Join(dir, output), string(printed), err
}

func linkQuietly(t *testing.T, text, output, flags string) string {
	t.Helper()
	testenv.CUDA(t)
	path, said, err := link(t, text, output, flags)
	if err != nil || said != "" {
		t.Fatalf("%s: %v\n%s", flags, err, said)
	}
	return path
}

func TestFlagsSetTheStackOfEachOutput(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]int64{"": 32_000, "--recursion-depth 100": 100_000, "--recursion-depth 4": 4000, "--stack-size 7000": 7000} {
		flags += " --arch sm_90"
		fatbin := linkQuietly(t, recursive(1000), "k.fatbin", flags)
		_, kept, _ := strings.Cut(testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-ptx", fatbin), "\n.version")
		testenv.Check(t, os.WriteFile(fatbin+".ptx", []byte(".version"+kept), 0o644))
		ptx := linkQuietly(t, recursive(1000), "k.ptx", flags)
		for name, file := range map[string]string{
			"cubin": linkQuietly(t, recursive(1000), "k.cubin", flags), "fatbin": fatbin, "fatbin's PTX": assembled(t, fatbin+".ptx"), "PTX": assembled(t, ptx),
		} {
			if got := stacksIn(t, file); got["k"] < want || got["k"] > want*3/2 || got["flat"] != 0 {
				t.Errorf("%s: the %s asks for %v, want %d", flags, name, got, want)
			}
		}
		relocatable := testenv.ReadFile(t, linkQuietly(t, recursive(1000), "k.cubin", "--relocatable --arch sm_90"))
		if got := stacksIn(t, linkQuietly(t, string(relocatable), "k.cubin", flags))["k"]; got < want || got > want*3/2 {
			t.Errorf("%s: a link of machine code asks for %d, want %d", flags, got, want)
		}
	}
}

func TestPTXThatIsLinkedAgainHasOneStack(t *testing.T) {
	t.Parallel()
	first := linkQuietly(t, recursive(1000), "k.ptx", "--arch sm_90")
	for flags, want := range map[string]int64{"--recursion-depth 2": 32_000, "--recursion-depth 64": 64_000} {
		again := linkQuietly(t, string(testenv.ReadFile(t, first)), "k.ptx", flags)
		if got := stacksIn(t, assembled(t, again))["k"]; got < want || got > want*5/4 {
			t.Errorf("%s: it asks for %d, want %d", flags, got, want)
		}
	}
}

func TestRefusalsHaveHelpThatWorks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		frame            int
		flags, want, fix string
	}{
		{1000, "--arch sm_50", "PTX for sm_50 cannot ask the driver", "--arch sm_52"},
		{1000, "--arch sm_50", "--stack-size", "--arch sm_50 --stack-size 40000"},
		{9000, "", "to recurse 16 calls deep", "--recursion-depth 16"},
		{8000, "--recursion-depth 100", "--stack-size", "--stack-size 30000"},
		{600_000, "--stack-size 30000", "a thread may have 524288", ""},
		{8, "--stack-size 600000", "from 1 to 524288", ""},
		{8, "--stack-size 2000 --recursion-depth 5", "keep one", ""},
	} {
		if _, said, err := link(t, recursive(c.frame), "k.ptx", c.flags); err == nil || !strings.Contains(said, c.want) {
			t.Errorf("%s: got %v, want %q:\n%s", c.flags, err, c.want, said)
		}
		if _, said, err := link(t, recursive(c.frame), "k.ptx", c.fix); c.fix != "" && (err != nil || said != "") {
			t.Errorf("%s: %v\n%s", c.fix, err, said)
		}
	}
}

func TestLaterGPUsGetTheStackOfADeviceLink(t *testing.T) {
	t.Parallel()
	const source = `__device__ __noinline__ unsigned walk(unsigned n) {
  volatile unsigned table[64];
  table[n % 64] = n;
  return n ? walk(n - 1) + table[n % 64] : 0;
}
__global__ void k(unsigned *p) { *p = walk(*p); }`
	object, err := cudacc.Nvcc("walk.o", source, "-dc", "-arch=sm_80")
	testenv.Check(t, err)
	linked := filepath.Join(t.TempDir(), "link.o")
	testenv.Run(t, testenv.Ptxlink(t), "-dlink", object, "-o", linked)
	if listing := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-ptx", linked); !strings.Contains(listing, "stackrestore") {
		t.Errorf("the link has no PTX that holds the stack:\n%s", listing)
	}
}
