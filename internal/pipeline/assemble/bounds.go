package assemble

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A kernel's __launch_bounds__ limit the registers of all that it calls, but ptxas -c knows only the kernels that it is given.

var overBound = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`entry function '([^']+)' with max regcount of (\d+) calls function '([^']+)' with regcount of (\d+)`)
})

// A boundError says that a function of our own PTX has more registers than a kernel of machine code allows.
type boundError struct {
	error
	registers int
}

func (e *boundError) Unwrap() error { return e.error }

// explainBound returns the error for a line of nvlink's that is about such a limit, or nil.
func (a *assembler) explainBound(line string) error {
	match := overBound().FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	kernel, callee := a.ByOutput(match[1]), a.ByOutput(match[3])
	e := &diag.Error{
		Message: fmt.Sprintf("the kernel %s may use %s registers, and it calls %s, which uses %s", kernel, match[2], callee, match[4]),
		Help:    fmt.Sprintf("link with --whole-program and PTX in both objects, or compile the function with -maxrregcount=%s", match[2]),
	}
	if kernel.Module != nil && callee.Module != nil {
		e.Notes = []string{"the kernel is in    " + kernel.Module.Short(), "the function is in  " + callee.Module.Short()}
	}
	if registers, _ := strconv.Atoi(match[2]); a.code.Module != nil && (callee.Module == nil || callee.Module.Machine == nil) {
		return &boundError{e, registers}
	}
	return e
}

// tightenBound reports whether an error has shown a lower limit for the functions that machine code calls.
func (a *assembler) tightenBound(err error) bool {
	e, ok := errors.AsType[*boundError](err)
	if !ok || a.bound != 0 && e.registers >= a.bound {
		return false
	}
	a.bound, a.printed = e.registers, ""
	return true
}

// keepToBound holds the units of functions to that limit. Kernels keep their own.
func (a *assembler) keepToBound(units []unit) {
	for i, p := range units {
		if a.bound != 0 && !p.whole && (a.debug || p.Own[0].Kind == ptxir.Function) && (p.registers == 0 || p.registers > a.bound) {
			units[i].registers = a.bound
		}
	}
}
