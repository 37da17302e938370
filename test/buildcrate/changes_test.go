//go:build unix

package buildcrate_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

var (
	seed   = flag.Uint64("seed", 1, "the `SEED` of the random changes")
	rounds = flag.Int("rounds", 1, "make each kind of random change `N` times")
)

// A changing project is edited at random. Its tools are behind paths of its own, so that they can change too.
type changing struct {
	*project
	t      *testing.T
	random *rand.Rand
	// count is how often the change at hand has been made.
	count int
}

// changes are the kinds of change. Each makes the kernels differ, and the first of each sets the project up.
var changes = []struct {
	name string
	make func(c *changing)
}{
	{"source", func(c *changing) { c.put("kernels/src/number.rs", c.number()) }},
	{"dependency", func(c *changing) { c.put("numbers/src/number.rs", c.number()) }},
	{"script's file", func(c *changing) { c.put("kernels/data/number", c.number()) }},
	{"env!", func(c *changing) { c.setenv("KERNEL_NUMBER", c.number()) }},
	{"script's variable", func(c *changing) { c.setenv("SCRIPT_NUMBER", c.number()) }},
	{"manifest", func(c *changing) {
		c.put("numbers/Cargo.toml", toolchain.Manifest("numbers", "[features]", "other = []", c.inTurn("", `default = ["other"]`)))
	}},
	{"new build.rs", func(c *changing) {
		c.put("numbers/build.rs", c.inTurn("", `fn main() { println!("cargo::rustc-env=BY_SCRIPT=1") }`))
	}},
	{"new configuration", func(c *changing) {
		c.put(".cargo/config.toml", c.inTurn("", "[profile.release]\ndebug-assertions = true"))
	}},
	{"profile's variable", func(c *changing) { c.setenv("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", c.inTurn("false", "true")) }},
	{"linker", func(c *changing) {
		c.put("bin/ptxlink", fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *--dependency-file*) case $1 in -*) set -- \"$@\" --target-feature=+ptx%s '%s';; esac;; esac\nexec '%s' \"$@\"\n",
			c.inTurn("80", "82"), c.path("extra/helper.ptx"), testenv.Ptxlink(c.t)))
	}},
	{"linker's input", func(c *changing) {
		c.put("extra/helper.ptx", ".version 7.1\n.target sm_70\n.address_size 64\n.visible .entry helper"+c.number()+"() { ret; }\n")
	}},
	{"LLVM", func(c *changing) {
		c.link("llvm", filepath.Dir(testenv.LibLLVM(c.t, []int{22, 23}[c.count%2])))
	}},
	{"toolkit", func(c *changing) { c.link("cuda", c.path(c.inTurn("wrapped", "plain"))) }},
	{"wrapped ptxas", func(c *changing) {
		c.link("current", c.inTurn(testenv.CUDA(c.t), testenv.OtherCUDA(c.t, "13.2")))
	}},
}

func (c *changing) number() string { return strconv.Itoa(100_000*c.count + c.random.IntN(100_000)) }

func (c *changing) inTurn(values ...string) string { return values[c.count%len(values)] }

func (c *changing) setenv(name, value string) { c.env = append(c.env, name+"="+value) }

// put writes a file as an editor does, or as tar does, or points a link at it. It removes a file that would be empty.
func (c *changing) put(name, text string) {
	path, how := c.path(name), c.random.IntN(3)
	testenv.Check(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	if _, err := os.Readlink(path); how > 0 || text == "" || err == nil {
		testenv.Check(c.t, os.RemoveAll(path))
	}
	if text == "" {
		return
	}
	c.t.Log(name, []string{"is edited", "is unpacked", "is linked to"}[how])
	if how == 2 {
		path = filepath.Join(c.t.TempDir(), filepath.Base(path))
		c.link(name, path)
	}
	testenv.Check(c.t, os.WriteFile(path, []byte(text), 0o755))
	if how > 0 {
		backdate(c.t, path)
	}
}

func backdate(t *testing.T, path string) {
	t.Helper()
	testenv.Check(t, os.Chtimes(path, time.Time{}, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)))
}

func (c *changing) link(name, target string) {
	testenv.Check(c.t, os.RemoveAll(c.path(name)))
	testenv.Check(c.t, os.Symlink(target, c.path(name)))
}

// newChanging has two toolkits whose programs are scripts. One starts those of whichever is current.
func newChanging(t *testing.T) *changing {
	c := &changing{project: unpack(t, "changes", "$ROOT", testenv.Root(t)), t: t, random: rand.New(rand.NewPCG(*seed, 0))}
	for _, name := range []string{"ptxas", "fatbinary", "nvlink"} {
		for toolkit, command := range map[string]string{"wrapped": "", "plain": map[string]string{"ptxas": "-O1"}[name]} {
			path := c.path(toolkit, "bin", name)
			testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
			testenv.Check(t, os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\nexec \"%s\" \"$@\" %s\n", c.path("current/bin", name), command), 0o755))
		}
	}
	c.env = append(c.env, "PTXLINK="+c.path("bin/ptxlink"), "CUDA_HOME="+c.path("cuda"), "PTXLINK_LLVM="+c.path("llvm"))
	for _, change := range changes {
		change.make(c)
	}
	return c
}

// check makes the changes. build builds in a folder, which it is to clean first if asked, and returns the kernels.
func (c *changing) check(build func(folder string, clean bool) string) {
	c.setenv("PTXLINK_CACHE_DIR", c.t.TempDir())
	before := build("incremental", false)
	for c.count = 1; c.count <= *rounds; c.count++ {
		for _, i := range c.random.Perm(len(changes)) {
			c.t.Log("change:", changes[i].name)
			changes[i].make(c)
			incremental := build("incremental", false)

			env := slices.Clone(c.env)
			c.setenv("PTXLINK_CACHE_DIR", c.t.TempDir())
			clean := build("clean", true)
			if incremental != clean {
				c.t.Fatalf("with -seed %d, a change of %s is not built as it is afresh; the kernels changed: %t", *seed, changes[i].name, incremental != before)
			} else if clean == before && changes[i].name != "LLVM" { // two releases may agree on so small a kernel
				c.t.Fatalf("a change of %s did nothing, and so tests nothing", changes[i].name)
			}
			c.env, before = env, clean
		}
	}
}

func TestRandomChangesUnderCargo(t *testing.T) {
	t.Parallel()
	c := newChanging(t)
	seedTarget(t, c.path("incremental"))
	seedTarget(t, c.path("clean"))
	c.check(func(folder string, clean bool) string {
		host := &project{c.path("host"), append(slices.Clone(c.env), "CARGO_TARGET_DIR="+c.path(folder))}
		if clean {
			host.run(t, testenv.Rust(t).Cargo, "clean", "-p", "host")
		}
		host.build(t)
		lacks(t, host.build(t, "-v"), "Dirty")
		return testenv.Run(t, c.path(folder, "debug/host"))
	})
}

func TestRandomChangesUnderCMake(t *testing.T) {
	t.Parallel()
	c := newChanging(t)
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	for _, name := range []string{"wrapped", "plain"} { // the host stubs need headers
		c.link(name+"/include", toolkit.IncludeDirs()[0])
	}
	include, cmake := c.setUp(t, c.path("bin/ptxlink")), testenv.Builder(t, "cmake")
	for _, folder := range []string{"incremental", "clean"} {
		c.run(t, cmake, "-B", folder, include, "-DCMAKE_CUDA_COMPILER_TOOLKIT_ROOT="+c.path("cuda"))
	}
	c.check(func(folder string, clean bool) string {
		if clean {
			testenv.Check(t, os.RemoveAll(c.path(folder, "ptxlink")))
		}
		c.run(t, cmake, "--build", folder)
		return string(testenv.ReadFile(t, c.path(folder, "libapp.a")))
	})
}
