// Package isolate keeps kernels from paying for each other's function pointers. ptxas takes a call
// through a pointer to reach every function whose address is taken, and gives the kernel the registers
// of the greediest. So one kernel that prints a float would make all that can panic as large as itself.
//
// A function that only some kernels can reach is therefore hidden: what is taken is the address of
// a stub. Those kernels get their own clones of the functions that call through pointers, which
// test for the stub and call the function by its name.
package isolate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// mostCloneSets bounds the clones. The kernels that would need any further sets share one.
const mostCloneSets = 16

type set = map[*ptxir.Symbol]bool

// A cloneSet is for the kernels that can call the same hidden functions.
type cloneSet struct {
	kernels []*ptxir.Symbol
	hidden  set
	// clones holds the name of each function's clone.
	clones map[*ptxir.Symbol]string
	// dispatchers holds one for each layout of call that may have to be made by name.
	dispatchers map[ptxir.Layout]*dispatcher
}

type isolator struct {
	*ptxir.CallGraph
	// stubs holds the name of each hidden function's.
	stubs map[*ptxir.Symbol]string
	claim func(string) string
}

// Kernels hides the functions that only some of a module's kernels can call.
func Kernels(m *pass.Module) {
	// Code that is not here could call through a pointer too, and a debugger should see one copy of each function.
	if !m.Closed || m.Debug || !slices.ContainsFunc(m.Symbols, func(s *ptxir.Symbol) bool { return len(s.IndirectCalls) > 0 }) ||
		slices.ContainsFunc(m.Symbols, func(s *ptxir.Symbol) bool { return s.OpaqueCalls }) {
		return
	}
	g := m.CallGraph()
	if len(g.Kernels) < 2 {
		return
	}
	a, callable, count := analyse(m, g), map[*ptxir.Symbol]set{}, map[*ptxir.Symbol]int{}
	for _, kernel := range g.Kernels {
		if targets, calls := a.callableBy(kernel); calls {
			callable[kernel] = targets
			for target := range targets {
				count[target]++
			}
		}
	}
	s := &isolator{CallGraph: g, stubs: map[*ptxir.Symbol]string{}, claim: m.NewNames()}
	for _, target := range g.Taken() {
		if n := count[target]; n > 0 && n < len(callable) && target.HasBody() && target.Linkage == ptxir.Private && target.IsInParamSpace() && m.IsBitcode(target.Name) {
			s.stubs[target] = s.claim(target.Name + "$stub")
		}
	}
	if len(s.stubs) > 0 {
		s.rewrite(s.cloneSets(callable))
	}
}

func (s *isolator) inOrder(has func(*ptxir.Symbol) bool) []*ptxir.Symbol {
	return slices.DeleteFunc(slices.Clone(s.Symbols), func(symbol *ptxir.Symbol) bool { return !has(symbol) })
}

func (s *isolator) cloneSets(callable map[*ptxir.Symbol]set) (sets []*cloneSet) {
	for _, kernel := range s.Kernels {
		hidden := maps.Clone(callable[kernel])
		if maps.DeleteFunc(hidden, func(f *ptxir.Symbol, _ bool) bool { return s.stubs[f] == "" }); len(hidden) == 0 {
			continue
		}
		i := slices.IndexFunc(sets, func(c *cloneSet) bool { return maps.Equal(c.hidden, hidden) })
		if i < 0 && len(sets) < mostCloneSets {
			sets = append(sets, &cloneSet{hidden: set{}, clones: map[*ptxir.Symbol]string{}, dispatchers: map[ptxir.Layout]*dispatcher{}})
		}
		if i < 0 {
			i = len(sets) - 1
		}
		maps.Copy(sets[i].hidden, hidden)
		sets[i].kernels = append(sets[i].kernels, kernel)
	}
	for i, c := range sets {
		targets := set{}
		for _, kernel := range c.kernels {
			maps.Copy(targets, callable[kernel])
		}
		s.plan(c, targets, fmt.Sprint("$clone", i))
	}
	return sets
}

// plan names the clones and the dispatchers of a set, whose kernels may call some targets.
func (s *isolator) plan(c *cloneSet, targets set, suffix string) {
	cloned := s.leadToHidden(c, targets)
	for _, f := range s.inOrder(func(f *ptxir.Symbol) bool { return cloned[f] && f.Kind == ptxir.Function }) {
		c.clones[f] = s.claim(f.Name + suffix)
	}
	for _, f := range s.inOrder(func(f *ptxir.Symbol) bool { return targets[f] && (c.hidden[f] || cloned[f]) }) {
		if c.dispatchers[f.Layout()] == nil {
			c.dispatchers[f.Layout()] = &dispatcher{name: s.claim(f.Name + "$dispatch" + suffix)}
		}
		d := c.dispatchers[f.Layout()]
		d.targets, d.recurses = append(d.targets, f), d.recurses || cloned[f]
	}
}

// leadToHidden returns the functions from which a set's kernels can reach a hidden one.
func (s *isolator) leadToHidden(c *cloneSet, targets set) set {
	callers, callersThrough := map[*ptxir.Symbol][]*ptxir.Symbol{}, map[ptxir.Layout][]*ptxir.Symbol{}
	seen := set{}
	for work := slices.AppendSeq(slices.Clone(c.kernels), maps.Keys(targets)); len(work) > 0; work = work[1:] {
		f := work[0]
		if seen[f] {
			continue
		}
		seen[f], work = true, append(work, s.Callees[f]...)
		for _, callee := range s.Callees[f] {
			callers[callee] = append(callers[callee], f)
		}
		for _, layout := range f.IndirectCalls {
			callersThrough[layout] = append(callersThrough[layout], f)
		}
	}
	var work []*ptxir.Symbol
	divert := func(target *ptxir.Symbol) {
		work = append(work, callersThrough[target.Layout()]...)
		delete(callersThrough, target.Layout())
	}
	for f := range c.hidden {
		divert(f)
	}
	cloned := set{}
	for ; len(work) > 0; work = work[1:] {
		if f := work[0]; !cloned[f] {
			if cloned[f], work = true, append(work, callers[f]...); targets[f] {
				divert(f)
			}
		}
	}
	return cloned
}

func (c *cloneSet) nameOf(f *ptxir.Symbol) string { return cmp.Or(c.clones[f], f.Name) }

func (s *isolator) addressOf(f *ptxir.Symbol) string { return cmp.Or(s.stubs[f], f.Name) }

// redirect has a symbol use what a set has.
func (s *isolator) redirect(symbol *ptxir.Symbol, c *cloneSet) {
	symbol.Redirect(func(name string, called bool) string {
		switch used := s.Lookup(name); {
		case used == nil:
			return name
		case called:
			return c.nameOf(used)
		default:
			return s.addressOf(used)
		}
	})
	c.callDispatchers(symbol)
}

func (s *isolator) rewrite(sets []*cloneSet) {
	var added []*ptxir.Symbol
	setOf := map[*ptxir.Symbol]*cloneSet{}
	for _, c := range sets {
		for _, kernel := range c.kernels {
			setOf[kernel] = c
		}
		for _, f := range s.inOrder(func(f *ptxir.Symbol) bool { return c.clones[f] != "" }) {
			// A clone must share the original's variables.
			added = append(added, f.HoistStatics(s.claim)...)
			f.Summarise()
			clone := f.Copy(c.clones[f])
			clone.Linkage, clone.Original = ptxir.Private, f.Name
			s.redirect(clone, c)
			added = append(added, clone)
		}
		for _, layout := range slices.Sorted(maps.Keys(c.dispatchers)) {
			added = append(added, s.write(c.dispatchers[layout], c))
		}
	}
	for _, f := range s.inOrder(func(f *ptxir.Symbol) bool { return s.stubs[f] != "" }) {
		added = append(added, stub(s.stubs[f], f))
	}
	for _, symbol := range s.Symbols {
		if c := setOf[symbol]; c != nil {
			s.redirect(symbol, c)
			c.keepAlive(symbol)
		} else {
			s.redirect(symbol, &cloneSet{})
		}
	}
	for _, symbol := range added {
		s.Add(symbol)
	}
}
