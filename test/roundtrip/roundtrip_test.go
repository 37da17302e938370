// Package roundtrip_test checks that package ptx understands every name in the
// PTX that the project makes, by renaming them all and asking ptxas.
package roundtrip_test

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

var maxSize = flag.Int("max-size", 64<<10, "only print and parse PTX of more bytes than this, since ptxas is slow; 0 renames all")

func check(t *testing.T, text []byte) {
	t.Helper()
	if *maxSize > 0 && len(text) > *maxSize {
		// It must still survive printing.
		before := ptxtest.Parse(t, text)
		if after := ptxtest.Parse(t, before.Bytes()); len(after.Symbols) != len(before.Symbols) {
			t.Errorf("printing turned %d symbols into %d", len(before.Symbols), len(after.Symbols))
		}
		return
	}
	ptxtest.CheckRename(t, text)
}

func TestRustKernels(t *testing.T) {
	programs, err := kernels.All()
	testenv.Check(t, err)
	for _, program := range programs {
		for _, profile := range []kernels.Profile{kernels.Release, kernels.Debug} {
			t.Run(program.Name+"/"+profile.Name, func(t *testing.T) {
				t.Parallel()
				build, err := program.Build(profile)
				testenv.Check(t, err)
				if program.Generated > 0 {
					build = build.WithoutDebugInfo() // it would be tens of megabytes
				}
				out := filepath.Join(t.TempDir(), "out.ptx")
				testenv.Output(t, build.Command(t.Context(), testenv.Ptxlink(t), out))
				check(t, testenv.ReadFile(t, out))
			})
		}
	}
}

func TestWrappers(t *testing.T) {
	testenv.CUDA(t)
	ptxtest.CheckRename(t, []byte(testenv.Run(t, testenv.Ptxlink(t), "wrappers", "--emit", "ptx", "--arch", "sm_90")))
}
