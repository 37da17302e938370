package ptx

import (
	"strconv"
	"strings"
)

// fold finds the private symbols that are copies of one in an earlier input.
// It first supposes that all with the same text are, which lets recursive
// functions fold, and then takes back those that use different symbols.
func (l *linker) fold() {
	copies := l.matchTexts()
	users := map[*node][]*node{} // the copies whose fate depends on a node's
	for _, c := range copies {
		for i, used := range c.uses {
			users[used] = append(users[used], c)
			users[c.copyOf.uses[i]] = append(users[c.copyOf.uses[i]], c)
		}
	}
	for work := copies; len(work) > 0; work = work[1:] {
		if c := work[0]; c.copyOf != nil && !usesSame(c, c.copyOf) {
			c.copyOf = nil
			work = append(work, users[c]...)
		}
	}
}

// matchTexts points each candidate at the first with its name and text.
func (l *linker) matchTexts() (copies []*node) {
	var candidates []*node
	count := map[string]int{}
	for _, u := range l.units {
		for _, n := range u.nodes {
			if u.Fold && n.root != nil && n.foldable() {
				candidates = append(candidates, n)
				count[n.Name]++
			}
		}
	}
	first := map[string]*node{}
	for _, n := range candidates {
		if count[n.Name] < 2 {
			continue
		}
		key := n.canonicalText()
		if original := first[key]; original == nil {
			first[key] = n
		} else if len(original.uses) == len(n.uses) && !n.isRoot {
			n.copyOf = original
			copies = append(copies, n)
		}
	}
	return copies
}

func (n *node) foldable() bool {
	return n.Linkage == Private && n.defines &&
		(n.Kind == Function || n.Space == ".global" || n.Space == ".const" || n.dynamic)
}

func usesSame(a, b *node) bool {
	original := func(n *node) *node {
		if n.copyOf != nil {
			return n.copyOf
		}
		return n
	}
	for i := range a.uses {
		if original(a.uses[i]) != original(b.uses[i]) {
			return false
		}
	}
	return true
}

// canonicalText returns the tokens of s without comments or line information,
// and with local names replaced by their order of declaration.
func (s *Symbol) canonicalText() string {
	b := s.analyse()
	uses, stmts := b.uses, b.stmts
	var out strings.Builder
	out.Grow(len(s.text))
	for t := scan(s.text); t.kind != tokEOF; t.next() {
		for len(uses) > 0 && uses[0].start < t.at.start {
			uses = uses[1:]
		}
		for len(stmts) > 0 && stmts[0].end <= t.at.start {
			stmts = stmts[1:]
		}
		switch {
		case len(stmts) > 0 && stmts[0].kind == stmtLoc:
			continue
		case len(uses) > 0 && uses[0].start == t.at.start && uses[0].local != noLocal:
			out.WriteByte('#')
			out.WriteString(strconv.Itoa(uses[0].local))
			out.WriteByte('#')
			out.WriteString(s.text[uses[0].end:t.at.end])
		default:
			out.WriteString(t.tok)
		}
		out.WriteByte(' ')
	}
	return out.String()
}
