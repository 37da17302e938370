package generated_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/testenv/seeded"
)

// A stage is how far a link has got.
type stage int

const (
	tried stage = iota
	linked
	assembled
	matched   // the GPU gave the CPU's values
	simulated // so did the simulator
	agreed    // the GPU gave the simulator's
	stages
)

// A tally counts the links that reach each stage: in all, by way of linking and by feature.
type tally struct {
	mu     sync.Mutex
	rows   map[string]*[stages]int
	failed []uint64
}

func newTally() *tally { return &tally{rows: map[string]*[stages]int{}} }

func (t *tally) add(p *seeded.Program, l seeded.Link, s stage) {
	profile, output := "release", "PTX"
	if p.Settings.Opt == "0" {
		profile = "debug"
	}
	if l.Cubin {
		output = "cubin"
	}
	rows := []string{"in all", fmt.Sprintf("on LLVM %d, %s, to %s", l.LLVM, profile, output)}
	for _, feature := range slices.Compact(slices.Sorted(slices.Values(p.Features))) {
		rows = append(rows, "with "+feature)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, row := range rows {
		if t.rows[row] == nil {
			t.rows[row] = new([stages]int)
		}
		t.rows[row][s]++
	}
}

func (t *tally) fail(seed uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failed = append(t.failed, seed)
}

// String has the lines that scripts/run-gpu-tests ends with.
func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, row := range slices.Sorted(maps.Keys(t.rows)) {
		n := t.rows[row]
		fmt.Fprintf(&text, "generated links %-30s %4d tried, %4d linked, %4d assembled, %4d right on the GPU, %4d on the simulator, %4d alike on both\n",
			row+":", n[tried], n[linked], n[assembled], n[matched], n[simulated], n[agreed])
	}
	if len(t.failed) > 0 {
		list := strings.Trim(fmt.Sprint(slices.Sorted(slices.Values(t.failed))), "[]")
		fmt.Fprintf(&text, "generated links failed for %d seeds: %s\n", len(t.failed), strings.ReplaceAll(list, " ", ","))
	}
	return text.String()
}
