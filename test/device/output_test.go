//go:build unix

package device

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// storeCubins keeps a cubin for each profile, under the profile's name.
func storeCubins(t *testing.T, text func(profile) []byte) string {
	t.Helper()
	return testenv.Stored(t, "cubins", func(dir string) {
		for _, p := range profiles {
			writeFile(t, dir, p.name, testenv.ReadFile(t, assemble(t, text(p))))
		}
	})
}

func TestGPUPrint(t *testing.T) {
	dir := storeCubins(t, func(p profile) []byte { return link(t, p.compile(t, source(t, "print.rs"))) })
	hopper(t)
	want := []string{"100% of 0x007, U32x2 { x: 7, y: 8 } and a NUL", "", strings.Repeat("-", 299) + "7", "3.5 (1.0, 1.0)", "thread 0", "thread 1", "done"}
	for _, p := range profiles {
		got := strings.Split(inChild(t, filepath.Join(dir, p.name), "greet"), "\n")
		if len(got) == len(want) {
			slices.Sort(got[4:6]) // the threads print in either order
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s printed:\n%s\nwant:\n%s", p.name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestGPUPanic(t *testing.T) {
	const place, message = "kernel.rs:4:", "index out of bounds: the len is 3 but the index is 7"
	for _, c := range []struct {
		features []string
		// inPTX has the counts of patterns in a release build.
		inPTX          map[string]int
		prints, leaves []string
	}{
		{[]string{"panic-location"}, map[string]int{`\.extern \.func __assertfail`: 1, `4core3fmt`: 0}, []string{place, "thread: [1,0,0]", "CUDA_ERROR_ASSERT"}, []string{message}},
		{[]string{"panic-location", "panic-trap"}, map[string]int{`__assertfail|4core3fmt`: 0}, []string{"CUDA_ERROR_"}, []string{place, "CUDA_ERROR_ASSERT"}},
		{[]string{"panic-location", "panic-trap", "panic-message"}, map[string]int{`\.extern \.func __assertfail`: 1, `(?s)4core3fmt5write.*`: 1}, []string{place, message, "CUDA_ERROR_ASSERT"}, nil},
	} {
		t.Run(c.features[len(c.features)-1], func(t *testing.T) {
			dir := storeCubins(t, func(p profile) []byte {
				text := link(t, p.with(c.features...).compile(t, source(t, "panic.rs")))
				if !p.debug {
					wantCounts(t, text, c.inPTX)
				}
				return text
			})
			hopper(t)
			for _, p := range profiles {
				said := inChild(t, filepath.Join(dir, p.name), "index")
				has := func(text string) bool { return strings.Contains(said, text) }
				lacks := func(text string) bool { return !has(text) }
				// The error must be the launch's, and not that of an earlier step.
				if lacks("kernel index: ") || slices.ContainsFunc(c.prints, lacks) || slices.ContainsFunc(c.leaves, has) {
					t.Errorf("%s: want a failed launch with %q and none of %q, and got:\n%s", p.name, c.prints, c.leaves, said)
				}
			}
		})
	}
}
