package cuda

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// tree writes files into a new folder, and hides the machine's own toolkits
// from all but the search of system folders.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the layouts are those of Linux")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Check(t, err)
	testenv.Check(t, toolchain.WriteFiles(dir, files))
	for _, name := range []string{"CUDA_HOME", "CUDA_PATH", "PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "HOME"} {
		t.Setenv(name, "")
	}
	return dir
}

func TestLayouts(t *testing.T) {
	const libdevice, site = "/nvvm/libdevice/libdevice.10.bc", "lib/python3.12/site-packages/"
	for _, c := range []struct {
		name, variable, value, root, version string
		files                                map[string]string
	}{
		{"installer", "CUDA_HOME", "c", "c", "12.8", map[string]string{"c" + libdevice: "",
			"c/version.json": `{"cuda": {"version" : "12.9.1"}, "cuda_nvcc": {"name": "CUDA NVCC", "version" : "12.8.93"}}`}},
		{"old installer", "CUDA_PATH", "c", "c", "10.2", map[string]string{"c" + libdevice: "", "c/version.txt": "CUDA Version 10.2.89"}},
		{"header only", "PATH", "c/bin", "c", "11.8", map[string]string{"c" + libdevice: "", "c/bin/ptxas": "",
			"c/include/cuda_runtime_api.h": "#define CUDART_VERSION  11080\r\n"}},
		{"conda", "CONDA_PREFIX", "c", "c", "13.0", map[string]string{"c" + libdevice: "", "c/conda-meta/cuda-nvcc-tools-13.0.88-0.json": ""}},
		{"conda's inner folder", "CUDA_HOME", "c/targets/x", "c", "13.1", map[string]string{"c" + libdevice: "", "c/targets/x/a": "",
			"c/conda-meta/cuda-version-13.1-0.json": ""}},
		{"pip 12", "VIRTUAL_ENV", ".", site + "nvidia/cuda_nvcc", "12.4", map[string]string{site + "nvidia/cuda_nvcc" + libdevice: "",
			site + "nvidia_cuda_nvcc_cu12-12.4.131.dist-info/METADATA": ""}},
		{"pip 13", "VIRTUAL_ENV", ".", site + "nvidia/cu13", "13.0", map[string]string{site + "nvidia/cu13" + libdevice: "",
			site + "nvidia_cuda_nvcc-13.0.88.dist-info/METADATA": ""}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := tree(t, c.files)
			t.Setenv(c.variable, filepath.Join(dir, c.value))
			for _, toolkit := range FindAll() {
				if toolkit.Root == filepath.Join(dir, c.root) && toolkit.Version.String() == c.version {
					return
				}
			}
			t.Errorf("found %v; want CUDA %s at %s", FindAll(), c.version, c.root)
		})
	}
}

func TestFirstToolkitSuppliesEverything(t *testing.T) {
	dir := tree(t, map[string]string{"flag/bin/ptxas": "", "home/bin/ptxas": "", "path/bin/ptxas": "", "path/bin/nvlink": "", "links/a": ""})
	testenv.Check(t, os.Symlink(filepath.Join(dir, "path/bin/ptxas"), filepath.Join(dir, "links/ptxas")))
	t.Setenv("PATH", filepath.Join(dir, "links"))
	for _, c := range []struct{ flag, home, want string }{{dir + "/flag", "home", "flag"}, {"", "home", "home"}, {"", "stale", "path"}} {
		t.Setenv("CUDA_HOME", filepath.Join(dir, c.home))
		toolkit, err := Find(c.flag)
		if err != nil || toolkit.Root != filepath.Join(dir, c.want) {
			t.Fatalf("%+v: found %v, %v", c, toolkit, err)
		}
		_, err = toolkit.Tool("nvlink")
		if _, missing := errors.AsType[*MissingError](err); missing != (c.want != "path") {
			t.Errorf("%s: looking for nvlink gives %v", toolkit, err)
		}
	}
	if _, err := Find(dir); err == nil || !strings.Contains(err.Error(), "is not a CUDA toolkit") {
		t.Errorf("a wrong --cuda-path gives %v", err)
	}
}

func TestVersionIsTheCompilers(t *testing.T) {
	toolkit, _ := installed(t)
	if banner := testenv.Run(t, testenv.CUDATool(t, "ptxas"), "--version"); !strings.Contains(banner, "release "+toolkit.Version.String()+",") {
		t.Errorf("found %s, but ptxas says\n%s", toolkit, banner)
	}
}

func TestCompileNeedsNoHostCompiler(t *testing.T) {
	toolkit, runner := installed(t)
	t.Setenv("PATH", "")
	text, err := toolkit.Compile(t.Context(), runner, target.Arch{SM: 80}, "a.cu", []byte(`extern "C" __device__ int twice(int x) { return 2 * x; }`))
	if err != nil || !bytes.Contains(text, []byte(" twice(")) || bytes.IndexByte(text, 0) >= 0 {
		t.Errorf("got %q, %v", text, err)
	}
	_, err = toolkit.Compile(t.Context(), runner, target.Arch{SM: 80}, "a.cu", []byte("__device__ int f() { return nonesuch; }"))
	if err == nil || !strings.Contains(err.Error(), "nvcc failed") || !strings.Contains(err.Error(), `"nonesuch" is undefined`) {
		t.Errorf("got %v; want both compilers' reasons", err)
	}
}

func BenchmarkFind(b *testing.B) {
	root := testenv.CUDA(b)
	for b.Loop() {
		_, err := Find(root)
		testenv.Check(b, err)
	}
}
