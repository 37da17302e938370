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

// twin names the C++ where a variant names the Rust.
const twin = "nvcc"

// variants returns this tree's ptxlink, and then those of the environment.
func variants(tb testing.TB) []variant {
	all := []variant{{name: "ptxlink", linker: testenv.Ptxlink(tb)}}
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

func (p problem) source(tb testing.TB, extension string) string {
	return string(testenv.ReadFile(tb, testenv.Root(tb), "testdata", "compute", p.name+extension))
}

func (p problem) crate(tb testing.TB) *toolchain.Build {
	return testenv.CompileRust(tb, testenv.Crate{Name: p.name, Source: p.source(tb, ".rs"), Arch: arch, Flags: deviceCrateFlags(tb)})
}

// saveArgs writes what rustc gives its linker to dir, as a response file.
func (p problem) saveArgs(tb testing.TB, dir string) {
	testenv.Check(tb, os.WriteFile(filepath.Join(dir, p.name+".args"), []byte(p.crate(tb).ResponseFile()), 0o644))
}

// build writes the twin and each variant to dir, in each mode, as "ptx" or "cubin".
func (p problem) build(tb testing.TB, dir, format string, variants []variant) {
	crate := p.crate(tb)
	for _, m := range modes {
		nvcc(tb, p.file(dir, m, twin, format), p.source(tb, ".cu"), m.nvcc...)
		for _, v := range variants {
			testenv.Output(tb, crate.Command(tb.Context(), v.linker, p.file(dir, m, v.name, format), slices.Concat(m.ptxlink, v.flags)...))
		}
	}
}

// deviceCrateFlags builds ptxlink-device, and returns the flags that let rustc use it.
func deviceCrateFlags(tb testing.TB) []string {
	rust, crates := testenv.Rust(tb), filepath.Join(testenv.Root(tb), "crates")
	manifests, _ := filepath.Glob(filepath.Join(crates, "ptxlink-device*", "Cargo.toml"))
	sources, _ := filepath.Glob(filepath.Join(crates, "ptxlink-device*", "src", "*.rs"))
	key := []byte(rust.Version)
	for _, file := range slices.Concat(manifests, sources) {
		key = append(key, testenv.ReadFile(tb, file)...)
	}
	dir, err := toolchain.Cached("compute-device", string(key), func(dir string) error {
		cmd := testenv.Command(tb, rust.Cargo, "build", "--release", "--offline", "--target", toolchain.Target, "--target-dir", dir)
		cmd.Dir, cmd.Env = filepath.Join(crates, "ptxlink-device"), append(cmd.Env, "CARGO_ENCODED_RUSTFLAGS=--sysroot="+rust.Sysroot)
		_, err := toolchain.Output(cmd)
		return err
	})
	testenv.Check(tb, err)
	return []string{
		"-Cllvm-args=-simplifycfg-max-small-block-size=0", // as ptxlink-build does
		"--extern=ptxlink_device=" + filepath.Join(dir, toolchain.Target, "release", "libptxlink_device.rlib"),
		"-Ldependency=" + filepath.Join(dir, "release", "deps"), // for its macros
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
