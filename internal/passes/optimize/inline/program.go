package inline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// ptxas compiles a function again for each kernel that reaches it. So a function that a kernel calls
// once costs nothing to inline there, however large it is and whatever other kernels do. Each root, which
// is a kernel or a function that stays, therefore decides for itself, from the number of copies that it would get.

// Sizes, in instructions.
const (
	// tiny is about what a call takes, with the registers that it has to save.
	tiny = 64
	// part is the most that counts towards a caller's weight. The call of a larger function costs little, and is judged apart.
	part = 2 << 10
	// A root takes this much in further copies of one function, and of all.
	mostOfOne = 16 << 10
	mostOfAll = 64 << 10
	// A program takes this much in further copies of one function. One kernel may reach all the functions that stay, so they get less.
	mostInFunctions = 32 << 10
	mostInKernels   = 1 << 20
)

// A Policy is what a program's code does not say of its calls.
type Policy struct {
	// Refuses says why the calls of one function by another are to stay, or is empty.
	Refuses func(caller, callee *ptxir.Symbol) string
	// Roots are the functions that stay even if no call does.
	Roots   []string
	Threads int
}

// A node is a kernel or a function, in the graph of the calls that could be inlined.
type node struct {
	*ptxir.Symbol
	callees map[*node]int // with the number of calls
	// refused says why each of its other calls cannot be.
	refused map[*node]string
	// height is the length of its longest chain of callees, and weight its size with the small ones.
	height, weight int
	template       *template

	// copies holds how many of it each root would get.
	copies map[*node]int
	isRoot bool
	// The rest is for a root.
	inlines map[string]*node
	left    map[string]string
	growth  int
}

// Program inlines across a whole program. It returns why each call by name of a function with a body has stayed.
func Program(m *ptxir.Module, policy Policy) map[ptxir.Edge]string {
	nodes := graphOf(m, policy)
	var named []string
	claim := m.NewNames()
	// Callers come first, in an order that no other kernel changes.
	for _, n := range nodes {
		if len(n.copies) > 0 {
			n.template = newTemplate(m, n.Symbol, claim)
		}
		if n.decide(); n.template != nil && n.isRoot {
			n.template.body = n.template.body.Clone()
		}
		if n.template == nil {
			continue
		}
		if pass.DropNever(n.template.body); n.HasLocations() {
			named = append(named, n.Name)
		}
	}
	if m.CanNameInlined() {
		labels := m.NameLabels(named)
		for _, n := range nodes {
			if n.template != nil {
				n.template.label = labels[n.Name]
			}
		}
	}
	roots, left := map[*ptxir.Symbol]*node{}, map[ptxir.Edge]string{}
	for _, n := range nodes {
		if len(n.inlines) > 0 {
			roots[n.Symbol] = n
		}
		for callee, why := range n.left {
			left[ptxir.Edge{Caller: n.Name, Callee: callee}] = why
		}
	}
	_ = m.Each(policy.Threads, func(s *ptxir.Symbol) bool { return roots[s] != nil }, func(s *ptxir.Symbol) error {
		expand(s, roots[s].pick)
		return nil
	})
	return left
}

// pick returns what a root puts in place of a call.
func (n *node) pick(from *template, name string) *template {
	caller, callee := n, n.inlines[name]
	if from != nil {
		caller = n.inlines[from.name]
	}
	if callee == nil || caller.callees[callee] == 0 {
		return nil
	}
	return callee.template
}

// decide has each root that reaches n inline it or not, and passes their counts on to its callees.
func (n *node) decide() {
	inKernels, inFunctions := 0, 0
	for root, copies := range n.copies {
		if root.Kind == ptxir.Kernel {
			inKernels += copies
		} else {
			inFunctions += copies
		}
	}
	for root, copies := range n.copies {
		why, growth := "", (copies-1)*n.weight
		switch {
		case n.template.isHiddenIn(root.Body()):
			why = "a variable of the caller's has the name of one that it uses"
		case n.weight <= tiny:
		case growth > mostOfOne:
			why = tooMany(copies, n)
		case growth > 0 && root.growth+growth > mostOfAll:
			why = fmt.Sprintf("the caller has grown by %d instructions already, and %s", root.growth, tooMany(copies, n))
		case root.Kind == ptxir.Kernel && (inKernels-1)*n.weight > mostInKernels:
			why = "in all kernels together, " + tooMany(inKernels, n)
		case root.Kind != ptxir.Kernel && (inFunctions-1)*n.weight > mostInFunctions:
			why = "in all the functions that stay, " + tooMany(inFunctions, n)
		}
		if why != "" {
			root.left[n.Name], n.isRoot = why, true
			continue
		}
		root.inlines[n.Name], root.growth = n, root.growth+(copies-1)*n.Instructions
		n.bringTo(root, copies)
	}
	if n.isRoot {
		n.inlines, n.left = map[string]*node{}, map[string]string{}
		n.bringTo(n, 1)
	}
}

func tooMany(copies int, n *node) string {
	return fmt.Sprintf("%d copies of its %d instructions would be too much code", copies, n.weight)
}

// bringTo notes the calls that a root gets with some copies of n's code.
func (n *node) bringTo(root *node, copies int) {
	for callee, calls := range n.callees {
		callee.copies[root] += copies * calls
	}
	for callee, why := range n.refused {
		if root.left[callee.Name] == "" || why < root.left[callee.Name] {
			root.left[callee.Name] = why
		}
	}
}

// graphOf returns a node for each body, callers first.
func graphOf(m *ptxir.Module, policy Policy) []*node {
	calls, byName := m.CallGraph(), map[string]*node{}
	var nodes []*node
	for _, s := range m.Symbols {
		if s.HasBody() {
			n := &node{Symbol: s, callees: map[*node]int{}, refused: map[*node]string{}, copies: map[*node]int{}}
			n.isRoot = s.Kind == ptxir.Kernel || len(calls.Takers[s]) > 0
			nodes, byName[s.Name] = append(nodes, n), n
		}
	}
	kept := slices.Clone(policy.Roots)
	for _, s := range m.Symbols {
		if !s.HasBody() {
			kept = append(kept, s.Refs...) // as an alias has
		}
	}
	for _, name := range kept {
		if n := byName[name]; n != nil {
			n.isRoot = true
		}
	}
	recursive, isCallee := calls.Recursive(), map[*ptxir.Symbol]bool{}
	for _, n := range nodes {
		for _, s := range calls.Callees[n.Symbol] {
			if callee := byName[s.Name]; callee != nil && recursive[s] {
				n.refused[callee] = "it is recursive"
			} else if callee != nil {
				if n.refused[callee] = policy.Refuses(n.Symbol, s); n.refused[callee] == "" {
					n.callees[callee], isCallee[s] = 0, true
				}
			}
		}
	}
	// Only now is any body parsed, and only those that may change or be copied.
	each := func(pick func(*node) bool, f func(*node)) {
		_ = m.Each(policy.Threads, func(s *ptxir.Symbol) bool { return s.HasBody() && pick(byName[s.Name]) }, func(s *ptxir.Symbol) error {
			f(byName[s.Name])
			return nil
		})
	}
	obstacles := make(map[*node]*string, len(isCallee))
	for s := range isCallee {
		obstacles[byName[s.Name]] = new(string)
	}
	each(func(n *node) bool { return isCallee[n.Symbol] }, func(n *node) { *obstacles[n] = obstacle(n.Symbol) })
	each(func(n *node) bool { return len(n.callees) > 0 }, func(n *node) { n.countCalls(byName, obstacles) })
	for _, n := range nodes {
		n.weigh()
		for callee := range n.refused {
			callee.isRoot = true
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Or(b.height-a.height, cmp.Compare(a.Name, b.Name)) })
	return nodes
}

// countCalls counts n's calls of each callee, and refuses them all if any cannot be inlined.
func (n *node) countCalls(byName map[string]*node, obstacles map[*node]*string) {
	users := paramUsersIn(n.Body().Statements)
	for _, in := range n.Body().Statements {
		call, ok := in.Call()
		if !ok {
			continue
		}
		callee := byName[call.Callee.Symbol()]
		switch _, isCandidate := n.callees[callee]; {
		case !isCandidate:
		case *obstacles[callee] != "":
			n.refused[callee] = *obstacles[callee]
		case in.Assembly:
			n.refused[callee] = "the call is in inline assembly"
		case !users.isPlain(in, callee.Body()):
			n.refused[callee] = "the call does not pass its arguments as compilers do"
		default:
			n.callees[callee]++
		}
	}
	maps.DeleteFunc(n.refused, func(_ *node, why string) bool { return why == "" })
	maps.DeleteFunc(n.callees, func(callee *node, _ int) bool { return n.refused[callee] != "" })
}

func (n *node) weigh() {
	if n.weight > 0 {
		return
	}
	n.weight = max(n.Instructions, 1)
	for callee, calls := range n.callees {
		if callee.weigh(); callee.weight <= part {
			n.weight += calls * callee.weight
		}
		n.height = max(n.height, callee.height+1)
	}
}
