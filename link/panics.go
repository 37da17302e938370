package link

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
)

// Most panic handlers on a GPU ignore their argument and trap. Each bounds
// check still builds a message for them, and through it reaches much of
// core::fmt. LLVM would find that code dead only after optimising it, so a
// panic's call goes straight to the handler before anything is reached from it.

// panics finds the functions that do nothing but end in a handler that ignores them.
type panics struct {
	table   symbolTable
	reader  *repair.Rewriter
	handler place
	traps   bool // the handler does nothing else
	known   map[place]bool
	decided []place // in order
}

// findPanics returns nil unless the program has a #[panic_handler] that ignores its argument.
func findPanics(table symbolTable, reader *repair.Rewriter) *panics {
	var handlers []place
	for name, at := range table.winners {
		if strings.HasSuffix(name, "rust_begin_unwind") {
			handlers = append(handlers, at)
		}
	}
	if len(handlers) != 1 || handlers[0].module.bitcode == nil {
		return nil
	}
	at := handlers[0]
	f, err := at.module.bitcode.Read(at.index, false, nil)
	if err != nil || f.Returns || f.UsesParams || !at.module.bitcode.Passed(at.index).Equal(ir.Func(ir.Void, ir.Pointer(ir.Generic))) {
		return nil
	}
	return &panics{table: table, reader: reader, handler: at, traps: f.Traps, known: map[place]bool{at: true}}
}

// within returns the question to ask about the calls in m.
func (p *panics) within(m *module) func(int) bool {
	return func(index int) bool {
		at := p.table.winner(place{m, index})
		return at.module != nil && at.module.bitcode != nil && at.symbol().kind == function && p.onlyPanics(at)
	}
}

func (p *panics) onlyPanics(at place) bool {
	if answer, ok := p.known[at]; ok {
		return answer
	}
	// Loops and recursion might never end. Those on the standard library's way to a panic do.
	trusted, before := at.module.isStandardLibrary(), len(p.decided)
	p.known[at] = trusted
	f, err := at.module.bitcode.Read(at.index, false, func(code *ir.Definition) { p.reader.Apply(code, repair.Facts{Panics: p.within(at.module)}) })
	answer := err == nil && !f.Returns && !f.Effects && (trusted || !f.Branches) && f.Diverts
	if trusted && !answer {
		// What was found meanwhile may rest on the assumption that has just failed.
		for _, since := range p.decided[before:] {
			delete(p.known, since)
		}
		p.decided = p.decided[:before]
	}
	if p.known[at] = answer; answer {
		p.decided = append(p.decided, at)
	}
	return answer
}
