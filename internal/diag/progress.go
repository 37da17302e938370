package diag

import (
	"fmt"
	"io"
	"time"
)

// Patience is how long a link may run before it shows its progress.
const Patience = 2 * time.Second

// eraseLine returns a terminal's cursor to the start of an empty line.
const eraseLine = "\r\x1b[K"

// progress is the one line that says how far a link has got. Log.mu guards it.
type progress struct {
	terminal    io.Writer // nil unless it is wanted
	start       time.Time
	timer       *time.Timer
	shown       bool
	work        string
	done, total int
}

// ShowProgress keeps a line up to date on a terminal, from some time on until EndProgress.
func (l *Log) ShowProgress(terminal io.Writer, after time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress = progress{terminal: terminal, start: time.Now(), timer: time.AfterFunc(after, l.drawProgress)}
}

func (l *Log) drawProgress() {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &l.progress
	if p.terminal == nil {
		return
	}
	state := "linking"
	if p.done < p.total {
		state = fmt.Sprintf("%s, %d of %d units done", p.work, p.done, p.total)
	}
	_, _ = fmt.Fprintf(p.terminal, "%sptxlink: %s (%.0f s)", eraseLine, state, time.Since(p.start).Seconds())
	p.shown = true
	p.timer.Reset(200 * time.Millisecond)
}

func (p *progress) erase() {
	if p.shown {
		_, _ = io.WriteString(p.terminal, eraseLine)
		p.shown = false
	}
}

// EndProgress takes the line away.
func (l *Log) EndProgress() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.progress.erase(); l.progress.terminal != nil {
		l.progress.timer.Stop()
		l.progress.terminal = nil
	}
}

// Expect says that some units are to have work done to them, such as "compiling".
// It returns the function to call as each is done.
func (l *Log) Expect(work string, units int) (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &l.progress
	if p.done == p.total {
		p.done, p.total = 0, 0
	}
	p.work, p.total = work, p.total+units
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		p.done++
	}
}
