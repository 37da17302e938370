package ptxsim

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// The kinds of failure, for errors.Is.
var (
	// ErrTrap is the program's own doing: a trap instruction, or a failed assertion.
	ErrTrap = errors.New("trap")
	// ErrMisaligned is for an access that is not aligned to its size. Variables and parameters get only the alignment that they declare.
	ErrMisaligned = errors.New("misaligned access")
	// ErrOutOfBounds is also for a freed block, the frame of a call that has returned, and calls that outgrow the kernel's stack.
	ErrOutOfBounds = errors.New("access out of bounds")
	// ErrWrongSpace is also for a write to constant memory or to a kernel's parameter, and for an atomic on local memory.
	ErrWrongSpace = errors.New("access in the wrong space")
	// ErrUnset is for such a bit that decides a branch, an address or a callee, or that the host reads.
	ErrUnset = errors.New("use of a value that was never set")
	// ErrBadCall is for a call or a prototype that differs from the callee in size, or a prototype that does in alignment.
	ErrBadCall = errors.New("bad call")
	// ErrDivergent is for lanes that miss an aligned instruction, or reach different copies of it.
	// For mma and ldmatrix they must also come by the same calls.
	ErrDivergent   = errors.New("lanes disagree")
	ErrDeadlock    = errors.New("deadlock")
	ErrUnsupported = errors.New("the simulator cannot run this")
	ErrStepLimit   = errors.New("step limit reached")
)

// A Fault is a failure of one thread.
type Fault struct {
	Err           error
	Function      string
	Instruction   string
	Block, Thread driver.Dim
	Callers       []string // the innermost first
}

func (f *Fault) Unwrap() error { return f.Err }

func (f *Fault) Error() string {
	if f.Function == "" {
		return f.Err.Error()
	}
	text := fmt.Sprintf("%v\n  at  %s\n  in  %s, thread %v of block %v", f.Err, f.Instruction, f.Function, f.Thread, f.Block)
	for _, caller := range f.Callers {
		text += "\n  called by  " + caller
	}
	return text
}

// A failure unwinds to catch, so that no instruction's closure has to return an error.
type failure struct{ err error }

func fail(kind error, format string, args ...any) {
	panic(failure{fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))})
}

// catch must be deferred. It turns a failure into an error, which it blames on *current if there is one.
func catch(err *error, current **thread) {
	switch r := recover().(type) {
	case nil:
	case failure:
		var f Fault
		if current != nil && *current != nil {
			f = (*current).fault()
		}
		f.Err, *err = r.err, &f
	default:
		panic(r)
	}
}

// fault says where t is.
func (t *thread) fault() Fault {
	const mostCallers = 8
	f := Fault{Function: t.function.symbol.Name, Instruction: t.instruction(), Block: t.block.index, Thread: t.index}
	for i := len(t.callers) - 1; i >= 0 && len(f.Callers) < mostCallers; i-- {
		f.Callers = append(f.Callers, t.callers[i].function.symbol.Name)
	}
	return f
}

// instruction returns the text of the one that t began last.
func (t *thread) instruction() string {
	if t.pc == 0 || t.function.source[t.pc-1] == nil {
		return "the function's start or end"
	}
	return strings.Join(strings.Fields(t.function.source[t.pc-1].String()), " ")
}
