// Package panics finds the calls that can only end in a panic handler which ignores their message,
// and the functions that nothing but such a message uses.
package panics

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// An Analysis finds the functions that do nothing but end in a handler that ignores their message.
type Analysis struct {
	Handler resolve.Place
	Traps   bool // the handler does nothing else
	Locates bool // it reads the location
	// Report has a module if the handler calls a function that is marked as its report.
	Report resolve.Place

	graph   *resolve.Editor
	apply   func(*llvmir.Definition, pass.Facts) pass.Outcome
	known   map[resolve.Place]ending
	decided []resolve.Place // in order
}

// An ending says whether a function only panics, and which of its parameters is then the location.
type ending struct {
	panics   bool
	location int
}

// Find is given the passes that are run as a function is read. It returns nil unless the program has a #[panic_handler] that ignores
// its argument, or is marked as reading only the location.
func Find(graph *resolve.Editor, apply func(*llvmir.Definition, pass.Facts) pass.Outcome) *Analysis {
	var handlers []resolve.Place
	for name, at := range graph.Winners() {
		if strings.HasSuffix(name, "rust_begin_unwind") {
			handlers = append(handlers, at)
		}
	}
	if len(handlers) != 1 || handlers[0].Module.Bitcode == nil {
		return nil
	}
	at := handlers[0]
	f, err := at.Module.Bitcode.Read(at.Index, false, nil)
	locates := at.Module.Bitcode.Section(at.Index) == marker.PanicLocation
	if err != nil || f.Returns || f.UsesParams && !locates || !at.Module.Bitcode.Passed(at.Index).Equal(llvmir.Func(llvmir.Void, llvmir.Pointer(llvmir.Generic))) {
		return nil
	}
	const callAndEnd = 3 // records: its one block, the call and the end
	callsTrap := f.Size <= callAndEnd && len(f.Globals) == 1 && at.Module.Bitcode.Globals[f.Globals[0].Global].Name == device.Prefix+"trap"
	p := &Analysis{graph: graph, apply: apply, Handler: at, Traps: f.Traps || callsTrap, Locates: f.UsesParams}
	p.known = map[resolve.Place]ending{at: {!p.Locates, pass.NoLocation}}
	word := llvmir.Integer(64)
	for _, ref := range f.Globals {
		callee := graph.WinnerOf(resolve.Place{Module: at.Module, Index: ref.Global})
		if p.Locates && callee.Module != nil && callee.Module.Bitcode != nil && callee.Module.Bitcode.Section(callee.Index) == marker.PanicReport &&
			callee.Module.Bitcode.TypeOf(callee.Index).Equal(llvmir.Func(llvmir.Void, llvmir.Pointer(llvmir.Generic), word, word, llvmir.Integer(32))) {
			p.Report = callee
		}
	}
	return p
}

// Within returns the question to ask about the calls in m. Its answers depend on the order in which it is asked.
func (p *Analysis) Within(m *input.Module) func(int) (pass.Panic, bool) {
	return func(index int) (pass.Panic, bool) {
		at := p.graph.WinnerOf(resolve.Place{Module: m, Index: index})
		if at.Module == nil || at.Module.Bitcode == nil || at.Symbol().Kind != input.Function {
			return pass.Panic{}, false
		}
		e := p.endingOf(at)
		return pass.Panic{Location: e.location, Reports: p.Report.Module != nil, Bounds: checksBounds(at)}, e.panics
	}
}

func checksBounds(at resolve.Place) bool {
	name := at.Symbol().Name
	return at.Module.Library == input.RustLibrary && strings.Contains(name, "panic_bounds_check") && text.Demangle(name) == "core::panicking::panic_bounds_check"
}

// tracksCaller reports whether a function is one of the two in core that build the
// handler's argument, or the one whose way there has panics of its own that never
// happen. They have #[track_caller], so the location is their last parameter.
func tracksCaller(at resolve.Place) bool {
	return at.Module.Library == input.RustLibrary && at.Symbol().Binding != input.Local && slices.Contains(
		[]string{"core::panicking::panic_fmt", "core::panicking::panic_nounwind_fmt", "core::str::slice_error_fail"}, text.Demangle(at.Symbol().Name))
}

func (p *Analysis) endingOf(at resolve.Place) ending {
	if answer, ok := p.known[at]; ok {
		return answer
	}
	if t := at.Module.Bitcode.TypeOf(at.Index); p.Locates && tracksCaller(at) && t.Kind == llvmir.FunctionType && len(t.Params()) > 0 {
		p.known[at] = ending{true, len(t.Params()) - 1}
		return p.known[at]
	}
	// Loops and recursion might never end. Those on the standard library's way to a panic do.
	trusted, before := at.Module.IsStandardLibrary(), len(p.decided)
	assumed := trusted && !p.Locates
	p.known[at] = ending{assumed, pass.NoLocation}
	var locations []int
	f, err := at.Module.Bitcode.Read(at.Index, false, func(code *llvmir.Definition) {
		locations = slices.Compact(p.apply(code, pass.Facts{Panics: p.Within(at.Module)}).Locations)
	})
	answer := ending{err == nil && !f.Returns && !f.Effects && (trusted || !f.Branches) && f.Diverts, pass.NoLocation}
	if answer.panics && p.Locates {
		answer = ending{len(locations) == 1 && locations[0] != pass.NoLocation, locations[0]}
	}
	if assumed && !answer.panics {
		// What was found meanwhile may rest on the assumption that has just failed.
		for _, since := range p.decided[before:] {
			delete(p.known, since)
		}
		p.decided = p.decided[:before]
	}
	if p.known[at] = answer; answer.panics {
		p.decided = append(p.decided, at)
	}
	return answer
}
