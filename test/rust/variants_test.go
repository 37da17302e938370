// These tests link the programs under testdata/kernels in every way that ptxlink
// can, and check the PTX by its meaning.
package rust_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A variant is one way to build a program.
type variant struct {
	profile     kernels.Profile
	engine      string
	noLibdevice bool
	// stripped leaves out --debug, after which even unoptimised code is split into parts.
	stripped bool
}

var (
	// These call maths functions, which come from libdevice or compiler_builtins.
	mathsPrograms = []string{
		"c_maths", "f64_maths", "float_arithmetic", "float_intrinsics", "float_rewrites",
		"function_pointers", "half_floats", "vectors",
	}
	// These are also built optimised with debug info. All are built unoptimised with it.
	debugInfoPrograms = []string{"f64_maths", "mutable_statics", "odd_names", "sorting", "trait_objects"}
)

func variantsOf(p kernels.Program) []variant {
	if p.Cargo { // they are large, and show nothing new about engines
		return []variant{{profile: kernels.Release, engine: "library"}, {profile: kernels.Debug, engine: "library"}}
	}
	profiles := []kernels.Profile{kernels.Release, kernels.Debug}
	if slices.Contains(debugInfoPrograms, p.Name) {
		profiles = append(profiles, kernels.ReleaseDebugInfo)
	}
	if p.Generated > 200 {
		// The driver takes minutes to compile so many unoptimised kernels. The smaller
		// generated program, which this one starts with, is tested both ways.
		profiles = profiles[:1]
	}
	var variants []variant
	if slices.Contains(profiles, kernels.Debug) {
		variants = append(variants, variant{profile: kernels.Debug, engine: "library", stripped: true})
	}
	for _, profile := range profiles {
		for _, engine := range []string{"library", "tools"} {
			variants = append(variants, variant{profile: profile, engine: engine})
			if slices.Contains(mathsPrograms, p.Name) {
				variants = append(variants, variant{profile: profile, engine: engine, noLibdevice: true})
			}
		}
	}
	return variants
}

// isSimulated picks the variants that run with no GPU. The benchmarks compute for too long to run unoptimised.
func (v variant) isSimulated(p kernels.Program) bool {
	return v.engine == "library" && (v.profile == kernels.Release || v.profile == kernels.Debug && !v.stripped && !p.Benchmark)
}

func (v variant) String() string {
	name := v.profile.Name + "-" + v.engine
	if v.stripped {
		name += "-stripped"
	}
	if v.noLibdevice {
		name += "-no-libdevice"
	}
	return name
}

// link writes p's PTX to out.
func (v variant) link(t *testing.T, p kernels.Program, out string) {
	t.Helper()
	b := build(t, p, v.profile)
	if v.stripped {
		b = b.WithoutDebugInfo()
	}
	args := []string{"--engine", v.engine}
	if v.noLibdevice {
		args = append(args, "--no-libdevice")
	} else if slices.Contains(mathsPrograms, p.Name) {
		testenv.CUDA(t) // without it, this variant would repeat the other
	}
	testenv.Output(t, b.Command(t.Context(), testenv.Ptxlink(t), out, args...))
}

func build(t *testing.T, p kernels.Program, profile kernels.Profile) *testenv.Build {
	t.Helper()
	b, err := p.Build(profile)
	testenv.Check(t, err)
	return b
}

// eachProgram runs test, in parallel, on the programs that keep accepts.
func eachProgram(t *testing.T, keep func(kernels.Program) bool, test func(*testing.T, kernels.Program)) {
	programs, err := kernels.All()
	testenv.Check(t, err)
	// The longest to compile goes first, so that it does not finish alone.
	slices.SortStableFunc(programs, func(a, b kernels.Program) int { return b.Generated - a.Generated })
	for _, p := range programs {
		if keep(p) {
			t.Run(p.Name, func(t *testing.T) {
				t.Parallel()
				test(t, p)
			})
		}
	}
}

func named(names ...string) func(kernels.Program) bool {
	return func(p kernels.Program) bool { return slices.Contains(names, p.Name) }
}

// assemble has ptxas check a file. The cache remembers what it has accepted.
func assemble(t *testing.T, path string) {
	t.Helper()
	ptxas := testenv.CUDATool(t, "ptxas")
	info, err := os.Stat(ptxas)
	testenv.Check(t, err)
	text, args := string(testenv.ReadFile(t, path)), []string{"-arch", "sm_90", "-o", path + ".cubin", path}
	if len(text) > 250_000 {
		args = append(args, "-O0") // optimising this much can take ptxas a minute
	}
	_, err = toolchain.Cached(filepath.Join("assembled", "ptx"), fmt.Sprint(ptxas, info.ModTime(), text), func(string) error {
		_, err := toolchain.Output(testenv.Command(t, ptxas, args...))
		return err
	})
	testenv.Check(t, err)
}
