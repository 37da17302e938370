//go:build unix

// Package device tests the crate ptxlink-device, from source to GPU.
package device

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(childVariable); path != "" {
		runChild(path, os.Args[1])
		return
	}
	// Warm from run to run, and apart from the user's own.
	if err := os.Setenv("PTXLINK_CACHE_DIR", toolchain.Cache("wrappers")); err != nil {
		panic(err)
	}
	m.Run()
}

// A profile is a way to build, as cargo has it.
type profile struct {
	name, opt string
	debug     bool
	// convergent is set to compile as "ptxlink rustc" does.
	convergent bool
	// features are the device crate's. If nil, they are its default ones.
	features []string
}

var (
	release  = profile{name: "release", opt: "3"}
	debug    = profile{name: "debug", opt: "0", debug: true}
	profiles = []profile{release, debug}
)

func (p profile) with(features ...string) profile {
	p.features = append([]string{}, features...)
	return p
}

func (p profile) deviceCrate(t *testing.T) *testenv.Build {
	t.Helper()
	if p.features == nil {
		p.features = []string{"panic-location", "allocator"}
	}
	c, err := testenv.Rust(t).DeviceCrate(p.features...)
	testenv.Check(t, err)
	c.Opt, c.Debug, c.Arch, c.Flags = p.opt, p.debug, "default", append(c.Flags, toolchain.StableOnly, "-Dwarnings")
	c.Convergent = p.convergent
	return testenv.CompileRust(t, c)
}

// crate completes a crate that uses the device crate. Its source gains a start
// that imports the prelude, and keeps its line numbers.
func (p profile) crate(t *testing.T, c testenv.Crate) testenv.Crate {
	t.Helper()
	c.Source = "#![no_std] use ptxlink_device::prelude::*; " + c.Source
	c.Opt, c.Debug, c.Arch, c.Convergent = p.opt, p.debug, "default", p.convergent
	c.Deps, c.Flags = append(c.Deps, p.deviceCrate(t)), append(c.Flags, toolchain.StableOnly)
	return c
}

func (p profile) compile(t *testing.T, source string) *testenv.Build {
	t.Helper()
	return testenv.CompileRust(t, p.crate(t, testenv.Crate{Source: source}))
}

// linker returns the command that rustc would run, and the path of its output.
// It links for sm_90 unless the flags say otherwise.
func linker(t *testing.T, b *testenv.Build, flags ...string) (*exec.Cmd, string) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out.ptx")
	if !strings.Contains(strings.Join(flags, " "), "--arch") {
		flags = append(flags, "--arch=sm_90")
	}
	return b.Command(t.Context(), testenv.Ptxlink(t), out, flags...), out
}

// link returns the PTX of a link that must give no warning.
func link(t *testing.T, b *testenv.Build, flags ...string) []byte {
	t.Helper()
	cmd, out := linker(t, b, flags...)
	if message, err := cmd.CombinedOutput(); err != nil || len(message) > 0 {
		t.Fatalf("linking %s: %v\n%s", b.Name, err, message)
	}
	return testenv.ReadFile(t, out)
}

// wantCounts checks how often each regular expression matches.
func wantCounts(t *testing.T, text []byte, counts map[string]int) {
	t.Helper()
	ok := true
	for pattern, want := range counts {
		if got := len(regexp.MustCompile(pattern).FindAll(text, -1)); got != want {
			ok = false
			t.Errorf("%d matches of %s, want %d", got, pattern, want)
		}
	}
	if !ok {
		t.Logf("in:\n%.6000s", text)
	}
}

func source(t *testing.T, name string) string {
	t.Helper()
	return string(testenv.ReadFile(t, "testdata", name))
}

func writeFile(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o666))
}

// hopper returns the GPU, which must be able to run the sm_90 code of these tests.
func hopper(t *testing.T) *driver.Context {
	t.Helper()
	gpu := testenv.GPU(t)
	if gpu.Device.Major != 9 {
		t.Skipf("needs an sm_90 GPU, not %s", gpu.Device.Arch())
	}
	return gpu
}

func load(t *testing.T, gpu *driver.Context, dir, name string) *driver.Module {
	t.Helper()
	module, err := gpu.Load(testenv.ReadFile(t, dir, name))
	testenv.Check(t, err)
	return module
}

func run(t *testing.T, module *driver.Module, name string, launch driver.Launch, args ...uint64) {
	t.Helper()
	k, err := module.Kernel(name)
	testenv.Check(t, err)
	testenv.Check(t, k.Run(launch, args...))
}

func upload[T driver.Number](t *testing.T, gpu *driver.Context, values []T) *driver.Buffer {
	t.Helper()
	buffer, err := driver.Upload(gpu, values)
	testenv.Check(t, err)
	return buffer
}

func download[T driver.Number](t *testing.T, buffer *driver.Buffer) []T {
	t.Helper()
	values, err := driver.Download[T](buffer)
	testenv.Check(t, err)
	return values
}

// assemble returns the path of a cubin that the driver can load, with its calls of malloc and the like.
func assemble(t *testing.T, text []byte) string {
	t.Helper()
	ptxas := testenv.CUDATool(t, "ptxas")
	dir, err := toolchain.Cached("device-cubin", testenv.Run(t, ptxas, "--version")+string(text), func(dir string) error {
		writeFile(t, dir, "in.ptx", text)
		_, err := toolchain.Output(testenv.Command(t, ptxas, "-arch=sm_90", filepath.Join(dir, "in.ptx"), "-o", filepath.Join(dir, "out.cubin")))
		return err
	})
	testenv.Check(t, err)
	return filepath.Join(dir, "out.cubin")
}
