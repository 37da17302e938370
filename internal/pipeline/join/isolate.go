package join

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/forward"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/ptx"
)

// ptxas takes a call through a pointer to reach every function whose address is
// taken, and gives the kernel the registers of the greediest. So one kernel that
// prints a float would make all that can panic as large as itself.
//
// A function that only some kernels can reach is therefore hidden: what is taken
// is the address of a stub. Those kernels get their own copies of the functions that
// call through pointers, which test for the stub and call the function by its name.

// mostFamilies bounds the copies. The kernels of any further families share one.
const mostFamilies = 16

// A family is the kernels that can call the same hidden functions.
type family struct {
	suffix  string
	kernels []*node
	hidden  map[*node]bool
	copied  map[*node]bool
	// dispatch holds, for each signature, the functions to call by name.
	dispatch map[signature][]*node
}

type isolator struct {
	*callGraph
	hidden map[*node]bool
	sm     int
}

// isolate returns a module's text with functions hidden, or nil if none need be. Only those that mayHide allows are.
func isolate(g *callGraph, sm int, mayHide func(name string) bool) []byte {
	callable := map[*node]map[*node]bool{}
	var callers []*node
	count := map[*node]int{}
	escaping := g.escaping()
	for _, kernel := range g.kernels {
		if targets, calls := g.callableBy(kernel, escaping); calls {
			callable[kernel], callers = targets, append(callers, kernel)
			for target := range targets {
				count[target]++
			}
		}
	}
	s := &isolator{callGraph: g, hidden: map[*node]bool{}, sm: sm}
	for target, n := range count {
		if n < len(callers) && target.Defined && target.Linkage == ptx.Private && mayHide(target.Name) {
			s.hidden[target] = true
		}
	}
	if len(s.hidden) == 0 {
		return nil
	}
	return s.rewrite(s.families(callers, callable))
}

// escaping returns the functions whose addresses one kernel might leave in memory
// for another. core::fmt's callbacks are only ever lent to it, unless they are in
// a table that other code has made.
func (g *callGraph) escaping() map[*node]bool {
	formats := func(n *node) bool {
		name := text.Demangle(n.Name)
		return n.Kind == ptx.Function && (strings.Contains(name, " as core::fmt::") || strings.HasPrefix(name, "core::fmt::") ||
			strings.HasPrefix(name, "<core::fmt::") || strings.HasPrefix(name, "core::panicking::"))
	}
	lent := map[*node]bool{}
	for _, n := range g.nodes {
		for _, used := range n.uses {
			if was, known := lent[used]; used.Kind == ptx.Variable && (was || !known) {
				lent[used] = used.Linkage == ptx.Private && formats(n)
			}
		}
	}
	escapes := map[*node]bool{}
	for _, targets := range g.targets {
		for _, n := range targets {
			escapes[n] = !formats(n) || slices.ContainsFunc(n.takers, func(taker *node) bool { return taker.Kind == ptx.Variable && !lent[taker] })
		}
	}
	return escapes
}

// callableBy returns what a kernel may call through a pointer, and whether it has any such call.
func (g *callGraph) callableBy(kernel *node, escaping map[*node]bool) (callable map[*node]bool, calls bool) {
	seen, signatures := map[*node]bool{}, map[signature]bool{}
	for work := reach(kernel, seen, usesOf); len(work) > 0; work = work[1:] {
		for _, site := range work[0].sites {
			if signatures[site.signature] {
				continue
			}
			signatures[site.signature] = true
			for _, target := range g.targets[site.signature] {
				if escaping[target] {
					work = append(work, reach(target, seen, usesOf)...)
				}
			}
		}
	}
	callable = map[*node]bool{}
	for signature := range signatures {
		for _, target := range g.targets[signature] {
			if escaping[target] || slices.ContainsFunc(target.takers, func(taker *node) bool { return seen[taker] }) {
				callable[target] = true
			}
		}
	}
	return callable, len(signatures) > 0
}

func (s *isolator) inOrder(set map[*node]bool) (nodes []*node) {
	for _, symbol := range s.Symbols {
		if set[s.nodes[symbol]] {
			nodes = append(nodes, s.nodes[symbol])
		}
	}
	return nodes
}

func (s *isolator) families(kernels []*node, callable map[*node]map[*node]bool) (families []*family) {
	for _, kernel := range kernels {
		hidden := maps.Clone(callable[kernel])
		if maps.DeleteFunc(hidden, func(n *node, _ bool) bool { return !s.hidden[n] }); len(hidden) == 0 {
			continue
		}
		i := slices.IndexFunc(families, func(f *family) bool { return maps.Equal(f.hidden, hidden) })
		if i < 0 && len(families) < mostFamilies {
			families = append(families, &family{suffix: fmt.Sprint("$family", len(families)), hidden: map[*node]bool{}})
		}
		if i < 0 {
			i = len(families) - 1
		}
		maps.Copy(families[i].hidden, hidden)
		families[i].kernels = append(families[i].kernels, kernel)
	}
	for _, f := range families {
		s.plan(f, callable)
	}
	return families
}

// plan finds the functions from which a hidden one can be reached. Each needs a copy.
func (s *isolator) plan(f *family, callable map[*node]map[*node]bool) {
	targets, seen := map[*node]bool{}, map[*node]bool{}
	for _, kernel := range f.kernels {
		maps.Copy(targets, callable[kernel])
	}
	for _, n := range slices.Concat(f.kernels, s.inOrder(targets)) {
		reach(n, seen, func(n *node) []*node { return n.calls })
	}
	f.copied = map[*node]bool{}
	diverted := map[signature]bool{}
	for n := range f.hidden {
		diverted[n.signature()] = true
	}
	for more := true; more; {
		more = false
		for n := range seen {
			if !f.copied[n] && (slices.ContainsFunc(n.calls, func(callee *node) bool { return f.copied[callee] }) ||
				slices.ContainsFunc(n.sites, func(at site) bool { return diverted[at.signature] })) {
				f.copied[n], more = true, true
				diverted[n.signature()] = diverted[n.signature()] || targets[n]
			}
		}
	}
	f.dispatch = map[signature][]*node{}
	for _, n := range s.inOrder(targets) {
		if f.hidden[n] || f.copied[n] {
			f.dispatch[n.signature()] = append(f.dispatch[n.signature()], n)
		}
	}
}

func (f *family) name(n *node) string {
	if f != nil && f.copied[n] && n.Kind == ptx.Function {
		return n.Name + f.suffix
	}
	return n.Name
}

func (f *family) dispatcher(targets []*node) string { return targets[0].Name + "$dispatch" + f.suffix }

func (s *isolator) address(n *node) string {
	if s.hidden[n] {
		return n.Name + "$stub"
	}
	return n.Name
}

// textOf returns a symbol as a family has it, or with nil as all other kernels do.
func (s *isolator) textOf(n *node, f *family) string {
	type change struct {
		start, end int
		text       string
	}
	var changes []change
	old := n.Text()
	if name := f.name(n); name != n.Name {
		// The names of its parameters start with its own, and come after it.
		at := strings.Index(old, " "+n.Name) + 1
		changes = append(changes, change{at, at + len(n.Name), name})
	}
	s.eachMention(n, func(used *node, at int, called bool) {
		name := s.address(used)
		if called {
			name = f.name(used)
		}
		changes = append(changes, change{at, at + len(used.Name), name})
	})
	for _, at := range n.sites {
		if f != nil && f.dispatch[at.signature] != nil {
			changes = append(changes, change{at.start, at.end, fmt.Sprintf(".param .b64 target;\n\tst.param.b64 [target], %s;\n\tcall.uni %s %s, (%s);",
				at.target, at.result, f.dispatcher(f.dispatch[at.signature]), strings.TrimPrefix(at.args+", target", ", "))})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	copied := 0
	for _, c := range changes {
		out.WriteString(old[copied:c.start] + c.text)
		copied = c.end
	}
	return out.String() + old[copied:]
}

func (s *isolator) rewrite(families []*family) []byte {
	familyOf := map[*node]*family{}
	var added strings.Builder
	for _, f := range families {
		for _, kernel := range f.kernels {
			familyOf[kernel] = f
		}
		for _, n := range s.inOrder(f.copied) {
			if n.Kind == ptx.Function {
				added.WriteString(s.textOf(n, f) + "\n")
			}
		}
		for _, signature := range slices.Sorted(maps.Keys(f.dispatch)) {
			added.Write(repair.Print([]byte(s.dispatcher(f, f.dispatch[signature])), repair.Target{SM: s.sm}))
		}
	}
	for _, n := range s.inOrder(s.hidden) {
		added.WriteString(forward.Header(s.address(n), n.Symbol, "") + "{\n\ttrap;\n}\n")
	}
	printed := string(s.Bytes())
	var out strings.Builder
	// Functions come in the order of the symbols. A variable comes before its first use.
	var variables []string
	for _, symbol := range s.Symbols {
		n := s.nodes[symbol]
		edited := s.textOf(n, familyOf[n])
		if f := familyOf[n]; f != nil {
			edited = f.keepAlive(edited)
		}
		if edited == n.Text() {
			continue
		} else if n.Kind == ptx.Variable {
			variables = append(variables, n.Text(), edited)
			continue
		}
		before, after, found := strings.Cut(printed, n.Text())
		if !found {
			return nil // the printer has escaped something in it
		}
		out.WriteString(before + edited)
		printed = after
	}
	return []byte(strings.NewReplacer(variables...).Replace(out.String()+printed) + added.String())
}
