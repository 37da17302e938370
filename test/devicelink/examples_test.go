package devicelink

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const primes = "78498 primes are below a million"

// Those that are unedited go through ptxlink setup, whose --time-trace shows that ptxlink ran.
var examples = map[string]struct {
	want     string
	unedited bool
	build    func(p project) (program string)
}{
	"cuda-cargo": {"the longest Collatz sequence from below a million takes 524 steps", false, func(p project) string {
		p.tool(testenv.Rust(p.t).Cargo, "build", "--offline", "--target-dir=target", "--config=profile.dev.strip=true")
		return "target/debug/cuda-cargo"
	}},
	"cuda-cc": {"143071 numbers up to a million are happy", true, func(p project) string {
		p.tool("env", "NVCC="+p.path(setupDir+"/nvcc"), testenv.Rust(p.t).Cargo, "build", "--offline", "--target-dir=target", "--config=profile.dev.strip=true",
			`--config=source.crates-io.replace-with="local"`, `--config=source.local.directory="`+toolchain.Cache("crates")+`"`)
		return "target/debug/cuda-cc"
	}},
	"cuda-cmake nvcc Makefiles": {primes, true, func(p project) string { return p.cmake(testenv.Program(p.t, "cmake"), "primes") }},
	"cuda-cmake nvcc Ninja":     {primes, true, func(p project) string { return p.cmake(testenv.Builder(p.t, "cmake"), "primes", "-GNinja") }},
	"cuda-cmake clang Makefiles": {primes, true, func(p project) string {
		return p.cmake(testenv.Builder(p.t, "cmake"), "primes", p.clangForCMake()...)
	}},
	"cuda-cmake clang Ninja": {primes, true, func(p project) string {
		return p.cmake(testenv.Builder(p.t, "cmake"), "primes", append(p.clangForCMake(), "-GNinja")...)
	}},
	"cuda-make": {"the area under 4x^3 + 3x^2 + 2x + 1 from 0 to 1 is 4.000", false, func(p project) string {
		clang, flags, err := cudacc.ClangCommand()
		testenv.Check(p.t, err)
		p.tool(testenv.Program(p.t, "make"), "CLANG="+clang, "CUDAFLAGS="+strings.Join(flags, " "))
		return "integrate"
	}},
	"cuda-meson": {"3141549 lattice points lie within 1000 of the origin", false, func(p project) string {
		p.tool(testenv.Builder(p.t, "meson"), "setup", "--buildtype=release", "build")
		p.tool(testenv.Builder(p.t, "meson"), "compile", "-C", "build")
		return "build/lattice"
	}},
}

func TestGPUExamples(t *testing.T) {
	for name, c := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newProject(t).checkProgram(c.want, func(out project) {
				p := newProject(t)
				p.copySources(filepath.Join(testenv.Root(t), "examples", strings.Fields(name)[0]))
				p.ptxlink("setup", setupDir, "--", "--time-trace", p.path("trace.json"))
				out.takeProgram(p.path(c.build(p)))
				if _, err := os.Stat(p.path("trace.json")); c.unedited && err != nil {
					t.Error("ptxlink did not run")
				}
			})
		})
	}
}

// The project enables CUDA late and in a subfolder, and has two crates.
func TestGPUCMakeAddsRustCrates(t *testing.T) {
	for name, flags := range map[string]func(project) []string{
		"release": func(project) []string { return []string{"-GNinja", "-DPTXLINK_FLAGS=--whole-program"} },
		"debug":   func(project) []string { return []string{"-DCMAKE_BUILD_TYPE=Debug"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newProject(t).checkProgram("21 144", func(out project) {
				p := newProject(t)
				p.copySources("testdata/crates")
				p.ptxlink("setup", setupDir)
				cmake := testenv.Builder(t, "cmake")
				program := p.path(p.cmake(cmake, "app/program", append(flags(p), "-DPTXLINK_SYSROOT="+testenv.Rust(t).Sysroot)...))
				out.takeProgram(program)

				p.write("euclid/src/lib.rs", bytes.ReplaceAll(testenv.ReadFile(t, p.path("euclid/src/lib.rs")), []byte("{ a }"), []byte("{ a + 1 }")))
				before := testenv.ReadFile(t, program)
				if p.tool(cmake, "--build", "build"); bytes.Equal(before, testenv.ReadFile(t, program)) {
					t.Error("an edit to a crate did not reach the program")
				}
			})
		})
	}
}

// setupDir is awkward for a shell, Make and Ninja.
const setupDir = "it's$here"

func (p project) takeProgram(path string) {
	testenv.Check(p.t, os.WriteFile(p.path("program"), testenv.ReadFile(p.t, path), 0o700))
}

func (p project) cmake(cmake, program string, flags ...string) string {
	p.tool(cmake, append(flags, "-B", "build", "-DCMAKE_PROJECT_INCLUDE="+p.path(setupDir+"/ptxlink.cmake"))...)
	p.tool(cmake, "--build", "build")
	return "build/" + program
}

func (p project) clangForCMake() []string {
	clang, flags, err := cudacc.ClangCommand()
	testenv.Check(p.t, err)
	return []string{"-DCMAKE_CUDA_COMPILER=" + clang, "-DCMAKE_CUDA_FLAGS=" + strings.Join(flags[1:], " ")} // CMake gives --cuda-path
}

// copySources copies an example without what a build by hand has left in it.
func (p project) copySources(example string) {
	testenv.Check(p.t, os.CopyFS(p.dir, os.DirFS(example)))
	for _, pattern := range []string{"build", "target", "integrate", "*.[ao]", "bazel-*"} {
		built, _ := filepath.Glob(p.path(pattern))
		for _, path := range built {
			testenv.Check(p.t, os.RemoveAll(path))
		}
	}
}

// tool runs a build tool that expects ptxlink and Ninja on its PATH. It returns all that it printed.
func (p project) tool(program string, args ...string) string {
	p.t.Helper()
	cmd := p.command(program, args...)
	for _, variable := range slices.Backward(cmd.Env) {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testenv.Ptxlink(p.t))+":"+path+":"+toolchain.Cache("builders", "bin"))
			break
		}
	}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
	return string(printed)
}
