package ptx

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// assignNames gives each kept symbol its name in the output. Those that the
// host, another module or DWARF may ask for come first, and so keep theirs.
func (l *linker) assignNames() {
	for _, n := range l.kept {
		if n.Linkage != Private {
			n.outName = l.names.Claim(n.Name)
		}
	}
	for pass := range 3 {
		for _, u := range l.sources {
			all := pass == 2 || pass == 1 && u.Module.hasDWARF()
			for _, n := range u.nodes {
				if n.root != nil && n.outName == "" && (all || n.isRoot) {
					n.outName = l.names.Claim(n.Name)
				}
			}
		}
	}
}

// newNamer numbers names as LLVM spells ".1" in PTX, which demanglers know to skip.
func newNamer() *text.Namer { return text.NewNamer("_$_", 0) }

// outputName returns what a module-level name of u is called in the output, or
// "" if it is not there.
func (l *linker) outputName(u *source, name string) string {
	n := u.byName[name]
	if n == nil {
		return u.labels[name]
	}
	return l.definition(n).outName
}

func (l *linker) emit(out *Module) error {
	dwarf := l.mergeDebugInfo(out)
	for _, u := range l.sources {
		for _, n := range u.nodes {
			if n.root == nil {
				continue
			}
			s, err := l.outputSymbol(n, dwarf)
			if err != nil {
				return fmt.Errorf("%s: %w", u.Name, err)
			}
			out.Symbols = append(out.Symbols, s)
		}
	}
	if l.Order != nil {
		slices.SortStableFunc(out.Symbols, l.Order)
	}
	out.index()
	if dwarf.infos != nil {
		out.units = l.debugUnits(dwarf)
		out.dropDanglingDebugRefs()
	} else if u := dwarf.first; u != nil && slices.ContainsFunc(u.nodes, func(n *node) bool { return n.Defined && (n.root == nil || !n.defines) }) {
		out.dropDanglingDebugRefs()
	}
	return nil
}

func (l *linker) outputSymbol(n *node, dwarf debugInputs) (*Symbol, error) {
	rename := func(name string) string {
		if out := l.outputName(n.source, name); out != "" {
			return out
		}
		return name
	}
	var edits, spellings []edit
	switch {
	case n.defines && n.align != n.Symbol.align:
		text := fmt.Sprintf("%s .align %d .b8 %s[%d];", n.Space, n.align, n.outName, n.DataSize)
		edits = []edit{{span{0, len(n.text)}, text}}
	case n.defines:
		spellings, edits = append(n.renameOuter(rename), n.source.renumberFiles(n.Symbol)...), l.avoidClashes(n, dwarf)
	case n.Defined:
		edits = []edit{{span{n.head, len(n.text)}, ";"}}
	}
	s := n.respelled(spellings)
	if len(edits) > 0 {
		var err error
		if s, err = n.edited(append(spellings, edits...)); err != nil {
			return nil, err
		}
	}
	s.Origin, s.aliasOf = n.source.Name, rename(n.aliasOf)
	switch {
	case !n.defines && n.Defined:
		s.Linkage, s.Defined, s.aliasOf = Extern, false, ""
	case n.defines && !n.isRoot && l.Hide != nil && l.Hide(n.Name):
		s.Linkage = Private
	}
	return s, nil
}

// avoidClashes returns the edits that rename those locals of n that ptxas would
// take for something of another input: a label named like a symbol, or a name
// that the DWARF cites.
func (l *linker) avoidClashes(n *node, dwarf debugInputs) []edit {
	clashes := map[string]bool{}
	for _, label := range n.labels {
		if l.names.Has(label) {
			clashes[label] = true
		}
	}
	u := n.source
	for _, name := range n.citable {
		if citer := dwarf.cited[name]; citer != nil && citer != u {
			clashes[name] = true
		}
	}
	if len(clashes) == 0 {
		return nil
	}
	if u.locals == nil {
		u.locals = map[string]string{}
	}
	return n.renameLocals(func(name string) string {
		if !clashes[name] {
			return name
		}
		if u.locals[name] == "" {
			u.locals[name] = l.names.Claim(name+"_$") + "_" // no digit last, for %r<n>
		}
		return u.locals[name]
	})
}

// dropUnreached removes what only inlined calls used.
func (m *Module) dropUnreached(roots []string) {
	work := slices.Clone(roots)
	for _, s := range m.Symbols {
		if s.Kind == Kernel && s.Defined {
			work = append(work, s.Name)
		}
	}
	reached := make(map[*Symbol]bool, len(m.Symbols))
	for i := 0; i < len(work); i++ {
		if s := m.byName[work[i]]; s != nil && !reached[s] {
			reached[s] = true
			work = append(work, s.Refs...)
		}
	}
	m.Symbols = slices.DeleteFunc(m.Symbols, func(s *Symbol) bool { return !reached[s] })
	m.index()
	m.dropDanglingDebugRefs()
}
