package devicelink

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// compileWith returns objects from another toolkit's nvcc.
func (p project) compileWith(root string, names ...string) (objects []string) {
	for _, name := range names {
		p.run(filepath.Join(root, "bin", "nvcc"), "-arch=sm_90", "-dc", p.write(name+".cu", []byte(p.source(name))))
		objects = append(objects, name+".o")
	}
	return objects
}

func TestGPUOlderToolkit(t *testing.T) {
	t.Parallel()
	checkProgram(t, "10", func(p project) {
		root := testenv.OtherCUDA(p.t, "12.4")
		objects := p.compileWith(root, "nested", "math")
		p.cc("program", p.staticlib("libout.a", append(objects, "--cuda-path", root)...)...)
		p.run(filepath.Join(root, "bin", "nvcc"), append(objects, "-arch=sm_90", "-dlink", "-o", "theirs.o")...)
		if got, want := p.symbols("program"), p.symbols("theirs.o"); p.flags == nil && !slices.Equal(got, want) {
			p.t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestTheObjectsToolkitIsPreferred(t *testing.T) {
	t.Parallel()
	p, older := newProject(t), testenv.OtherCUDA(t, "12.4")
	objects := p.compileWith(older, "roots", "math")
	for path, want := range map[string][]string{
		older + "/bin": {"", "CUDA 12.4"},
		"/nowhere":     {"needs driver 580 (CUDA 13.0) or later, where the inputs need only driver 525", "CUDA 13."},
	} {
		cmd := p.command(testenv.Ptxlink(t), append(objects, "-dlink", "-o", "link.o")...)
		cmd.Env = append(cmd.Env, "PATH="+path)
		printed, err := cmd.CombinedOutput()
		if made := p.ptxlink("inspect", "link.o"); err != nil || !strings.Contains(string(printed), want[0]) || want[0] == "" && len(printed) > 0 || !strings.Contains(made, want[1]) {
			t.Errorf("with %s: %v\n%s%s", path, err, printed, made)
		}
	}
}

func TestCompressesAsNvccDoes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, flags := range [][]string{nil, {"-Xfatbin=-compress-all"}, {"-G"}, {"-G", "--no-compress"}, {"-Xfatbin", "-compress-all", "--compress-mode=speed"}} {
		args := slices.Concat(flags, []string{"-dlink", "-arch=sm_90", p.nvcc("roots"), p.nvcc("math"), "-o", "link.o"})
		packing := func(program string) (kinds []string) {
			p.run(program, args...)
			listed := p.ptxlink("inspect", "link.o")
			return slices.DeleteFunc([]string{"zstd", "lz4", "debug"}, func(word string) bool { return !strings.Contains(listed, ", "+word) })
		}
		if got, want := packing(testenv.Ptxlink(t)), packing(testenv.CUDATool(t, "nvcc")); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", flags, got, want)
		}
	}
}

func TestGPURelocatableDeviceLink(t *testing.T) {
	checkProgram(t, "10", func(p project) {
		nested, math := p.nvcc("nested"), p.nvcc("math")
		p.ptxlink("-dlink", "-r", nested, "-o", "partial.o")
		flags := strings.Fields(p.ptxlink("-dlink", "partial.o", math, "-o", "link.o", "--print-link-flags"))
		p.cc("program", slices.Concat([]string{nested, math, "link.o"}, flags, []string{"-lstdc++"})...)
	})
}
