package isolate

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A kernel can call a function through a pointer if it takes that function's address, or if another
// kernel could leave the address in memory. Any could, except with the callbacks of formatting:
//
//   - format_args! takes the address of Display::fmt. Rust's own library calls only such pointers as
//     it is handed in that way, which cannot outlive a thread. Other code might call one from anywhere.
//   - An impl of Debug takes the address of a vtable, to hand on a field. That stays within the
//     thread if the impl stores only to its own stack, and calls only the library.

// An escape says which calls a function's address may reach from another kernel.
type escape uint8

const (
	toNone escape = iota
	toUsersCalls
	toAnyCall
)

type analysis struct {
	*ptxir.CallGraph
	isStandard func(name string) bool
	escapes    map[*ptxir.Symbol]escape
	confined   map[*ptxir.Symbol]bool
}

func analyse(m *pass.Module, g *ptxir.CallGraph) *analysis {
	a := &analysis{g, m.IsStandard, map[*ptxir.Symbol]escape{}, map[*ptxir.Symbol]bool{}}
	users := map[*ptxir.Symbol][]*ptxir.Symbol{}
	for _, s := range g.Symbols {
		for _, name := range s.Refs {
			if used := g.Lookup(name); used.Kind == ptxir.Variable {
				users[used] = append(users[used], s)
			}
		}
	}
	for _, s := range g.Taken() {
		if !formats(s) {
			a.escapes[s] = toAnyCall
			continue
		}
		for _, taker := range g.Takers[s] {
			if taker.Kind != ptxir.Variable {
				a.escapes[s] = max(a.escapes[s], toUsersCalls)
			} else if taker.Linkage != ptxir.Private || len(users[taker]) == 0 || slices.ContainsFunc(users[taker], a.mayLeak) {
				a.escapes[s] = toAnyCall
			}
		}
	}
	return a
}

func formats(s *ptxir.Symbol) bool {
	name := text.Demangle(s.Name)
	return s.Kind == ptxir.Function && (strings.Contains(name, " as core::fmt::") || strings.HasPrefix(name, "core::fmt::") ||
		strings.HasPrefix(name, "<core::fmt::") || strings.HasPrefix(name, "core::panicking::"))
}

// mayLeak reports whether a user of a vtable could leave its address where another kernel would find it.
func (a *analysis) mayLeak(s *ptxir.Symbol) bool {
	confined, known := a.confined[s]
	if !known {
		confined = formats(s) && (a.isStandard(s.Name) || s.HasBody() && !s.StoresOffStack &&
			!slices.ContainsFunc(a.Callees[s], func(callee *ptxir.Symbol) bool { return !a.isStandard(callee.Name) }))
		a.confined[s] = confined
	}
	return !confined
}

// callableBy returns what a kernel may call through a pointer, and whether it has any such call.
func (a *analysis) callableBy(kernel *ptxir.Symbol) (callable map[*ptxir.Symbol]bool, calls bool) {
	// least holds, for each layout that it calls, the least that must have escaped for a call to get it.
	seen, least := map[*ptxir.Symbol]bool{}, map[ptxir.Layout]escape{}
	for work := slices.Collect(a.Reach(seen, nil, kernel)); len(work) > 0; work = work[1:] {
		needed := toUsersCalls
		if a.isStandard(work[0].Name) {
			needed = toAnyCall
		}
		for _, layout := range work[0].IndirectCalls {
			if was, known := least[layout]; known && was <= needed {
				continue
			}
			least[layout] = needed
			for _, target := range a.Targets[layout] {
				if a.escapes[target] >= needed {
					work = slices.AppendSeq(work, a.Reach(seen, nil, target))
				}
			}
		}
	}
	callable = map[*ptxir.Symbol]bool{}
	for layout, needed := range least {
		for _, target := range a.Targets[layout] {
			if a.escapes[target] >= needed || slices.ContainsFunc(a.Takers[target], func(taker *ptxir.Symbol) bool { return seen[taker] }) {
				callable[target] = true
			}
		}
	}
	return callable, len(least) > 0
}
