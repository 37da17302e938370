package device

import (
	"flag"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite testdata/abi.txt")

func text(t *testing.T, name string) string {
	t.Helper()
	r, ok := Function(name, 90)
	if !ok {
		t.Fatalf("Function misses %s", name)
	}
	return r.Text(name, r.Calls, false)
}

// TestABI shows any change to a symbol or a signature as a change to a file.
func TestABI(t *testing.T) {
	var got strings.Builder
	noise := regexp.MustCompile(`^define (zeroext )?|"| %[\w.]+`)
	for _, name := range slices.Sorted(maps.Keys(functions())) {
		signature, _, _ := strings.Cut(text(t, name), ")")
		got.WriteString(noise.ReplaceAllString(signature, "") + ")\n")
	}
	if *update {
		testenv.Check(t, os.WriteFile("testdata/abi.txt", []byte(got.String()), 0o666))
	}
	if got.String() != string(testenv.ReadFile(t, "testdata/abi.txt")) {
		t.Error("the symbols changed: run this test with -update, and check that the diff only adds")
	}
}

func TestEveryArchitectureHasTheSameSignatures(t *testing.T) {
	for name := range functions() {
		want, _, _ := strings.Cut(textOf(name, 90), "{\n")
		for _, sm := range []int{50, 53, 60, 75, 80, 120} {
			if got, _, _ := strings.Cut(textOf(name, sm), "{\n"); got != want {
				t.Errorf("for sm_%d it is %q, and for sm_90 %q", sm, got, want)
			}
		}
	}
}

func TestOtherNames(t *testing.T) {
	for _, name := range []string{"", "sinf", Prefix, Prefix + "powi_f32_i32", Prefix + "$NAME", Prefix + "dynamic_shared_memory"} {
		if _, ok := Function(name, 90); ok {
			t.Errorf("Function finds %q", name)
		}
	}
}

func TestLinkedNames(t *testing.T) {
	r, _ := Function(Prefix+"ln_f32", 90)
	if !slices.Equal(r.Calls, []string{"logf"}) {
		t.Fatalf("calls %q, want logf", r.Calls)
	}
	got := r.Text("own", []string{"__nv_logf"}, true)
	want := `define available_externally float @"own"(float %x) alwaysinline nounwind {
  %r = call float @"__nv_logf"(float %x)
  ret float %r
}
declare float @"__nv_logf"(float)
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
