package ptx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An edit replaces a span of some text.
type edit struct {
	span
	with string
}

// applyEdits returns the part of text within a span, with edits made. They must
// lie within that span and not overlap.
func applyEdits(text string, within span, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	out.Grow(within.end - within.start + 8*len(edits))
	done := within.start
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		out.WriteString(e.with)
		done = e.end
	}
	out.WriteString(text[done:within.end])
	return out.String()
}

// edited returns a copy of s with edits made to its text.
func (s *Symbol) edited(edits []edit) (*Symbol, error) {
	if len(edits) == 0 {
		return new(*s), nil
	}
	out, _ := parseSymbol(applyEdits(s.text, span{0, len(s.text)}, edits))
	if out == nil {
		return nil, fmt.Errorf("%s is no longer valid PTX after it was rewritten", s.Name)
	}
	out.Linkage, out.Defined, out.Origin = s.Linkage, s.Defined, s.Origin
	out.dynamic, out.aliasOf = s.dynamic, s.aliasOf
	return out, nil
}

// respelled is edited for changes to whole names and numbers that s uses. It saves parsing s again.
func (s *Symbol) respelled(edits []edit) *Symbol {
	out := *s
	if len(edits) == 0 {
		return &out
	}
	out.text = applyEdits(s.text, span{0, len(s.text)}, edits)
	move := func(spans ...span) []span {
		moved, rest, shift := make([]span, len(spans)), edits, 0
		place := func(at int) int {
			for ; len(rest) > 0 && rest[0].end <= at; rest = rest[1:] {
				shift += len(rest[0].with) - (rest[0].end - rest[0].start)
			}
			return at + shift
		}
		for i, at := range spans {
			moved[i] = span{place(at.start), place(at.end)}
		}
		return moved
	}
	out.name, out.head, out.outer, out.files = move(s.name)[0], move(span{0, s.head})[0].end, move(s.outer...), move(s.files...)
	out.Name = out.name.of(out.text)
	return &out
}

// renameOuter returns the edits that rename s and the outer names that it uses.
func (s *Symbol) renameOuter(rename func(string) string) []edit {
	edits := appendRename(nil, s.text, s.name, rename)
	for _, ref := range s.outer {
		edits = appendRename(edits, s.text, ref, rename)
	}
	return edits
}

// renameLocals returns the edits that rename what s declares for itself.
func (s *Symbol) renameLocals(rename func(string) string) []edit {
	var edits []edit
	for _, u := range s.analyse().uses {
		if u.local != noLocal {
			edits = appendRename(edits, s.text, u.span, rename)
		}
	}
	return edits
}

func appendRename(edits []edit, text string, at span, rename func(string) string) []edit {
	if name := rename(at.of(text)); name != at.of(text) {
		return append(edits, edit{at, name})
	}
	return edits
}

// analyse parses s again, in detail. Text that parsed once does so again.
func (s *Symbol) analyse() *body {
	_, b := parseSymbol(s.text)
	return b
}

// Rename returns a copy of m in which every name that other modules and the
// host cannot see has gone through rename: private functions and variables,
// parameters, registers and labels. Kernels keep their names.
//
// Different names must stay different. For registers declared as %r<n>, rename
// receives "%r", and its result must not end in a digit. A debugger loses track
// of the variables in a renamed register or function.
func (m *Module) Rename(rename func(name string) string) (*Module, error) {
	labels := m.sectionLabels()
	outer := func(name string) string {
		if s := m.byName[name]; labels[name] || s != nil && s.Linkage == Private && s.Kind != Kernel {
			return rename(name)
		}
		return name
	}
	out := *m
	out.Symbols, out.sections, out.prototypes, out.units, out.abridged = nil, nil, nil, nil, nil
	for _, p := range m.prototypes {
		out.prototypes = append(out.prototypes, prototype{outer(p.name), p.before})
	}
	for _, s := range m.Symbols {
		renamed, err := s.edited(append(s.renameOuter(outer), s.renameLocals(rename)...))
		if err != nil {
			return nil, err
		}
		renamed.aliasOf = outer(s.aliasOf)
		out.Symbols = append(out.Symbols, renamed)
	}
	for _, s := range m.sections {
		out.sections = append(out.sections, s.renamed(func(name string) string {
			if m.byName[name] != nil {
				return outer(name)
			}
			return rename(name)
		}))
	}
	out.index()
	return &out, nil
}
