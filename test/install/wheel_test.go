//go:build linux

package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// newEnvironment returns the programs' folder of a new virtual environment. It has
// NVIDIA's packages as pip would install them, and can import the tools for tests.
func newEnvironment(t *testing.T) (bin string) {
	t.Helper()
	dir, tools := filepath.Join(t.TempDir(), "my env"), testenv.Python(t)
	testenv.Run(t, tools, "-m", "venv", "--without-pip", dir)
	siteOf := func(python string) string {
		return strings.TrimSpace(testenv.Run(t, python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
	}
	site := siteOf(filepath.Join(dir, "bin", "python"))
	testenv.Check(t, os.WriteFile(filepath.Join(site, "tools.pth"), []byte(siteOf(tools)+"\n"), 0o644))
	packages, _ := filepath.Glob(filepath.Join(testenv.OtherCUDA(t, "newest"), "..", "..", "nvidia*"))
	for _, path := range packages {
		testenv.Check(t, os.Symlink(path, filepath.Join(site, filepath.Base(path))))
	}
	return filepath.Join(dir, "bin")
}

// runBare runs a program with Rust, but with no Go, and with nothing that names a toolkit or an environment.
func runBare(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd, rust := exec.CommandContext(t.Context(), program, args...), testenv.Rust(t)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"HOME=" + cmd.Dir, "PATH=" + filepath.Dir(rust.Rustc), "PTXLINK_SYSROOT=" + rust.Sysroot, "PYTHONDONTWRITEBYTECODE=1"}, env...)
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, said)
	}
	return string(said)
}

func pytest(t *testing.T, env []string, python string, args ...string) {
	t.Helper()
	runBare(t, env, python, append([]string{"-m", "pytest", "-q", "-p", "no:cacheprovider", "-Werror", filepath.Join(testenv.Root(t), "python", "tests")}, args...)...)
}

const pipInstall = "-m pip install -q --no-index --no-deps --no-build-isolation --disable-pip-version-check"

func TestWheel(t *testing.T) {
	t.Parallel()
	_, wheel := release(t)
	bin := newEnvironment(t)
	python := filepath.Join(bin, "python")

	// The program is then outside the environment whose toolkit it is to find.
	elsewhere := t.TempDir()
	runBare(t, nil, python, append(strings.Fields(pipInstall), "--target", elsewhere, wheel)...)
	pytest(t, []string{"PYTHONPATH=" + elsewhere}, python, "-k", "paths_and_bytes")
	if notices := testenv.ReadFile(t, elsewhere, "ptxlink-0.0.1.dist-info", "extra_metadata", "THIRD-PARTY-LICENSES"); len(notices) == 0 {
		t.Error("the wheel has no licences of what is in the program")
	}

	runBare(t, nil, python, append(strings.Fields(pipInstall), wheel)...)
	pytest(t, nil, python)
	if said := runBare(t, nil, filepath.Join(bin, "ptxlink"), "--print-identity"); !strings.Contains(said, `"fatbin": true`) {
		t.Errorf("the program finds no toolkit:\n%s", said)
	}
}

func TestPipInstallsFromGit(t *testing.T) {
	t.Parallel()
	bin := newEnvironment(t)
	toRepository := slices.DeleteFunc(publish(t), func(variable string) bool { return !strings.HasPrefix(variable, "GIT_") })
	requirement := strings.Trim(strings.TrimPrefix(lineOf(t, "docs/how-to/python.md", "pip install "), "pip install "), `"`)
	runIn(t, bin, toRepository, filepath.Join(bin, "python"), append(strings.Fields(pipInstall), requirement)...)
	if got := runBare(t, nil, filepath.Join(bin, "ptxlink"), "--version"); got != "ptxlink version "+version+"\n" {
		t.Errorf("--version prints %q", got)
	}
	pytest(t, nil, filepath.Join(bin, "python"), "-k", "paths_and_bytes")
}

func TestGPUPythonExamples(t *testing.T) {
	t.Parallel()
	examples := filepath.Join(testenv.Root(t), "examples", "python")
	dir := testenv.Stored(t, "build", func(dir string) {
		_, wheel := release(t)
		runIn(t, dir, nil, testenv.Python(t), append(strings.Fields(pipInstall), "--target", dir, wheel)...)
		cmd := testenv.Command(t, testenv.Python(t), "-B", "-c", `import ptxlink, sys
for emit in "ptx", "cubin":
    open("kernels." + emit, "wb").write(ptxlink.build_crate(sys.argv[1], arch="sm_90", emit=emit, work=sys.argv[2]))`,
			filepath.Join(examples, "kernels"), toolchain.Cache("python-kernels"))
		cmd.Dir, cmd.Env = dir, testenv.StableCargo(t, dir).Env
		testenv.Output(t, cmd)
		checkKernel(t, filepath.Join(dir, "kernels.ptx"), "saxpy")
	})
	for example, want := range map[string]string{"on_tensor.py": "[1.0, 1.5, 2.0] True\n", "inlined.py": "[0.0, 0.15625, 0.5, 0.84375, 1.0]\n"} {
		t.Run(example, func(t *testing.T) {
			testenv.GPU(t)
			runner := filepath.Join(testenv.Root(t), "test", "install", "testdata", "run_example.py")
			if got := runIn(t, dir, []string{"PYTHONPATH=" + dir}, "python3", runner, filepath.Join(examples, example), dir); got != want {
				t.Errorf("it printed %q, want %q", got, want)
			}
		})
	}
}
