package devicelink

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

var threeGPUs = []string{"-gencode=arch=compute_75,code=[sm_75,compute_75]", only80, "-gencode=arch=compute_90,code=[sm_90,compute_90]"}

func (p project) sizes(file string) *inspect.Sizes {
	var report struct{ Files []inspect.Item }
	testenv.Check(p.t, json.Unmarshal([]byte(p.run(testenv.Ptxlink(p.t), "inspect", "--size", "--json", file)), &report))
	return report.Files[0].Sizes
}

func (p project) contents(file string) string {
	var kinds []string
	for _, a := range p.sizes(file).Archs {
		kinds = append(kinds, fmt.Sprint(a.Images, " ", a.Kind, " ", a.Arch))
	}
	return strings.Join(kinds, ", ")
}

func TestPruneKeepsWhatEachGPUWouldUse(t *testing.T) {
	p := newProject(t)
	for _, file := range []string{p.nvcc("math", threeGPUs...), p.compile("math.fatbin", p.source("math"), append(threeGPUs, "-fatbin", "-rdc=true")...)} {
		for archs, want := range map[string]string{
			"sm_90": "1 cubin sm_90", "sm_86": "1 cubin sm_80", "sm_120": "1 ptx sm_90", "compute_89": "1 ptx sm_75",
			"sm_75,sm_90,compute_90": "1 cubin sm_75, 1 cubin sm_90, 1 ptx sm_90",
		} {
			if p.ptxlink("prune", file, "--arch", archs, "-o", "pruned"); p.contents("pruned") != want {
				t.Errorf("%s for %s: got %s, want %s", file, archs, p.contents("pruned"), want)
			}
			if listed := p.run(testenv.CUDATool(t, "cuobjdump"), "-lelf", "-lptx", "-all", "pruned"); strings.Count(listed, " file ") != strings.Count(want, "1 ") {
				t.Errorf("%s for %s: cuobjdump lists\n%s", file, archs, listed)
			}
		}
	}
}

// The objects are joined first, so that what follows a pruned fatbin has to move.
func TestGPUPrunedLibrariesLinkAndRun(t *testing.T) {
	for name, objects := range map[string]func(p project) []string{
		"nvcc": func(p project) []string { return []string{p.nvcc("roots", threeGPUs...), p.nvcc("math", threeGPUs...)} },
		"clang": func(p project) []string {
			return []string{p.clang("roots", newDriver, "--offload-arch=sm_80"), p.clang("math", newDriver, "--offload-arch=sm_80")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			newProject(t).checkProgram("28 103", func(p project) {
				p.run(testenv.Program(t, "cc"), append(objects(p), "-r", "-o", "joined.o")...)
				p.ptxlink("prune", p.archive("libjoined.a", "joined.o"), "--arch=sm_90")
				if got := p.contents("libjoined.a"); got != "2 cubin sm_90" {
					t.Errorf("it holds %s", got)
				}
				p.cc("program", p.staticlib("libout.a", "libjoined.a")...)
			})
		})
	}
	t.Run("after the device link", func(t *testing.T) {
		newProject(t).checkProgram("28 103", func(p project) {
			flags := p.staticlib("libout.a", p.nvcc("roots", threeGPUs...), p.nvcc("math", threeGPUs...))
			p.ptxlink("prune", "libout.a", "--arch=sm_90")
			p.cc("program", flags...)
		})
	})
}

func TestPruneRefusesAndLeavesTheFile(t *testing.T) {
	p := newProject(t)
	p.cc("program", p.staticlib("libout.a", p.nvcc("roots", only80), p.nvcc("math", only80))...)
	p.write("short.o", testenv.ReadFile(t, p.nvcc("math"))[:2000])
	p.write("notes.txt", []byte("words"))
	p.run(testenv.Program(t, "ar"), "rcT", "thin.a", p.nvcc("math"))
	for file, want := range map[string]string{
		"libout.a": "has no code for sm_90\n  it has sm_80", "program": "whose addresses are fixed", "short.o": "damaged",
		"notes.txt": "not an object", "thin.a": "thin archive",
	} {
		before := testenv.ReadFile(t, p.path(file))
		output, err := p.command(testenv.Ptxlink(t), "prune", file, "--arch=sm_90").CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) || !bytes.Equal(before, testenv.ReadFile(t, p.path(file))) {
			t.Errorf("%s: %v, without %q:\n%s", file, err, want, output)
		}
	}
}

func TestSizesByKernel(t *testing.T) {
	p := newProject(t)
	file := p.compile("two.o", "__global__ void small() {}\n__global__ void large(double *p) { *p = pow(*p, p[1]); }", "-c", only80, only90)
	var order []string
	for _, k := range p.sizes(file).Kernels {
		if order = append(order, k.Demangled); k.Size%16 != 0 || k.Size == 0 {
			t.Errorf("%+v is not a number of instructions", k)
		}
	}
	if !slices.Equal(order, []string{"large(double*)", "large(double*)", "small()", "small()"}) {
		t.Errorf("the kernels are %q", order)
	}
	if table := p.ptxlink("inspect", "--size", file); !strings.Contains(table, "sm_80     cubin") || !strings.Contains(table, "B  small()") {
		t.Errorf("the table is\n%s", table)
	}
}
