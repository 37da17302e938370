package compute_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const (
	arch             = "sm_90"
	variantsVariable = "PTXLINK_TEST_VARIANTS"
)

// A mode is a rule for float arithmetic, and each side's flags for it.
type mode struct {
	name, title   string
	ptxlink, nvcc []string
}

var modes = []mode{
	{"fmad", "ptxlink --fmad=true beside nvcc -O3", []string{"--fmad=true"}, nil},
	{"exact", "ptxlink beside nvcc -O3 -fmad=false", nil, []string{"-fmad=false"}},
}

// A variant is a way to link the Rust.
type variant struct {
	name, linker string
	flags        []string
}

const (
	// twin names the C++ where a variant names the Rust.
	twin = "nvcc"
	// unsafeForm names the variant that is built from the kernel's form with raw pointers, if it has one.
	unsafeForm = "unsafe"
)

// variants returns this tree's ptxlink on both forms, and then those of the environment.
func variants(tb testing.TB) []variant {
	all := []variant{{name: "ptxlink", linker: testenv.Ptxlink(tb)}, {name: unsafeForm, linker: testenv.Ptxlink(tb)}}
	for entry := range strings.SplitSeq(os.Getenv(variantsVariable), ";") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		name, command, ok := strings.Cut(entry, "=")
		taken := name == twin || slices.ContainsFunc(all, func(v variant) bool { return v.name == name })
		if !ok || taken || name == "" || strings.ContainsAny(name, " /") {
			tb.Fatalf("%s: %q is not NAME=[LINKER] [FLAG...] with a name of its own", variantsVariable, entry)
		}
		v := variant{name, all[0].linker, strings.Fields(command)}
		if len(v.flags) > 0 && !strings.HasPrefix(v.flags[0], "-") {
			v.linker, v.flags = v.flags[0], v.flags[1:]
		}
		all = append(all, v)
	}
	return all
}

func (p problem) file(dir string, m mode, column, format string) string {
	return filepath.Join(dir, fmt.Sprintf("%s.%s.%s.%s", p.name, m.name, column, format))
}

// source returns a column's text and its language.
func (p problem) source(tb testing.TB, column string) (string, language) {
	dir := filepath.Join(testenv.Root(tb), "testdata", "compute")
	if column == twin {
		return string(testenv.ReadFile(tb, dir, p.name+".cu")), cuda
	}
	if text, err := os.ReadFile(filepath.Join(dir, unsafeForm, p.name+".rs")); column == unsafeForm && err == nil {
		return string(text), unsafeRust
	}
	return string(testenv.ReadFile(tb, dir, p.name+".rs")), rust
}

func (p problem) crate(tb testing.TB, column string) *toolchain.Build {
	device, err := testenv.Rust(tb).DeviceCrate("panic-location", "allocator")
	testenv.Check(tb, err)
	device.Arch, device.Convergent = "default", true // as ptxlink-build has it
	source, _ := p.source(tb, column)
	return testenv.CompileRust(tb, testenv.Crate{Name: p.name, Source: source, Arch: arch, Convergent: true, Deps: []*testenv.Build{testenv.CompileRust(tb, device)}})
}

// saveArgs writes what rustc gives its linker to dir, as a response file.
func (p problem) saveArgs(tb testing.TB, dir string) {
	testenv.Check(tb, os.WriteFile(filepath.Join(dir, p.name+".args"), []byte(p.crate(tb, "ptxlink").ResponseFile()), 0o644))
}

// build writes the twin and each variant to dir, in each mode, as "ptx" or "cubin".
func (p problem) build(tb testing.TB, dir, format string, variants []variant) {
	source, _ := p.source(tb, twin)
	for _, m := range modes {
		nvcc(tb, p.file(dir, m, twin, format), source, m.nvcc...)
		for _, v := range variants {
			testenv.Output(tb, p.crate(tb, v.name).Command(tb.Context(), v.linker, p.file(dir, m, v.name, format), slices.Concat(m.ptxlink, v.flags)...))
		}
	}
}

// nvcc compiles source to the format that out's extension names.
func nvcc(tb testing.TB, out, source string, flags ...string) {
	format := filepath.Ext(out)[1:]
	path, err := cudacc.Nvcc("twin."+format, source, append([]string{"-O3", "-arch=" + arch, "-" + format}, flags...)...)
	testenv.Check(tb, err)
	testenv.Check(tb, os.WriteFile(out, testenv.ReadFile(tb, path), 0o644))
}

// stored returns a folder of every problem's cubins, and the names of the variants among them.
func stored(tb testing.TB) (dir string, names []string) {
	dir = testenv.Stored(tb, "cubins", func(dir string) {
		if !testenv.Recording() {
			testenv.GPU(tb) // to skip before the work
		}
		all := variants(tb)
		for _, p := range problems {
			p.build(tb, dir, "cubin", all)
		}
		nvcc(tb, filepath.Join(dir, "support.cubin"), string(testenv.ReadFile(tb, "testdata", "support.cu")))
		var list strings.Builder
		for _, v := range all {
			fmt.Fprintln(&list, v.name)
		}
		testenv.Check(tb, os.WriteFile(filepath.Join(dir, "variants"), []byte(list.String()), 0o644))
	})
	return dir, strings.Fields(string(testenv.ReadFile(tb, dir, "variants")))
}
