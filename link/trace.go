package link

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// A trace records how long each phase of a link took.
type trace struct {
	began time.Time
	mu    sync.Mutex
	spans []llvm.Step
}

func newTrace() *trace { return &trace{began: time.Now()} }

// A phase is a named step of a link.
type phase struct {
	name string
	run  func(context.Context) error
}

// run runs phases in order, up to the first that fails.
func (t *trace) run(ctx context.Context, phases []phase) error {
	for _, p := range phases {
		if err := t.time(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// time runs a phase, unless the link has been cancelled.
func (t *trace) time(ctx context.Context, p phase) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer t.start(p.name)()
	err := p.run(ctx)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// start begins a span, and returns the function that ends it.
func (t *trace) start(name string) func() {
	start := time.Now()
	return func() { t.addSteps([]llvm.Step{{Name: name, Start: start, End: time.Now()}}) }
}

func (t *trace) addSteps(steps []llvm.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spans = append(t.spans, steps...)
}

func (l *linker) reportTimes() error {
	spans := l.trace.spans
	slices.SortStableFunc(spans, func(a, b llvm.Step) int { return a.Start.Compare(b.Start) })
	if l.Verbose {
		l.print(l.trace.summary()...)
	}
	if l.TimeTrace == "" {
		return nil
	}
	return l.writeFile(l.TimeTrace, l.trace.chromeFormat())
}

func (t *trace) summary() []string {
	var names []string
	total, count := map[string]time.Duration{}, map[string]int{}
	for _, s := range t.spans {
		if count[s.Name]++; count[s.Name] == 1 {
			names = append(names, s.Name)
		}
		total[s.Name] += s.End.Sub(s.Start)
	}
	lines := []string{fmt.Sprintf("ptxlink: linked in %.1f ms; phases overlap:", time.Since(t.began).Seconds()*1000)}
	for _, name := range names {
		line := fmt.Sprintf("  %-20s %8.1f ms", name, total[name].Seconds()*1000)
		if count[name] > 1 {
			line += fmt.Sprintf(" in %d runs", count[name])
		}
		lines = append(lines, line)
	}
	return lines
}

// chromeFormat writes the spans as complete events. Those of one thread must
// nest, so each goes in the first row where it does.
func (t *trace) chromeFormat() []byte {
	var rows [][]time.Time // the ends of each row's open spans, innermost last
	out := bytes.NewBufferString(`{"displayTimeUnit":"ms","traceEvents":[`)
	for i, s := range t.spans {
		row := 0
		for ; row < len(rows); row++ {
			rows[row] = slices.DeleteFunc(rows[row], func(end time.Time) bool { return !end.After(s.Start) })
			if open := rows[row]; len(open) == 0 || row == 0 && !s.End.After(open[len(open)-1]) && isPhase(s.Name) {
				break
			}
		}
		if row == len(rows) {
			rows = append(rows, nil)
		}
		rows[row] = append(rows[row], s.End)
		if i > 0 {
			out.WriteByte(',')
		}
		fmt.Fprintf(out, "\n"+`{"name":%q,"ph":"X","pid":1,"tid":%d,"ts":%d,"dur":%d}`,
			s.Name, row, s.Start.Sub(t.began).Microseconds(), s.End.Sub(s.Start).Microseconds())
	}
	out.WriteString("\n]}\n")
	return out.Bytes()
}

// isPhase tells the phases of a program's link from the jobs that run beside each other within them.
func isPhase(name string) bool {
	return name == "resolve" || name == "compile" || name == "link PTX" || name == "assemble"
}
