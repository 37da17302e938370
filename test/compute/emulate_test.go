package compute_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestEveryKernelIsRightUnderEmulate(t *testing.T) {
	dir := filepath.Join(testenv.Root(t), "testdata", "compute")
	output := testenv.Output(t, testenv.StableCargo(t, dir, "test", "--test", "emulated", "--target-dir", testenv.CargoTarget()))
	for _, p := range problems {
		if !strings.Contains(output, "test "+p.name+"::emulates ... ok") {
			t.Errorf("%s has no test under emulate", p.name)
		}
	}
}
