package link

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// An Error is one thing that is wrong, with what to do about it. Its fields
// hold users' names and paths as they are; its Error method escapes them.
type Error struct {
	Message string
	// Notes give the circumstances, a line each.
	Notes []string
	Help  string
	// Usage is set if the options are at fault, whatever the inputs hold.
	Usage bool
}

// Error returns the message, then the notes and the help on indented lines.
func (e *Error) Error() string {
	lines := append([]string{e.Message}, e.Notes...)
	if e.Help != "" {
		lines = append(lines, "help: "+e.Help)
	}
	for i, line := range lines {
		lines[i] = text.Printable(line)
	}
	return strings.Join(lines, "\n  ")
}

func usage(message, help string) *Error { return &Error{Message: message, Help: help, Usage: true} }

// damaged reports an input that cannot be read.
func damaged(where origin, cause error) *Error {
	return &Error{Message: fmt.Sprintf("%s: %v", where, cause), Help: "build it again, or check that it was copied whole"}
}

// flatten returns the errors that err joins.
func flatten(err error) (all []error) {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	for _, e := range joined.Unwrap() {
		all = append(all, flatten(e)...)
	}
	return all
}

// joinDistinct joins errors, leaving out those that several architectures repeat.
func joinDistinct(errs []error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(flatten(errors.Join(errs...)), func(err error) bool {
		repeat := seen[err.Error()]
		seen[err.Error()] = true
		return repeat
	})...)
}

func (l *linker) warn(w *Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.result.Warnings, func(o *Error) bool { return o.Message == w.Message }) {
		l.result.Warnings = append(l.result.Warnings, w)
	}
}

// say prints a line under Verbose.
func (l *linker) say(line string) {
	if l.Verbose {
		l.print("ptxlink: " + line)
	}
}

func (l *linker) print(lines ...string) {
	var all []byte
	for _, line := range lines {
		all = append(append(all, text.Printable(line)...), '\n')
	}
	_, _ = l.Log.Write(all) // a link does not fail for its log
}

// A lockedWriter lets phases that run side by side share the caller's Log.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.w.Write(p)
}

// orList returns "a, b or c".
func orList[S ~string](words []S) string {
	var list strings.Builder
	for i, word := range words {
		switch {
		case i == 0:
		case i == len(words)-1:
			list.WriteString(" or ")
		default:
			list.WriteString(", ")
		}
		list.WriteString(string(word))
	}
	return list.String()
}
