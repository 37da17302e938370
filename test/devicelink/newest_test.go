package devicelink

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// linkWithNewest compiles two files with the newest CUDA, and links them to a fatbin.
func (p project) linkWithNewest(nvccFlags []string, flags ...string) []byte {
	root := testenv.OtherCUDA(p.t, "newest")
	p.write("a.cu", []byte("__device__ int f(int);\n__global__ void k(int *p) { *p = f(*p); }"))
	p.write("b.cu", []byte("__device__ int f(int x) { return x + 1; }"))
	p.run(filepath.Join(root, "bin", "nvcc"), append(nvccFlags, "-dc", "a.cu", "b.cu")...)
	p.ptxlink(append(flags, "a.o", "b.o", "--cuda-path", root, "-o", "out.fatbin")...)
	return testenv.ReadFile(p.t, p.path("out.fatbin"))
}

func TestConcatenatedEntriesAreLinked(t *testing.T) {
	t.Parallel()
	cubins := []string{only90, "-gencode=arch=compute_100,code=sm_100", "-gencode=arch=compute_107,code=sm_107"}
	ptx := []string{"-gencode=arch=compute_100,code=compute_100", "-gencode=arch=compute_103,code=compute_103"}
	for name, c := range map[string]struct {
		nvcc, link []string
		want       string
	}{
		"cubins":     {cubins, nil, "1 cubin sm_90, 1 cubin sm_100, 1 cubin sm_107"},
		"with lines": {append(cubins, "-lineinfo"), nil, "1 cubin sm_90, 1 cubin sm_100, 1 cubin sm_107"},
		"PTX":        {append(ptx, "-lineinfo"), []string{"--arch=sm_107"}, "1 cubin sm_107"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.linkWithNewest(append(slices.Clone(c.nvcc), "-concat"), c.link...)
			if got := p.contents("out.fatbin"); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if p.ptxlink("prune", "a.o", "--arch=sm_107"); !strings.Contains(p.ptxlink("inspect", "a.o"), "k(int*)") {
				t.Errorf("prune has left %s", p.contents("a.o"))
			}
		})
	}
}

func TestLTOWithNVIDIAsWheels(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	if p.linkWithNewest([]string{"-arch=sm_90", "-dlto"}); !strings.Contains(p.ptxlink("inspect", "out.fatbin"), "k(int*)") {
		t.Errorf("the kernel is not among %s", p.contents("out.fatbin"))
	}
}
