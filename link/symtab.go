package link

import (
	"errors"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/ptx"
)

// A symbolTable holds the external definitions of all modules, linked or not.
type symbolTable struct {
	winners map[string]place
	// rivals holds all definitions of the names that have several.
	rivals map[string][]place
}

func newSymbolTable(modules []*module) symbolTable {
	t := symbolTable{winners: make(map[string]place, 1024), rivals: map[string][]place{}}
	for _, m := range modules {
		t.add(m)
	}
	return t
}

func (t symbolTable) add(m *module) {
	for i := range m.symbols {
		s, at := &m.symbols[i], place{m, i}
		if s.binding < weak {
			continue
		}
		old, taken := t.winners[s.name]
		if taken && t.rivals[s.name] == nil {
			t.rivals[s.name] = []place{old}
		}
		if taken {
			t.rivals[s.name] = append(t.rivals[s.name], at)
		}
		if !taken || at.beats(old) {
			t.winners[s.name] = at
		}
	}
}

// beats reports whether a definition wins over an earlier one. Strong beats
// weak, then a named file beats an archive, and anything beats compiler_builtins.
func (at place) beats(old place) bool {
	switch mine, theirs := at.symbol().binding, old.symbol().binding; {
	case at.module.isBuiltins() != old.module.isBuiltins():
		return old.module.isBuiltins()
	case mine != theirs:
		return mine > theirs
	case at.commonSize() > 0 && old.commonSize() > 0:
		return at.commonSize() > old.commonSize()
	}
	return old.module.lazy && !at.module.lazy
}

// commonSize returns the size of a common variable in PTX, of which the largest serves all.
func (at place) commonSize() int64 {
	if code := at.module.ptx; code != nil && code.Symbols[at.index].Linkage == ptx.Common {
		return code.Symbols[at.index].DataSize
	}
	return 0
}

// winner returns the definition that stands for the one at a place.
func (t symbolTable) winner(at place) place {
	if s := at.symbol(); s.binding != local {
		return t.winners[s.name]
	}
	return at
}

// checkDuplicates reports strong definitions that clash. One in an archive
// yields to one in a named file, unless its member is linked for something else.
// Between two archives there is nothing to choose by, since order does not count.
func (p *program) checkDuplicates() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.table.rivals)) {
		winner := p.table.winners[name]
		undecided := winner.module.lazy && p.defined[winner] != nil
		var notes []string
		for _, at := range p.table.rivals[name] {
			if m := at.module; at.symbol().binding == strong && !m.isBuiltins() && (!m.lazy || p.isLinked[m] || undecided) {
				notes = append(notes, "defined in  "+m.String())
			}
		}
		if len(notes) > 1 {
			errs = append(errs, &Error{
				Message: "duplicate symbol: " + text.Demangle(name), Notes: firstFew(notes),
				Help: "keep one definition, or rename the others or make them weak",
			})
		}
	}
	return errors.Join(errs...)
}
