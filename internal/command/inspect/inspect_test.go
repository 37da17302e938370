package inspect_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

const (
	kernelPTX = ".version 7.8\n.target sm_90\n.extern .func _Z4stepv();\n.visible .entry k(.param .u64 p) { call _Z4stepv, (); }\n"
	kernelIR  = `target triple = "nvptx64-nvidia-cuda"
@table = internal constant [2 x i8] c"@\00"
@"odd\20name" = external global i32
define void @old({ i32, i8 } %pair, ptr align(8) %p, double %x) #0 { ret void }
declare float @llvm.sin.f32(float)
attributes #0 = { "target-cpu"="sm_80" }
!nvvm.annotations = !{!0}
!0 = !{ptr @old, !"kernel", i32 1}
`
)

var reader = inspect.Reader{MaxUnpacked: 1 << 20, MaxNesting: 4, Symbols: true}

func archive(tb testing.TB, files ...ar.File) []byte {
	tb.Helper()
	var out bytes.Buffer
	testenv.Check(tb, ar.Write(&out, files))
	return out.Bytes()
}

func TestTable(t *testing.T) {
	inner := archive(t, ar.File{Name: "核\x1b.ptx", Data: []byte(kernelPTX)})
	file := reader.Bytes(t.Context(), "lib.a", archive(t,
		ar.File{Name: "inner.a", Data: inner},
		ar.File{Name: "cut.ptx", Data: []byte(kernelPTX[:40])},
		ar.File{Name: "k.ll", Data: []byte(kernelIR)},
	))
	var out strings.Builder
	testenv.Check(t, inspect.WriteTable(&out, []*inspect.Item{file}, text.Style{}))
	const want = `NAME            KIND     STORED  UNPACKED  TARGET                     PRODUCER
lib.a           archive   870 B
  inner.a       archive   242 B
    核\x1b.ptx  ptx 7.8   109 B            sm_90
      kernel k(.u64)
      defined    global  kernel    k
      undefined  global  function  step()
  cut.ptx       ptx        40 B
    unreadable
  k.ll          ll        335 B            nvptx64-nvidia-cuda sm_80
    kernel old(aggregate, ptr, f64)
    defined    local   variable  table
    defined    global  kernel    old
    undefined  global  variable  odd name
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
	if errs := inspect.Errors([]*inspect.Item{file}); len(errs) != 1 || !strings.HasPrefix(errs[0], "lib.a(cut.ptx): line 3, column 14: ") {
		t.Errorf("errors: %q", errs)
	}
}

func TestTextIRAgreesWithBitcode(t *testing.T) {
	assemble := testenv.Command(t, testenv.LLVM(t, "llvm-as"))
	assemble.Stdin = strings.NewReader(kernelIR)
	describe := func(data string) string {
		it := reader.Bytes(t.Context(), "k", []byte(data))
		return fmt.Sprint(it.Target, it.Archs, it.Kernels, it.Symbols, it.Error)
	}
	if got, want := describe(kernelIR), describe(testenv.Output(t, assemble)); got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestNestingLimit(t *testing.T) {
	data := []byte(kernelPTX)
	for depth := 1; depth <= reader.MaxNesting+1; depth++ {
		data = archive(t, ar.File{Name: "a", Data: data})
		errs := inspect.Errors([]*inspect.Item{reader.Bytes(t.Context(), "a", data)})
		if refused := strings.Contains(fmt.Sprint(errs), "--max-nesting"); refused != (depth > reader.MaxNesting) {
			t.Errorf("depth %d: %q", depth, errs)
		}
	}
}

func TestThinArchive(t *testing.T) {
	dir := t.TempDir()
	thin := "!<thin>\n"
	for _, name := range []string{"k.ptx", "gone.o", "thin.a"} {
		thin += fmt.Sprintf("%-16s%-12d%-6d%-6d%-8d%-10d`\n", name+"/", 0, 0, 0, 644, 1)
	}
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "thin.a"), []byte(thin), 0o666))
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "k.ptx"), []byte(kernelPTX), 0o666))
	m := reader.File(t.Context(), filepath.Join(dir, "thin.a")).Members
	if len(m) != 3 || m[0].Kind != inspect.PTX || !strings.Contains(m[1].Error, "there is no file") || !strings.Contains(m[2].Error, "inside another") {
		t.Errorf("got %+v", m)
	}
}

// bsdArchive can hold any name at all, which ar.Write would refuse.
func bsdArchive(names []string) []byte {
	out := []byte("!<arch>\n")
	for i, name := range names {
		data := fmt.Sprintf("%s%s// member %d\n", name, kernelPTX, i)
		out = fmt.Appendf(out, "%-16s%-12d%-6d%-6d%-8d%-10d`\n%s", fmt.Sprint("#1/", len(name)), 0, 0, 0, 644, len(data), data)
		out = append(out, "\n"[:len(data)%2]...)
	}
	return out
}

func TestExtractKeepsEveryMemberInsideItsFolder(t *testing.T) {
	parts := rapid.SampledFrom([]string{"..", "/", `\`, "a", "A", "-2", ".ptx", "in", "link", "NUL", "C:", "é", "\n", strings.Repeat("x", 300)})
	rapid.Check(t, func(r *rapid.T) {
		var names []string
		for _, name := range rapid.SliceOfN(rapid.SliceOfN(parts, 1, 4), 1, 8).Draw(r, "names") {
			names = append(names, strings.Join(name, ""))
		}
		root := t.TempDir()
		dir, data := filepath.Join(root, "out"), bsdArchive(names)
		input := filepath.Join(dir, "in.ptx")
		testenv.Check(t, os.Mkdir(dir, 0o777))
		testenv.Check(t, os.WriteFile(input, data, 0o666))
		testenv.Check(t, os.Symlink("../outside", filepath.Join(dir, "link.ptx")))

		_, written, err := reader.Extract(t.Context(), input, dir, inspect.Filter{})
		if err != nil || len(written) != len(names) {
			r.Fatalf("wrote %q: %v", written, err)
		}
		var folded []string
		for i, path := range written {
			if filepath.Dir(path) != dir || !bytes.HasSuffix(testenv.ReadFile(t, path), fmt.Appendf(nil, "member %d\n", i)) {
				r.Fatalf("member %d is not at %s", i, path)
			}
			folded = append(folded, strings.ToLower(path))
		}
		slices.Sort(folded)
		if entries, _ := os.ReadDir(root); len(entries) != 1 || len(slices.Compact(folded)) != len(names) || !bytes.Equal(testenv.ReadFile(t, input), data) {
			r.Fatalf("wrote %q", written)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(kernelIR))
	f.Add(archive(f, ar.File{Name: "k.ptx", Data: []byte(kernelPTX)}, ar.File{Name: "a", Data: bsdArchive([]string{"b"})}))
	for _, flag := range []string{"-dc", "-fatbin", "-cubin"} {
		if path, err := cudacc.Nvcc("k.out", "__global__ void k(int *p) { *p = 1; }", flag); err == nil {
			f.Add(testenv.ReadFile(f, path))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if ar.IsThin(data) {
			return // it would read whatever files it names
		}
		files := []*inspect.Item{reader.Bytes(t.Context(), "file", data)}
		var out strings.Builder
		testenv.Check(t, inspect.WriteJSON(io.Discard, files))
		testenv.Check(t, inspect.WriteTable(&out, files, text.Style{}))
		for _, line := range append(strings.Split(out.String(), "\n"), inspect.Errors(files)...) {
			if text.Printable(line) != line {
				t.Errorf("%q is not safe for a terminal", line)
			}
		}
	})
}
