package runs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxlink/ptxlink/internal/support/runs"
)

func TestRunsHoldEveryItemInOrderWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items, limit := rapid.SliceOf(rapid.String()).Draw(t, "items"), rapid.IntRange(0, 50).Draw(t, "limit")
		got := runs.Split(items, limit, func(s string) (string, int) { return s, len(s) })
		isWrong := func(run []string) bool { return len(run) == 0 || len(run) > 1 && len(strings.Join(run, "")) > limit }
		if !slices.Equal(slices.Concat(got...), items) || slices.ContainsFunc(got, isWrong) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestANewItemChangesFewRuns(t *testing.T) {
	split := func(items []string) (texts []string) {
		for _, run := range runs.Split(items, 40, func(s string) (string, int) { return s, 1 }) {
			texts = append(texts, strings.Join(run, " "))
		}
		return texts
	}
	var items []string
	for i := range 2000 {
		items = append(items, fmt.Sprint("kernel", i))
	}
	before, changed := split(items), 0
	for at := 0; at < len(items); at += 20 {
		changed += len(slices.DeleteFunc(split(slices.Insert(slices.Clone(items), at, "new")), func(run string) bool { return slices.Contains(before, run) }))
	}
	if changed > 300 {
		t.Errorf("100 insertions changed %d runs, of %d each time", changed, len(before))
	}
}
