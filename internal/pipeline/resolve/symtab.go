package resolve

import (
	"errors"
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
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

// commonSize returns the size of a common variable, of which the largest serves all.
func (at Place) commonSize() int64 {
	if m := at.Module; m.PTX != nil && m.PTX.Symbols[at.Index].Linkage == ptxir.Common || m.Bitcode != nil && m.Bitcode.Globals[at.Index].Linkage == llvmir.Common {
		return at.dataSize()
	}
	return 0
}

// dataSize returns the bytes of a variable of bitcode or PTX, or 0 if they are unknown.
func (at Place) dataSize() int64 {
	switch m := at.Module; {
	case m.PTX != nil:
		return m.PTX.Symbols[at.Index].DataSize
	case m.Bitcode != nil && m.Bitcode.Globals[at.Index].Kind == llvmir.Variable:
		return int64(m.Bitcode.Layout().Size(m.Bitcode.TypeOf(at.Index)))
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
		var notes []string
		for _, at := range c.table.rivals[name] {
			m := at.Module
			if at.Symbol().Binding == input.Strong && !m.IsBuiltins() && (!m.Lazy || c.isLinked[m] || c.defined[winner] != nil && !at.yieldsTo(winner)) {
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

// yieldsTo reports whether a strong definition in a member that is not linked may give way to one that is in use.
// That is how C replaces a library's function. But the host launches a kernel without linking anything, and a
// crate's other members, and its generic code in other crates, count on its own definitions.
func (at Place) yieldsTo(winner Place) bool {
	switch mine, theirs := at.Module, winner.Module; {
	case theirs.Lazy:
		return false
	case mine.Bitcode != nil && theirs.Bitcode != nil && rustVersion(mine) != 0 && rustVersion(theirs) != 0:
		return mine.Bitcode.Source == theirs.Bitcode.Source // one crate, as an object and as an rlib
	}
	return at.Symbol().Kind != input.Kernel
}

// checkKernelNames reports private kernels that share a name with another. One would be renamed, and the host would launch the other.
// nvlink keeps apart those of machine code, which the CUDA runtime finds by their modules.
func (c *checker) checkKernelNames() error {
	var errs []error
	first := map[string]*Definition{}
	for _, d := range c.Live {
		if d.Kind != input.Kernel || d.Module.Machine != nil {
			continue
		}
		if other := first[d.Name]; other == nil {
			first[d.Name] = d
		} else if other.Module != d.Module {
			errs = append(errs, &diag.Error{
				Message: "two kernels are called " + d.String(),
				Notes:   []string{"defined in  " + other.Module.String(), "defined in  " + d.Module.String()},
				Help:    "rename one, since the host finds a kernel by its name",
			})
		}
	}
	return errors.Join(errs...)
}
