package link

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/ir"
	"github.com/ptxlink/ptxlink/internal/text"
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

// checkCalls reports calls between bitcode modules that cannot work. LLVM
// would link them, and PTX has no way to express the result.
func (p *program) checkCalls() error {
	var errs []error
	checked := map[place]bool{}
	for _, d := range p.live {
		if d.module.bitcode == nil {
			continue
		}
		for _, ref := range d.code.Globals {
			at := place{d.module, ref.Global}
			if target := p.targets[at]; ref.Called && !checked[at] && target != nil && target.module != nil && target.module != d.module {
				checked[at] = true
				errs = append(errs, checkCall(d, at, target))
			}
		}
	}
	return errors.Join(errs...)
}

func checkCall(caller *definition, declaration place, target *definition) error {
	if target.module.bitcode == nil {
		return nil
	}
	declared, known := declaration.module.bitcode.Signature(declaration.index)
	defined, alsoKnown := target.module.bitcode.Signature(target.index)
	if !known || !alsoKnown || passedAlike(declared, defined) {
		return nil
	}
	return mismatch(declaration.symbol().name,
		fmt.Sprintf("%s by %s (%s)", declared, caller, caller.module.short()), fmt.Sprintf("%s in %s", defined, target.module.short()))
}

func mismatch(name, called, defined string) *Error {
	return &Error{
		Message: "a call of " + text.Demangle(name) + " does not match its definition",
		Notes:   []string{"called as   " + called, "defined as  " + defined},
		Help:    "make the declaration agree with the definition",
	}
}

// passedAlike reports whether two signatures have parameters of the same sizes.
// Compilers differ in how they spell a struct, so one matches anything.
func passedAlike(a, b ir.Signature) bool {
	size := func(t string) string {
		switch t = strings.TrimLeft(t, "ibf"); t {
		case "ptr":
			return "64"
		case "1", "8", "16":
			return "32"
		}
		return t
	}
	alike := func(a, b string) bool { return a == "aggregate" || b == "aggregate" || size(a) == size(b) }
	return (alike(a.Result, b.Result) || a.Result == "void") && slices.EqualFunc(a.Params, b.Params, alike)
}
