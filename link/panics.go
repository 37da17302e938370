package link

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/ir"
)

// Most panic handlers on a GPU ignore their argument and trap. Each bounds
// check still builds a message for them, and through it reaches much of
// core::fmt. LLVM would find that code dead only after optimising it, so a
// panic's call goes straight to the handler before anything is reached from it.

// panics finds the functions that do nothing but end in a handler that ignores them.
type panics struct {
	table symbolTable
	known map[place]bool
	// handler is set once a function has been found to end in it.
	handler place
	traps   bool // the handler does nothing else
}

// isPanicHandler reports whether name is the one that #[panic_handler] gives.
func isPanicHandler(name string) bool { return strings.HasSuffix(name, "rust_begin_unwind") }

// within returns the question to ask about the calls in m.
func (p *panics) within(m *module) func(int) bool {
	return func(index int) bool {
		at := p.table.winner(place{m, index})
		return at.module != nil && at.module.bitcode != nil && p.onlyPanics(at)
	}
}

func (p *panics) onlyPanics(at place) bool {
	if answer, ok := p.known[at]; ok {
		return answer
	}
	p.known[at] = false // for a function that calls itself
	f, err := at.module.bitcode.Read(at.index, ir.ReadOptions{Panics: p.within(at.module)})
	if err != nil || f.Returns || at.symbol().kind != function {
		return false
	}
	if isPanicHandler(at.symbol().name) {
		if signature, _ := at.module.bitcode.Signature(at.index); f.UsesParams || !slices.Equal(signature.Params, []string{"ptr"}) || p.handler.module != nil {
			return false
		}
		p.handler, p.traps, p.known[at] = at, f.Traps, true
		return true
	}
	// A loop might never end. Those on the standard library's way to a panic do.
	p.known[at] = !f.Effects && (!f.Branches || at.module.isStandardLibrary()) &&
		slices.ContainsFunc(f.Operations, func(op ir.Operation) bool { return op.Kind == ir.Panic })
	return p.known[at]
}
