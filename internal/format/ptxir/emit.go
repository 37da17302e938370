package ptxir

import (
	"cmp"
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

// NewNames returns a function that gives a name like the one asked for, which neither m nor its earlier results have.
func (m *Module) NewNames() func(name string) string {
	names := newNamer()
	for _, s := range m.Symbols {
		names.Claim(s.Name)
		for _, label := range s.labels { // ptxas would take one for a symbol of its name
			names.Claim(label)
		}
	}
	return names.Claim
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

func (l *linker) emit(out *Module) {
	dwarf := l.mergeDebugInfo(out)
	for _, u := range l.sources {
		for _, n := range u.nodes {
			if n.root != nil {
				out.Symbols = append(out.Symbols, l.outputSymbol(n, dwarf))
			}
		}
	}
	if l.Order != nil {
		slices.SortStableFunc(out.Symbols, l.Order)
	}
	out.Index()
	if dwarf.infos != nil {
		out.units = l.debugUnits(dwarf)
	} else if u := dwarf.first; u != nil && slices.ContainsFunc(u.nodes, func(n *node) bool { return n.Defined && (n.root == nil || !n.defines) }) {
		out.dropDanglingDebugRefs()
	}
}

func (l *linker) outputSymbol(n *node, dwarf debugInputs) *Symbol {
	rename := func(name string, _ bool) string { return cmp.Or(l.outputName(n.source, name), name) }
	s := n.Copy(n.Name)
	switch {
	case n.defines && n.align != n.Align:
		s.redeclare(fmt.Sprintf("%s .align %d .b8 %s[%d];", n.Space, n.align, n.outName, n.DataSize))
	case n.defines:
		edits := s.redirections(n.source.renumberFiles(s), rename)
		if n.outName != n.Name {
			edits = append(edits, edit{s.name, n.outName})
		}
		s.respell(edits)
		l.avoidClashes(s, n.source, dwarf)
	case n.Defined:
		s.redeclare(n.text[:n.head] + ";")
	}
	s.Origin, s.aliasOf = n.source.Name, rename(n.aliasOf, false)
	switch {
	case !n.defines && n.Defined:
		s.Linkage, s.Defined, s.aliasOf = Extern, false, ""
	case n.defines && !n.isRoot && l.Hide != nil && l.Hide(n.Name):
		s.Linkage = Private
	}
	return s
}

// avoidClashes renames those locals of s that ptxas would
// take for something of another input: a label named like a symbol, or a name
// that the DWARF cites.
func (l *linker) avoidClashes(s *Symbol, u *source, dwarf debugInputs) {
	clashes := map[string]bool{}
	for _, label := range s.labels {
		if l.names.Has(label) {
			clashes[label] = true
		}
	}
	for _, name := range s.citable {
		if citer := dwarf.cited[name]; citer != nil && citer != u {
			clashes[name] = true
		}
	}
	if len(clashes) == 0 {
		return
	}
	if u.locals == nil {
		u.locals = map[string]string{}
	}
	s.RenameLocals(func(name string) string {
		if !clashes[name] {
			return name
		}
		if u.locals[name] == "" {
			u.locals[name] = l.names.Claim(name+"_$") + "_" // no digit last, for %r<n>
		}
		return u.locals[name]
	})
	s.settle(&bodyPrinter{})
}
