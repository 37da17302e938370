// Package inline replaces calls in PTX with the bodies of their functions, and tidies what that exposes.
// ptxas does not inline across functions that were compiled apart, even within one module.
//
// Nor does ptxas keep a variable in registers once its address is generic, or let two variables of a frame share
// their bytes, so the tidying does both. It crashes on a .param variable that no call uses, so those become registers.
package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Limits, in instructions.
const (
	// Largest bounds a body to inline. Without it, functions that each call the next twice would grow without limit.
	Largest = 8 << 10
	// mostGrowth bounds what is inlined into one function.
	mostGrowth = 16 * Largest
)

type inliner struct {
	module  *ptxir.Module
	choose  func(*ptxir.Symbol) bool
	chosen  map[string]bool
	callees map[string]*template // those whose own calls have been inlined, and that can be themselves
	done    map[string]bool
	claim   func(string) string
}

// Calls inlines the direct calls of the functions that choose picks. It asks again of each once its own calls are inlined.
// A call stays if it is recursive, passes arguments in registers, or its function uses alloca or is over the limit.
func Calls(m *ptxir.Module, choose func(*ptxir.Symbol) bool, threads int) {
	in := inliner{module: m, choose: choose, chosen: map[string]bool{}, callees: map[string]*template{}, done: map[string]bool{}}
	for _, s := range m.Symbols {
		if s.Kind == ptxir.Function && s.HasBody() && choose(s) {
			in.chosen[s.Name] = true
		}
	}
	if len(in.chosen) == 0 {
		return
	}
	in.claim = m.NewNames()
	for _, s := range slices.Clone(m.Symbols) {
		if s.Kind == ptxir.Function {
			in.expand(s)
		}
	}
	// All that kernels share is finished, since none of them is inlined.
	_ = m.Each(threads, func(s *ptxir.Symbol) bool { return s.Kind == ptxir.Kernel && in.usesChosen(s) }, func(s *ptxir.Symbol) error {
		in.inlineInto(s)
		return nil
	})
}

func (in *inliner) usesChosen(s *ptxir.Symbol) bool {
	return s.HasBody() && slices.ContainsFunc(s.Refs, func(name string) bool { return in.chosen[name] })
}

// expand inlines the calls in s, callees first.
func (in *inliner) expand(s *ptxir.Symbol) {
	if in.done[s.Name] {
		return
	}
	in.done[s.Name] = true
	for _, name := range s.Refs {
		if in.chosen[name] {
			in.expand(in.module.Lookup(name))
		}
	}
	if in.usesChosen(s) {
		in.inlineInto(s)
	}
	if in.chosen[s.Name] && s.Instructions <= Largest && in.choose(s) && obstacle(s) == "" {
		in.callees[s.Name] = newTemplate(in.module, s, in.claim)
	}
}

func (in *inliner) inlineInto(s *ptxir.Symbol) {
	growth := 0
	expand(s, func(from *template, callee string) *template {
		t := in.callees[callee]
		if from != nil || t == nil || growth > mostGrowth || t.isHiddenIn(s.Body()) {
			return nil
		}
		growth += t.instructions
		return t
	})
}
