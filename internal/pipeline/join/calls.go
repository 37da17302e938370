package join

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/ptx"
)

// A callGraph says what the functions of a module call, by name and through pointers.
type callGraph struct {
	*ptx.Module
	nodes map[*ptx.Symbol]*node
	// targets are the functions whose addresses are taken, by signature.
	targets map[signature][]*node
	kernels []*node
}

type node struct {
	*ptx.Symbol
	uses, calls []*node
	takers      []*node // of its address
	sites       []site
}

// A site is a call through a pointer.
type site struct {
	start, end           int // in the text
	signature            signature
	result, target, args string
}

// A signature is the sizes of a function's results and parameters.
type signature string

func signatureOf(results, params []ptx.Param) signature {
	sizes := func(params []ptx.Param) (sizes []string) {
		for _, p := range params {
			sizes = append(sizes, fmt.Sprint(p.Size, p.Array))
		}
		return sizes
	}
	return signature(fmt.Sprint(sizes(results), sizes(params)))
}

func (n *node) signature() signature { return signatureOf(n.Results, n.Params) }

// These match what every version of LLVM prints. A prototype is beside its call, or at the start of the function.
var (
	prototypePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([\w$]+)\s*:\s*\.callprototype\s*(\([^)]*\))?\s*_\s*(\([^)]*\))`)
	})
	callPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^call(?:\.uni)?\s*(\(\w+\),)?\s*(%\w+),\s*\(([^)]*)\)\s*,\s*([\w$]+);`)
	})
)

// newCallGraph reports false if it has met a call that it cannot read.
func newCallGraph(m *ptx.Module) (g *callGraph, whole bool) {
	g, whole = &callGraph{Module: m, nodes: make(map[*ptx.Symbol]*node, len(m.Symbols)), targets: map[signature][]*node{}}, true
	for _, s := range m.Symbols {
		g.nodes[s] = &node{Symbol: s}
	}
	signatures := map[string]signature{}
	for _, s := range m.Symbols {
		n := g.nodes[s]
		if s.Kind == ptx.Kernel && s.Defined {
			g.kernels = append(g.kernels, n)
		}
		g.readUses(n)
		whole = n.readSites(signatures) && whole
	}
	for _, s := range m.Symbols {
		if n := g.nodes[s]; len(n.takers) > 0 {
			g.targets[n.signature()] = append(g.targets[n.signature()], n)
		}
	}
	return g, whole
}

func (g *callGraph) readUses(n *node) {
	for _, name := range n.Refs {
		if used := g.nodes[g.Lookup(name)]; used != nil {
			n.uses = append(n.uses, used)
		}
	}
	g.eachMention(n, func(used *node, _ int, called bool) {
		if called && !slices.Contains(n.calls, used) {
			n.calls = append(n.calls, used)
		} else if !called && (len(used.takers) == 0 || used.takers[len(used.takers)-1] != n) {
			used.takers = append(used.takers, n)
		}
	})
}

// eachMention visits each place where a symbol's body or initialiser names a function.
func (g *callGraph) eachMention(n *node, visit func(used *node, at int, called bool)) {
	text := n.Text()
	for at, name := range n.Mentions() {
		if used := g.nodes[g.Lookup(name)]; used != nil && used.Kind == ptx.Function {
			visit(used, at, isCall(text[strings.LastIndexAny(text[:at], ";{}")+1:at]))
		}
	}
}

func isCall(statement string) bool {
	for word := range strings.FieldsSeq(statement) {
		if word == "call" || word == "call.uni" {
			return true
		}
	}
	return false
}

// places yields each place where a word starts in some text.
func places(text, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(word) {
			next := strings.Index(text[at:], word)
			if at += next; next < 0 || !yield(at) {
				return
			}
		}
	}
}

// readSites reports false unless it finds the calls of every prototype. It adds to signatures, which are by their text.
func (n *node) readSites(signatures map[string]signature) (whole bool) {
	text, byLabel := n.Text(), map[string]signature{}
	for at := range places(text, ".call") {
		if strings.HasPrefix(text[at:], ".calltargets") {
			return false
		} else if !strings.HasPrefix(text[at:], ".callprototype") {
			continue
		}
		match := prototypePattern().FindStringSubmatch(text[strings.LastIndexAny(strings.TrimRight(text[:at], " \t\n:"), " \t\n")+1:])
		if match == nil {
			return false
		}
		prototype := match[2] + " f" + match[3]
		if _, known := signatures[prototype]; !known {
			m, err := ptx.Parse([]byte(".version 7.0\n.target sm_70\n.extern .func " + nameParams(prototype) + ";"))
			if err != nil {
				return false
			}
			signatures[prototype] = signatureOf(m.Symbols[0].Results, m.Symbols[0].Params)
		}
		byLabel[match[1]] = signatures[prototype]
	}
	if len(byLabel) == 0 {
		return true
	}
	unused := maps.Clone(byLabel)
	for at := range places(text, "\tcall") {
		if match := callPattern().FindStringSubmatch(text[at+1:]); match != nil {
			n.sites = append(n.sites, site{at + 1, at + 1 + len(match[0]), byLabel[match[4]], match[1], match[2], strings.TrimSpace(match[3])})
			delete(unused, match[4])
		}
	}
	return len(unused) == 0 && !slices.ContainsFunc(n.sites, func(at site) bool { return at.signature == "" })
}

// nameParams names those of a prototype, which are all "_".
func nameParams(prototype string) string {
	parts := strings.Split(prototype, " _")
	for i := range parts[1:] {
		parts[i+1] = " p" + strconv.Itoa(i) + parts[i+1]
	}
	return strings.Join(parts, "")
}

// reach adds to seen all that n uses, by any number of steps, and returns those that are new.
func reach(n *node, seen map[*node]bool, next func(*node) []*node) (found []*node) {
	if seen[n] {
		return nil
	}
	seen[n], found = true, append(found, n)
	for i := 0; i < len(found); i++ { // found grows
		for _, used := range next(found[i]) {
			if !seen[used] {
				seen[used], found = true, append(found, used)
			}
		}
	}
	return found
}

func usesOf(n *node) []*node { return n.uses }
