package cases_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxsim"
)

// Each pass has a case of its name, which holds with the pass and fails without it. With -v, this says how.
func TestEachPassIsNeeded(t *testing.T) {
	testenv.Slow(t)
	for _, p := range passes.All() {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			for _, v := range variants {
				c := readCase(t, filepath.Join(passCases, p.Name+".txtar"), v)
				inputs, without := c.inputs(t), *c
				without.args += " --disable-pass " + p.Name
				_, failure := without.check(t, inputs)
				if failure == nil || errors.Is(failure, ptxsim.ErrUnsupported) {
					continue
				}
				if _, err := c.check(t, inputs); err != nil {
					t.Fatalf("%s fails with the pass too: %v", v.name, err)
				}
				t.Logf("%s: %.200s", v.name, strings.Join(strings.Fields(failure.Error()), " "))
				return
			}
			t.Error("its case holds in every variant without it")
		})
	}
}
