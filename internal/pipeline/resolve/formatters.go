package resolve

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// stubFormatters is for a debug build, which keeps the frames of a panic and the message that they build. That
// message holds the addresses of functions that would format it. If the handler ignores it, they never
// run, so they keep their names and lose their bodies, and with those most of core::fmt goes.
func (r *resolver) stubFormatters() {
	if r.panics == nil || r.divertsPanics() {
		return
	}
	mayRun := r.mayRun()
	for _, d := range r.Live {
		if !mayRun[d] && d.Kind == input.Function && d.code != nil {
			d.code, d.Uses, d.Calls, d.Bound = d.code.Stub(), nil, nil, nil
		}
	}
	r.dropUnreached()
}

// mayRun returns what the roots reach other than through the messages of panics.
func (r *resolver) mayRun() map[*Definition]bool {
	reached := make(map[*Definition]bool, len(r.Live))
	// What is no bitcode cannot be stubbed, so it keeps all that it uses.
	work := slices.DeleteFunc(slices.Clone(r.Live), func(d *Definition) bool { return !d.Root && !d.UsedByName && d.Module.IsIR() })
	for len(work) > 0 {
		d := work[len(work)-1]
		if work = work[:len(work)-1]; reached[d] {
			continue
		}
		reached[d] = true
		shown := r.onlyInMessages(d)
		for _, used := range d.Uses {
			if !reached[used] && !shown[used] {
				work = append(work, used)
			}
		}
	}
	return reached
}

// onlyInMessages returns the functions, and the tables of them, that d would not use if its panics went straight to the handler.
func (r *resolver) onlyInMessages(d *Definition) map[*Definition]bool {
	if d.code == nil || d.Kind == input.Variable {
		return nil
	}
	isFunction := func(d *Definition) bool { return d.Kind == input.Function }
	targetOf := func(ref llvmir.Reference) *Definition { return d.StandIn(r.targets[Place{d.Module, ref.Global}]) }
	shown := map[*Definition]bool{}
	for _, ref := range d.code.Globals {
		if used := targetOf(ref); ref.Taken && used != nil && used.code != nil && (isFunction(used) || used.Kind == input.Variable && slices.ContainsFunc(used.Uses, isFunction)) {
			shown[used] = true
		}
	}
	if len(shown) == 0 {
		return nil
	}
	diverted, err := d.Module.Bitcode.Read(d.Source, false, func(code *llvmir.Definition) { r.reader.Apply(code, pass.Facts{Panics: r.panics.within(d.Module)}) })
	if err != nil {
		return nil
	}
	for _, ref := range diverted.Globals {
		delete(shown, targetOf(ref))
	}
	for op, in := range d.code.Instructions() {
		if op != llvmir.Call {
			continue
		}
		if callee, direct := in.Callee(); direct {
			delete(shown, targetOf(llvmir.Reference{Global: callee})) // the frames of a panic do run
		}
	}
	return shown
}
