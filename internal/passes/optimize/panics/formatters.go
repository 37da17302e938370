package panics

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// StubFormatters is for a debug build, which keeps the frames of a panic and the message that they build. That
// message holds the addresses of functions that would format it. If the handler ignores it, they never
// run, so they keep their names and lose their bodies, and with those most of core::fmt goes.
func StubFormatters(g pass.Graph) {
	if g.Diverted == nil {
		return
	}
	runs := mayRun(g)
	for _, d := range g.Live {
		if !runs[d] && d.Kind == input.Function && g.Code(d) != nil {
			g.Stub(d)
		}
	}
	g.DropUnreached()
}

// mayRun returns what the roots reach other than through the messages of panics.
func mayRun(g pass.Graph) map[*resolve.Definition]bool {
	reached := make(map[*resolve.Definition]bool, len(g.Live))
	// What is no bitcode cannot be stubbed, so it keeps all that it uses.
	work := slices.DeleteFunc(slices.Clone(g.Live), func(d *resolve.Definition) bool { return !d.Root && !d.UsedByName && d.Module.IsIR() })
	for len(work) > 0 {
		d := work[len(work)-1]
		if work = work[:len(work)-1]; reached[d] {
			continue
		}
		reached[d] = true
		shown := onlyInMessages(g, d)
		for _, used := range d.Uses {
			if !reached[used] && !shown[used] {
				work = append(work, used)
			}
		}
	}
	return reached
}

// onlyInMessages returns the functions, and the tables of them, that d would not use if its panics went straight to the handler.
func onlyInMessages(g pass.Graph, d *resolve.Definition) map[*resolve.Definition]bool {
	if g.Code(d) == nil || d.Kind == input.Variable {
		return nil
	}
	isFunction := func(d *resolve.Definition) bool { return d.Kind == input.Function }
	targetOf := func(ref llvmir.Reference) *resolve.Definition {
		return d.StandIn(g.Bound(resolve.Place{Module: d.Module, Index: ref.Global}))
	}
	shown := map[*resolve.Definition]bool{}
	for _, ref := range g.Code(d).Globals {
		if used := targetOf(ref); ref.Taken && used != nil && g.Code(used) != nil && (isFunction(used) || used.Kind == input.Variable && slices.ContainsFunc(used.Uses, isFunction)) {
			shown[used] = true
		}
	}
	if len(shown) == 0 {
		return nil
	}
	diverted, err := g.Diverted(d)
	if err != nil {
		return nil
	}
	for _, ref := range diverted.Globals {
		delete(shown, targetOf(ref))
	}
	for op, in := range g.Code(d).Instructions() {
		if op != llvmir.Call {
			continue
		}
		if callee, direct := in.Callee(); direct {
			delete(shown, targetOf(llvmir.Reference{Global: callee})) // the frames of a panic do run
		}
	}
	return shown
}
