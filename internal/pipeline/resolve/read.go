package resolve

import (
	"fmt"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// read gives a definition of bitcode its code.
func (r *resolver) read(d *Definition) (err error) {
	at := Place{d.Module, d.Source}
	if d.code = r.ahead[at]; d.code == nil {
		d.code, err = r.readWith(r.reader, at)
	}
	delete(r.ahead, at)
	return err
}

func (r *resolver) readWith(edit func(Place, *llvmir.Definition), at Place) (*llvmir.Definition, error) {
	return at.Module.Bitcode.Read(at.Index, r.DebugInfo != llvmir.NoDebug, func(code *llvmir.Definition) { edit(at, code) })
}

// readAhead reads, side by side, what the roots seem to reach. It decides nothing: what it misses,
// or cannot read, is read in its turn.
func (r *resolver) readAhead() {
	if r.Threads < 2 || r.passes.ReadsInOrder() {
		return
	}
	a := &lookahead{resolver: r, found: map[Place]*llvmir.Definition{}}
	a.changed.L = &a.mu
	for _, d := range r.Live {
		a.add(Place{d.Module, d.Source})
	}
	var readers sync.WaitGroup
	for range r.Threads {
		readers.Go(a.work)
	}
	readers.Wait()
	r.ahead = a.found
}

type lookahead struct {
	*resolver
	mu      sync.Mutex
	changed sync.Cond
	found   map[Place]*llvmir.Definition
	waiting []Place
	reading int
}

func (a *lookahead) add(at Place) {
	if _, known := a.found[at]; !known && at.Module != nil && at.Module.Bitcode != nil && !at.isAlias() {
		a.found[at], a.waiting = nil, append(a.waiting, at)
		a.changed.Signal()
	}
}

func (a *lookahead) work() {
	reader := a.passes.NewReader()
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.waiting)+a.reading > 0 {
		if len(a.waiting) == 0 {
			a.changed.Wait()
			continue
		}
		at := a.waiting[0]
		a.waiting, a.reading = a.waiting[1:], a.reading+1
		a.mu.Unlock()
		var code *llvmir.Definition
		err := a.Guard(func() (err error) {
			code, err = a.readWith(reader, at)
			return err
		})
		a.mu.Lock()
		if a.reading--; err == nil {
			a.found[at] = code
			for _, ref := range code.Globals {
				a.add(a.table.winner(Place{at.Module, ref.Global}))
			}
		}
	}
	a.changed.Broadcast()
}

func unreadable(d *Definition, cause error) *diag.Error {
	return &diag.Error{
		Message: fmt.Sprintf("%s: cannot read %s: %v", d.Module.Origin, d, cause),
		Help:    "build it again; if its compiler is newer than this ptxlink, upgrade ptxlink",
	}
}
