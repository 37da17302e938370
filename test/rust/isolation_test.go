package rust_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

func TestAKernelDoesNotPayForItsNeighbours(t *testing.T) {
	usage := func(flags ...string) map[string]cuda.Usage {
		crate := testenv.CompileRust(t, testenv.Crate{Source: string(testenv.ReadFile(t, "testdata", "neighbours.rs")), Flags: flags})
		out := filepath.Join(t.TempDir(), "out.ptx")
		testenv.Output(t, crate.Command(t.Context(), testenv.Ptxlink(t), out))
		log, err := testenv.Command(t, testenv.CUDATool(t, "ptxas"), "-v", "-arch=sm_90", out, "-o", strings.TrimSuffix(out, "ptx")+"cubin").CombinedOutput()
		testenv.Check(t, err)
		return cuda.ParseLog(string(log)).Usage
	}
	alone, together := usage()["small"], usage("--cfg=neighbours")
	if got := together["small"]; got.Registers != alone.Registers || got.Stack != alone.Stack {
		t.Errorf("small has %+v beside the others, and %+v alone", got, alone)
	}
	for _, name := range []string{"prints", "dispatches"} {
		if together[name].Registers <= alone.Registers {
			t.Errorf("%s has only %d registers, so it could not have raised small's %d", name, together[name].Registers, alone.Registers)
		}
	}
}
