package early

import (
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestOnlyRustcsCommandLinesStartAWorker(t *testing.T) {
	for line, want := range map[string]bool{
		"k.o libcore.rlib --target nvptx64-nvidia-cuda": true, "inspect libcore.rlib": false, "--target x a.o lib": false, "": false,
	} {
		if got := isFromRustc(strings.Split(line, " ")); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestItIsInitialisedBeforeMostPackages(t *testing.T) {
	cmd := testenv.Command(t, testenv.Ptxlink(t), "--version")
	cmd.Env = append(cmd.Environ(), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	testenv.Check(t, err)
	lines := strings.Split(string(trace), "\n")
	place := func(name string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, name+" @") })
	}
	if at := place("/early"); at < 0 || at > place("init unicode") {
		t.Errorf("it is not before unicode, which most others wait for:\n%s", trace)
	}
}
