package fatbin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

const source = `
extern "C" {
extern __device__ int elsewhere(int);
extern __constant__ int table[4];
extern __shared__ int dynamic[];
__device__ int (*pointer)(int) = elsewhere;
inline __device__ __attribute__((noinline)) int helper(int x) { return elsewhere(x) + table[x]; }
__global__ void kernel(int *p, char c, double d) { *p = helper(c) + dynamic[c] + d; }
struct Large { char bytes[5000]; };
__global__ void large(int *p, Large l) { *p = l.bytes[4999]; }
}`

func nvcc(tb testing.TB, output string, flags ...string) string {
	path, err := cudacc.Nvcc(output, source, flags...)
	testenv.Check(tb, err)
	return path
}

func find(t *testing.T, path string) []Fatbin {
	all, err := Find(testenv.ReadFile(t, path))
	testenv.Check(t, err)
	return all
}

func TestEntries(t *testing.T) {
	clang := func(flags ...string) string {
		path, err := cudacc.Clang("a.o", "__device__ int f() { return 1; }", append(flags, "-c", "-fgpu-rdc", "--offload-arch=sm_90")...)
		testenv.Check(t, err)
		return path
	}
	for path, want := range map[string]string{
		nvcc(t, "a.o", "-dc", "-arch=sm_90"):                                                    "cubin sm_90 zstd, PTX sm_90 zstd",
		nvcc(t, "a.o", "-dc", "-gencode=arch=compute_90a,code=sm_90a", "--compress-mode=speed"): "cubin sm_90a lz4",
		nvcc(t, "a.o", "-dc", "-gencode=arch=compute_100f,code=sm_100f", "--no-compress"):       "cubin sm_100f none",
		nvcc(t, "a.o", "-dc", "-gencode=arch=compute_80,code=lto_80"):                           "LTO IR sm_80 zstd",

		clang("--no-offload-new-driver"):               "cubin sm_90 none, PTX sm_90 zstd",
		clang("--offload-new-driver"):                  "cubin sm_90 none",
		clang("--offload-new-driver", "-foffload-lto"): "LLVM bitcode sm_90 none",
	} {
		var got []string
		for _, f := range find(t, path) {
			for _, e := range f.Entries {
				got = append(got, fmt.Sprint(e.Kind, " ", e.Arch, " ", e.Compression))
				if _, err := e.Unpack(1 << 20); (err != nil) != (e.Kind == LTO) || !f.Relocatable {
					t.Errorf("%s: relocatable %v, %v", want, f.Relocatable, err)
				}
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestCubinsEqualCuobjdumps(t *testing.T) {
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	deviceRuntime, err := toolkit.Library("libcudadevrt.a")
	testenv.Check(t, err)
	program, err := cudacc.Nvcc("program", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }", "-rdc=true", "-arch=sm_90", "-cudart=shared")
	testenv.Check(t, err)
	for _, path := range []string{deviceRuntime, program, nvcc(t, "a.o", "-dc", "-gencode=arch=compute_90a,code=sm_90a", "--compress-mode=speed")} {
		cmd := testenv.Command(t, testenv.CUDATool(t, "cuobjdump"), "-all", "-xelf", "all", path)
		cmd.Dir = t.TempDir()
		testenv.Output(t, cmd)
		files, err := os.ReadDir(cmd.Dir)
		testenv.Check(t, err)
		var got [][]byte
		for _, f := range find(t, path) {
			for _, e := range f.Entries {
				if code, _ := e.Unpack(1 << 30); e.Kind == Cubin {
					got = append(got, code)
				}
			}
		}
		if len(got) != len(files) || len(got) == 0 {
			t.Errorf("%s: %d cubins, want %d", path, len(got), len(files))
		}
		for _, file := range files {
			want := testenv.ReadFile(t, filepath.Join(cmd.Dir, file.Name()))
			if !slices.ContainsFunc(got, func(code []byte) bool { return bytes.Equal(code, want) }) {
				t.Errorf("%s: no entry equals %s", path, file.Name())
			}
		}
	}
}

func TestParseCubin(t *testing.T) {
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	for _, arch := range []string{"sm_80", "sm_90a", "sm_100"} {
		m, err := ParseCubin(testenv.ReadFile(t, nvcc(t, "a.cubin", "-cubin", "-rdc=true", "-arch="+arch)))
		testenv.Check(t, err)
		if m.Arch != arch || !m.Relocatable || m.Toolkit.String() != toolkit.Version.String() {
			t.Errorf("%s: got %s from %v, relocatable %v", arch, m.Arch, m.Toolkit, m.Relocatable)
		}
		var got []string
		for _, s := range m.Symbols {
			var refs []string
			for _, i := range s.Refs {
				refs = append(refs, m.Symbols[i].Name)
			}
			slices.Sort(refs)
			got = append(got, fmt.Sprintln(s.Name, s.Kind, s.Space, []string{"local", "global", "weak"}[s.Binding], s.Defined, s.Params, refs))
		}
		slices.Sort(got)
		const want = `dynamic variable shared local true [] []
elsewhere function  global false [] []
helper function  weak true [] [elsewhere table]
kernel kernel  global true [{0 8} {8 1} {16 8}] [dynamic helper]
large kernel  global true [{0 8} {8 5000}] []
pointer variable global global true [] [elsewhere]
table variable const global false [] []
`
		if strings.Join(got, "") != want {
			t.Errorf("%s: got\n%s", arch, strings.Join(got, ""))
		}
	}
}

func TestAbsurdAlignmentsAreRefused(t *testing.T) {
	good := testenv.ReadFile(t, nvcc(t, "a.cubin", "-cubin", "-rdc=true", "-arch=sm_90a"))
	f, err := elf.NewFile(bytes.NewReader(good))
	testenv.Check(t, err)
	sectionAlignment, symbolValue := u64(good[40:])+64+48, f.Section(".symtab").Offset+24+8
	for _, c := range [][2]uint64{{sectionAlignment, 1 << 35}, {sectionAlignment, 3}, {symbolValue, 1 << 35}} {
		bad := slices.Clone(good)
		binary.LittleEndian.PutUint64(bad[c[0]:], c[1])
		if _, err := ParseCubin(bad); err == nil || !strings.Contains(err.Error(), "alignment") {
			t.Errorf("%d at offset %d: %v", c[1], c[0], err)
		}
	}
}

func FuzzParseCubin(f *testing.F) {
	f.Add(testenv.ReadFile(f, nvcc(f, "a.cubin", "-cubin", "-rdc=true", "-arch=sm_90a")))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ParseCubin(data)
		if err != nil {
			return
		}
		for _, s := range m.Symbols {
			if len(s.Refs) > 0 && (s.Refs[0] < 0 || s.Refs[len(s.Refs)-1] >= len(m.Symbols)) {
				t.Errorf("%s refers to %v of %d symbols", s.Name, s.Refs, len(m.Symbols))
			}
		}
	})
}
