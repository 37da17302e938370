package rust_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
)

func parse(t *testing.T, path string) *ptxir.Module {
	t.Helper()
	m, err := ptxir.Parse(testenv.ReadFile(t, path))
	testenv.Check(t, err)
	return m
}

var lineInfo = regexp.MustCompile(`(?m)^\s*\.loc\s`)

func TestKernelsAssembleAndMatchTheCPU(t *testing.T) {
	t.Parallel()
	small := func(p kernels.Program) bool { return p.Generated <= 200 }
	eachProgram(t, small, func(t *testing.T, p kernels.Program) {
		for _, v := range variantsOf(p) {
			t.Run(v.String(), func(t *testing.T) {
				out := filepath.Join(t.TempDir(), "out.ptx")
				v.link(t, p, out)
				if got, want := lineInfo.Match(testenv.ReadFile(t, out)), v.profile != kernels.Release && !v.stripped; got != want {
					t.Errorf("has line information: %t, want %t", got, want)
				}
				if v.profile != kernels.Debug && parse(t, out).Debug {
					t.Error("optimised PTX is marked debug")
				}
				assemble(t, out)
				if v.isSimulated(p) {
					want, err := kernels.RunOnCPU(t.Context(), build(t, p, kernels.CPU).Path)
					testenv.Check(t, err)
					testenv.Check(t, want.CheckOnSimulator(testenv.ReadFile(t, out)))
				}
			})
		}
	})
}

// exports describes what a host program can look up in a module.
func exports(m *ptxir.Module) []string {
	var lines []string
	for _, s := range m.Symbols {
		if s.Defined && (s.Kind == ptxir.Kernel || s.Linkage == ptxir.Visible) {
			lines = append(lines, s.String())
		}
	}
	slices.Sort(lines)
	return lines
}

func TestExportsMatchTheIncumbent(t *testing.T) {
	t.Parallel()
	// The incumbent aborts on many of the other programs.
	linkable := func(p kernels.Program) bool {
		return p.Benchmark && !p.Cargo && p.Generated <= 200 || named("barriers", "dependency_kernel", "heap", "lock", "mutable_statics")(p)
	}
	eachProgram(t, linkable, func(t *testing.T, p kernels.Program) {
		b := build(t, p, kernels.Release)
		out := filepath.Join(t.TempDir(), "out.ptx")
		testenv.Output(t, b.Command(t.Context(), testenv.Ptxlink(t), out))

		// Optimising would take it several times as long, and changes no export.
		b.Args[slices.Index(b.Args, "-O3")] = "-O0"
		got, want := exports(parse(t, out)), exports(parse(t, testenv.IncumbentPTX(t, b)))
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("exports:\n%s\nthe incumbent's:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestOutputDependsOnTheInputAlone(t *testing.T) {
	t.Parallel()
	eachProgram(t, named("plain", "float_format", "float_intrinsics", "collections", "mutable_statics", "many_400", "many_2000"),
		func(t *testing.T, p kernels.Program) {
			for _, profile := range []kernels.Profile{kernels.Release, kernels.Debug} {
				if profile == kernels.Debug && p.Generated > 200 {
					continue
				}
				b, cache := build(t, p, profile), t.TempDir()
				first := linkInNewFolder(t, b, cache, "1")
				if !bytes.Equal(first, linkInNewFolder(t, b, t.TempDir(), "16")) || !bytes.Equal(first, linkInNewFolder(t, b, cache, "2")) {
					t.Errorf("%s: the output changed with more threads, another folder or a warm cache", profile.Name)
				}
			}
		})
}

// linkInNewFolder copies the crate's own inputs to a new folder, and links there.
func linkInNewFolder(t *testing.T, b *testenv.Build, cache, threads string) []byte {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "folder of "+threads)
	moved := *b
	moved.Args = slices.Clone(b.Args)
	for i, arg := range b.Args {
		if slices.Contains(b.Objects, arg) || slices.Contains(b.Rlibs, arg) && !strings.HasPrefix(arg, testenv.Rust(t).Sysroot) {
			moved.Args[i] = filepath.Join(dir, filepath.Base(arg))
			testenv.Check(t, os.MkdirAll(dir, 0o755))
			testenv.Check(t, os.WriteFile(moved.Args[i], testenv.ReadFile(t, arg), 0o644))
		}
	}
	out := "out-" + threads + ".ptx"
	cmd := moved.Command(t.Context(), testenv.Ptxlink(t), out, "--threads", threads)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PTXLINK_CACHE_DIR="+cache)
	testenv.Output(t, cmd)
	return testenv.ReadFile(t, dir, out)
}
