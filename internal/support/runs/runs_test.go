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
		isWrong := func(run []string) bool {
			return len(run) == 0 || len(run) > 1 && len(strings.Join(run, "")) > limit+limit/4
		}
		if !slices.Equal(slices.Concat(got...), items) || slices.ContainsFunc(got, isWrong) {
			t.Fatalf("got %q", got)
		}
	})
}

// However long the list, the runs that a change makes anew hold few items.
func TestAChangeToOneItemStaysBesideIt(t *testing.T) {
	const limit = 40
	type item struct {
		name   string
		weight int
	}
	split := func(items []item) (names [][]string) {
		for _, run := range runs.Split(items, limit, func(i item) (string, int) { return i.name, i.weight }) {
			names = append(names, nil)
			for _, i := range run {
				names[len(names)-1] = append(names[len(names)-1], i.name)
			}
		}
		return names
	}
	items := make([]item, 2000)
	for i := range items {
		items[i] = item{fmt.Sprint("kernel", i), 1}
	}
	before := split(items)
	for name, change := range map[string]func(at int) []item{
		"added":   func(at int) []item { return slices.Insert(slices.Clone(items), at, item{fmt.Sprint("new", at), 1}) },
		"removed": func(at int) []item { return slices.Delete(slices.Clone(items), at, at+1) },
		"renamed": func(at int) []item {
			return slices.Replace(slices.Clone(items), at, at+1, item{fmt.Sprint("new", at), 1})
		},
		"grown": func(at int) []item { return slices.Replace(slices.Clone(items), at, at+1, item{items[at].name, 500}) },
	} {
		total := 0
		for at := 0; at < len(items); at += 10 {
			made := slices.Concat(slices.DeleteFunc(split(change(at)), func(run []string) bool {
				return slices.ContainsFunc(before, func(old []string) bool { return slices.Equal(old, run) })
			})...)
			if total += len(made); len(made) > 4*limit {
				t.Errorf("with item %d %s, %d items are in new runs", at, name, len(made))
			}
		}
		if mean := total / (len(items) / 10); mean > limit*3/2 {
			t.Errorf("with an item %s, %d are in new runs on average", name, mean)
		}
	}
}
