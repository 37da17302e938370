package resolve

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// read gives a definition of bitcode its code.
func (r *resolver) read(d *Definition) error {
	ahead, ok := r.ahead[d]
	if !ok {
		r.readAhead()
		ahead = r.ahead[d]
	}
	if delete(r.ahead, d); ahead.err == nil && r.passes.ReadsInOrder() {
		ahead.err = finish(r.reader, d, ahead.code)
	}
	d.code = ahead.code
	return ahead.err
}

// A reading is the code of a definition that is yet to be scanned.
type reading struct {
	code *llvmir.Definition
	err  error
}

func finish(edit func(Place, *llvmir.Definition), d *Definition, code *llvmir.Definition) error {
	if d.Global().Kind == llvmir.Function && d.Global().Defined {
		edit(Place{d.Module, d.Source}, code)
	}
	return code.Scan()
}

// readAhead reads, side by side, all that is live and not yet scanned. If the passes
// must see functions in order, it only decodes them.
func (r *resolver) readAhead() {
	waiting := slices.DeleteFunc(slices.Clone(r.Live[r.scanned:]), func(d *Definition) bool { return d.Module.Bitcode == nil })
	readings := make([]reading, len(waiting))
	var taken atomic.Int64
	work := func(reader func(Place, *llvmir.Definition)) {
		for i := taken.Add(1) - 1; i < int64(len(waiting)); i = taken.Add(1) - 1 {
			d, out := waiting[i], &readings[i]
			out.err = r.Guard(func() (err error) {
				if out.code, err = d.Module.Bitcode.Decode(d.Source, r.DebugInfo != llvmir.NoDebug); err != nil || r.passes.ReadsInOrder() {
					return err
				}
				return finish(reader, d, out.code)
			})
		}
	}
	const worthAThread = 4 // definitions
	var readers sync.WaitGroup
	for range min(r.Threads, len(waiting)/worthAThread) - 1 {
		readers.Go(func() { work(r.passes.NewReader()) })
	}
	work(r.reader)
	readers.Wait()
	for i, d := range waiting {
		r.ahead[d] = readings[i]
	}
}

func unreadable(d *Definition, cause error) *diag.Error {
	return &diag.Error{
		Message: fmt.Sprintf("%s: cannot read %s: %v", d.Module.Origin, d, cause),
		Help:    "build it again; if its compiler is newer than this ptxlink, upgrade ptxlink",
	}
}
