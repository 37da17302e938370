package diag

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Trace records how long the steps of a link took, and the jobs within them.
type Trace struct {
	spansMu sync.Mutex
	spans   []Span
}

// A Span is a timed piece of work.
type Span struct {
	Name       string
	Start, End time.Time
	// Step is set for a step of the link, and not for the jobs that run beside each other within one.
	Step bool
}

// Step begins a step's span, and returns the function that ends it.
func (t *Trace) Step(name string) func() { return t.begin(Span{Name: name, Step: true}) }

// Job begins a job's span, and returns the function that ends it.
func (t *Trace) Job(name string) func() { return t.begin(Span{Name: name}) }

func (t *Trace) begin(s Span) func() {
	s.Start = time.Now()
	return func() {
		s.End = time.Now()
		t.Add(s)
	}
}

// Add records spans that were timed elsewhere.
func (t *Trace) Add(spans ...Span) {
	t.spansMu.Lock()
	defer t.spansMu.Unlock()
	t.spans = append(t.spans, spans...)
}

func (t *Trace) sorted() []Span {
	t.spansMu.Lock()
	defer t.spansMu.Unlock()
	return slices.SortedStableFunc(slices.Values(t.spans), func(a, b Span) int { return a.Start.Compare(b.Start) })
}

// Summary returns the time since the first span began, and the total for each name.
func (t *Trace) Summary() []string {
	var names []string
	spans, total, count := t.sorted(), map[string]time.Duration{}, map[string]int{}
	for _, s := range spans {
		if count[s.Name]++; count[s.Name] == 1 {
			names = append(names, s.Name)
		}
		total[s.Name] += s.End.Sub(s.Start)
	}
	lines := []string{fmt.Sprintf("ptxlink: linked in %.1f ms; steps overlap:", time.Since(spans[0].Start).Seconds()*1000)}
	for _, name := range names {
		line := fmt.Sprintf("  %-20s %8.1f ms", name, total[name].Seconds()*1000)
		if count[name] > 1 {
			line += fmt.Sprintf(" in %d runs", count[name])
		}
		lines = append(lines, line)
	}
	return lines
}

// A chromeEvent is a complete event of Chrome's trace format. Times are in microseconds.
type chromeEvent struct {
	Name     string `json:"name"`
	Phase    string `json:"ph"`
	Process  int    `json:"pid"`
	Thread   int    `json:"tid"`
	Start    int64  `json:"ts"`
	Duration int64  `json:"dur"`
}

// ChromeFormat returns the spans as JSON. Those of one thread must nest, so each
// goes in the first row where it does.
func (t *Trace) ChromeFormat() ([]byte, error) {
	var rows [][]time.Time // the ends of each row's open spans, innermost last
	var events []chromeEvent
	spans := t.sorted()
	for _, s := range spans {
		row := 0
		for ; row < len(rows); row++ {
			rows[row] = slices.DeleteFunc(rows[row], func(end time.Time) bool { return !end.After(s.Start) })
			if open := rows[row]; len(open) == 0 || row == 0 && s.Step && !s.End.After(open[len(open)-1]) {
				break
			}
		}
		if row == len(rows) {
			rows = append(rows, nil)
		}
		rows[row] = append(rows[row], s.End)
		events = append(events, chromeEvent{s.Name, "X", 1, row, s.Start.Sub(spans[0].Start).Microseconds(), s.End.Sub(s.Start).Microseconds()})
	}
	data, err := json.Marshal(struct {
		Unit   string        `json:"displayTimeUnit"`
		Events []chromeEvent `json:"traceEvents"`
	}{"ms", events})
	return append(data, '\n'), err
}
