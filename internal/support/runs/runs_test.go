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

func TestEvenRunsAreAlikeAndComeInPairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, items := rapid.IntRange(100, 1000).Draw(t, "size"), make([]int, rapid.IntRange(0, 3000).Draw(t, "items"))
		for i := range items {
			items[i] = i
		}
		got := runs.SplitEvenly(items, size, func(i int) (string, int) { return fmt.Sprint(i), 1 })
		if !slices.Equal(slices.Concat(got...), items) || len(items) > size && len(got)%2 != 0 {
			t.Fatalf("%d items became %d runs", len(items), len(got))
		}
		for _, run := range got {
			if mean := len(items) / len(got); len(run) < mean*5/6 || len(run) > mean*7/6 || mean > size*3/2 {
				t.Fatalf("a run has %d items, and the mean is %d", len(run), mean)
			}
		}
	})
}

func TestEvenRunsHoldItemsOfAnyWeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items, size := rapid.SliceOf(rapid.String()).Draw(t, "items"), rapid.IntRange(1, 50).Draw(t, "size")
		got := runs.SplitEvenly(items, size, func(s string) (string, int) { return s, len(s) })
		if !slices.Equal(slices.Concat(got...), items) || slices.ContainsFunc(got, func(run []string) bool { return len(run) == 0 }) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestANewItemSeldomMovesAnEvenCut(t *testing.T) {
	split := func(items []string) (starts []string) {
		for _, run := range runs.SplitEvenly(items, 250, func(s string) (string, int) { return s, 1 }) {
			starts = append(starts, run[0])
		}
		return starts
	}
	moved := 0
	for program := range 100 {
		items := make([]string, 1000)
		for i := range items {
			items[i] = fmt.Sprint("f", program, "_", i)
		}
		if !slices.Equal(split(items), split(slices.Insert(slices.Clone(items), 1+9*program, "new"))) {
			moved++
		}
	}
	if moved > 20 {
		t.Errorf("a new item moved a cut in %d of 100 programs", moved)
	}
}
