package resolve

import (
	"errors"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A symbolTable holds the external definitions of all modules, linked or not.
type symbolTable struct {
	winners map[string]Place
	// rivals holds all definitions of the names that have several.
	rivals map[string][]Place
}

func newSymbolTable(modules []*input.Module) symbolTable {
	t := symbolTable{winners: make(map[string]Place, 1024), rivals: map[string][]Place{}}
	for _, m := range modules {
		t.add(m)
	}
	return t
}

func (t symbolTable) add(m *input.Module) {
	for i := range m.Symbols {
		s, at := &m.Symbols[i], Place{m, i}
		if s.Binding < input.Weak {
			continue
		}
		old, taken := t.winners[s.Name]
		if taken && t.rivals[s.Name] == nil {
			t.rivals[s.Name] = []Place{old}
		}
		if taken {
			t.rivals[s.Name] = append(t.rivals[s.Name], at)
		}
		if !taken || at.beats(old) {
			t.winners[s.Name] = at
		}
	}
}

// beats reports whether a definition wins over an earlier one. Strong beats
// weak, then a named file beats an archive, and anything beats compiler_builtins.
func (at Place) beats(old Place) bool {
	switch mine, theirs := at.Symbol().Binding, old.Symbol().Binding; {
	case at.Module.IsBuiltins() != old.Module.IsBuiltins():
		return old.Module.IsBuiltins()
	case mine != theirs:
		return mine > theirs
	case at.commonSize() > 0 && old.commonSize() > 0:
		return at.commonSize() > old.commonSize()
	}
	return old.Module.Lazy && !at.Module.Lazy
}

// commonSize returns the size of a common variable in PTX, of which the largest serves all.
func (at Place) commonSize() int64 {
	if code := at.Module.PTX; code != nil && code.Symbols[at.Index].Linkage == ptxir.Common {
		return code.Symbols[at.Index].DataSize
	}
	return 0
}

// winner returns the definition that stands for the one at a place.
func (t symbolTable) winner(at Place) Place {
	if s := at.Symbol(); s.Binding != input.Local {
		return t.winners[s.Name]
	}
	return at
}

// checkDuplicates reports strong definitions that clash. One in an archive
// yields to one in a named file, unless its member is linked for something else.
// Between two archives there is nothing to choose by, since order does not count.
func (c *checker) checkDuplicates() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(c.table.rivals)) {
		winner := c.table.winners[name]
		undecided := winner.Module.Lazy && c.defined[winner] != nil
		var notes []string
		for _, at := range c.table.rivals[name] {
			if m := at.Module; at.Symbol().Binding == input.Strong && !m.IsBuiltins() && (!m.Lazy || c.isLinked[m] || undecided) {
				notes = append(notes, "defined in  "+m.String())
			}
		}
		if len(notes) > 1 {
			errs = append(errs, &diag.Error{
				Message: "duplicate symbol: " + text.Demangle(name), Notes: diag.FirstFew(notes),
				Help: "keep one definition, or rename the others or make them weak",
			})
		}
	}
	return errors.Join(errs...)
}
