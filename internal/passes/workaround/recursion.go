package workaround

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/passes/thunk"
	"github.com/ptxlink/ptxlink/internal/stack"
)

// RecursionTwin is needed since in a function that calls itself, ptxas -c never brings a divided warp
// together again, and yet it keeps values in uniform registers. It is right about two functions that call each other.
var RecursionTwin = &pass.Pass{
	Name: "recursion-twin", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "has a recursive function and a twin call each other, in relocatable code",
	Example: pass.Example{Before: "f() { f() }", After: "f() { f$again() }"},
	Steps:   []pass.Step{{Stage: pass.Relocatable, Module: addTwins}},
}

func addTwins(m *pass.Module) {
	if m.Debug {
		return // a debug build has no uniform registers
	}
	var claim func(string) string
	for _, s := range slices.Clone(m.Symbols) {
		if !callsItself(s) || !s.CanHoistStatics() {
			continue
		}
		if claim == nil {
			claim = m.NewNames()
		}
		name := claim(s.Name + stack.TwinSuffix)
		var twin *ptxir.Symbol
		if mayRelay(s) {
			t := thunk.New(name, s.Signature)
			pass.Yield(t.Builder)
			t.Forward(ptxir.SymbolNamed(s.Name))
			twin = t.Return()
		} else {
			for _, shared := range s.HoistStatics(claim) {
				m.Add(shared)
			}
			twin = s.Copy(name)
		}
		twin.Linkage, twin.Origin, twin.Original = ptxir.Private, s.Origin, cmp.Or(s.Original, s.Name)
		m.Add(twin)
		s.Redirect(func(used string, called bool) string {
			if called && used == s.Name {
				return name
			}
			return used
		})
	}
}

func callsItself(s *ptxir.Symbol) bool {
	for name, called := range s.Uses() {
		if called && name == s.Name {
			return s.Kind == ptxir.Function
		}
	}
	return false
}

// mayRelay reports whether a function's twin should only call it back. That costs a call in each level,
// which is little beside a large function's work, where a copy would double ptxas's. A yield keeps the twin from being inlined.
func mayRelay(s *ptxir.Symbol) bool {
	const large = 900 // instructions
	return s.Instructions > large && s.Effects&ptxir.Yields != 0 && s.IsInParamSpace()
}
