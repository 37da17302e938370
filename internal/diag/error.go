// Package diag is how ptxlink speaks to its user: errors, warnings, the log, and
// the trace of where the time went.
package diag

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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

// Usage reports options that are wrong.
func Usage(message, help string) *Error { return &Error{Message: message, Help: help, Usage: true} }

// Damaged reports an input that cannot be read.
func Damaged(where fmt.Stringer, cause error) *Error {
	return &Error{Message: fmt.Sprintf("%s: %v", where, cause), Help: "build it again, or check that it was copied whole"}
}

// Unwritable reports an output that cannot be written.
func Unwritable(path string, cause error) *Error {
	return &Error{Message: fmt.Sprintf("cannot write %s: %v", path, cause), Help: "name a file in a folder that exists, is writable and has room"}
}

// As returns a copy of the Error that err is or wraps, or else one with its text.
func As(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return new(*e)
	}
	return &Error{Message: err.Error()}
}

// Flatten returns the errors that err joins.
func Flatten(err error) (all []error) {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	for _, e := range joined.Unwrap() {
		all = append(all, Flatten(e)...)
	}
	return all
}

// JoinDistinct joins errors, leaving out those that repeat another.
func JoinDistinct(errs ...error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(Flatten(errors.Join(errs...)), func(err error) bool {
		repeat := seen[err.Error()]
		seen[err.Error()] = true
		return repeat
	})...)
}

// JoinFirst cuts errors about inputs, which have one cause and may number hundreds, to a screenful.
func JoinFirst(errs ...error) error {
	const most = 3
	if errs = Flatten(errors.Join(errs...)); len(errs) > most+1 {
		errs = append(errs[:most], &Error{Message: fmt.Sprintf("%d more inputs cannot be linked either", len(errs)-most)})
	}
	return errors.Join(errs...)
}

// FirstFew cuts a list of notes to what fits an error.
func FirstFew(notes []string) []string {
	const most = 4
	if len(notes) <= most {
		return notes
	}
	return append(notes[:most-1], fmt.Sprintf("and %d more", len(notes)-most+1))
}

// OrList returns "a, b or c".
func OrList[S ~string](words []S) string {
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
