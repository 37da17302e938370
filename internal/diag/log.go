package diag

import (
	"io"
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A Log takes what a link has to say along the way. Steps that run side by side
// may share it. The zero Log prints nothing.
type Log struct {
	Out     io.Writer
	Verbose bool
	Trace

	mu       sync.Mutex
	warnings []*Error
	progress progress
}

// Write passes text on as it is.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Out == nil {
		return len(p), nil
	}
	l.progress.erase()
	return l.Out.Write(p)
}

// Print prints lines that may hold users' text.
func (l *Log) Print(lines ...string) {
	var all []byte
	for _, line := range lines {
		all = append(append(all, text.Printable(line)...), '\n')
	}
	_, _ = l.Write(all) // a link does not fail for its log
}

// Say prints a line if the log is verbose.
func (l *Log) Say(line string) {
	if l.Verbose {
		l.Print("ptxlink: " + line)
	}
}

// Warn keeps a warning, unless it has one with the same message.
func (l *Log) Warn(w *Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.warnings, func(o *Error) bool { return o.Message == w.Message }) {
		l.warnings = append(l.warnings, w)
	}
}

// Warnings returns those so far.
func (l *Log) Warnings() []*Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.warnings)
}
