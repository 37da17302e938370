package resolve

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
)

// panics finds the functions that do nothing but end in a handler that ignores them.
type panics struct {
	table   symbolTable
	reader  *repair.Rewriter
	handler Place
	traps   bool // the handler does nothing else
	known   map[Place]bool
	decided []Place // in order
}

// findPanics returns nil unless the program has a #[panic_handler] that ignores its argument.
func findPanics(table symbolTable, reader *repair.Rewriter) *panics {
	var handlers []Place
	for name, at := range table.winners {
		if strings.HasSuffix(name, "rust_begin_unwind") {
			handlers = append(handlers, at)
		}
	}
	if len(handlers) != 1 || handlers[0].Module.Bitcode == nil {
		return nil
	}
	at := handlers[0]
	f, err := at.Module.Bitcode.Read(at.Index, false, nil)
	if err != nil || f.Returns || f.UsesParams || !at.Module.Bitcode.Passed(at.Index).Equal(ir.Func(ir.Void, ir.Pointer(ir.Generic))) {
		return nil
	}
	return &panics{table: table, reader: reader, handler: at, traps: f.Traps, known: map[Place]bool{at: true}}
}

// within returns the question to ask about the calls in m.
func (p *panics) within(m *input.Module) func(int) bool {
	return func(index int) bool {
		at := p.table.winner(Place{m, index})
		return at.Module != nil && at.Module.Bitcode != nil && at.Symbol().Kind == input.Function && p.onlyPanics(at)
	}
}

func (p *panics) onlyPanics(at Place) bool {
	if answer, ok := p.known[at]; ok {
		return answer
	}
	// Loops and recursion might never end. Those on the standard library's way to a panic do.
	trusted, before := at.Module.IsStandardLibrary(), len(p.decided)
	p.known[at] = trusted
	f, err := at.Module.Bitcode.Read(at.Index, false, func(code *ir.Definition) { p.reader.Apply(code, repair.Facts{Panics: p.within(at.Module)}) })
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
