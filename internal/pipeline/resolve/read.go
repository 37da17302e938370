package resolve

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
)

func (r *resolver) newReader() *repair.Rewriter {
	return repair.NewRewriter(repair.Reading, repair.Target{SM: r.Arch.SM, Level: r.Optimize}, "")
}

// divertsPanics is false where a debugger should find the frames and the message of a panic, unless the handler has waived them.
func (r *resolver) divertsPanics() bool {
	return r.panics != nil && (r.DebugInfo != ir.FullDebug || r.panics.locates)
}

// read gives its code to the next definition to be scanned, which is one of bitcode.
func (r *resolver) read(d *Definition) (err error) {
	var facts repair.Facts
	if r.divertsPanics() {
		facts.Panics = r.panics.within(d.Module) // whose answers depend on the order of the questions
	} else if r.scanned >= r.ahead {
		r.ahead = len(r.Live)
		r.readAhead(r.Live[r.scanned:])
	}
	if d.code == nil {
		d.code, err = r.readWith(r.reader, d, facts)
	}
	return err
}

func (r *resolver) readWith(reader *repair.Rewriter, d *Definition, facts repair.Facts) (*ir.Definition, error) {
	return d.Module.Bitcode.Read(d.Source, r.DebugInfo != ir.NoDebug, func(code *ir.Definition) { reader.Apply(code, facts) })
}

// readAhead reads definitions side by side. One that fails is left to be read in its turn, and reported then.
func (r *resolver) readAhead(defs []*Definition) {
	const worthAThread = 4
	threads := min(r.Threads, len(defs)/worthAThread)
	if threads < 2 {
		return
	}
	var next atomic.Int64
	var readers sync.WaitGroup
	for range threads {
		readers.Go(func() {
			_ = r.Guard(func() error {
				reader := r.newReader()
				for i := next.Add(1) - 1; i < int64(len(defs)); i = next.Add(1) - 1 {
					if d := defs[i]; d.Module.Bitcode != nil {
						if code, err := r.readWith(reader, d, repair.Facts{}); err == nil {
							d.code = code
						}
					}
				}
				return nil
			})
		})
	}
	readers.Wait()
}

func unreadable(d *Definition, cause error) *diag.Error {
	return &diag.Error{
		Message: fmt.Sprintf("%s: cannot read %s: %v", d.Module.Origin, d, cause),
		Help:    "build it again; if its compiler is newer than this ptxlink, upgrade ptxlink",
	}
}
