package ptxir

import (
	"cmp"
	"slices"
	"strings"
)

// An edit replaces a span of some text.
type edit struct {
	span
	with string
}

// applyEdits sorts edits, which must not overlap, and returns text with them made.
func applyEdits(text string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	out.Grow(len(text) + 8*len(edits))
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		out.WriteString(e.with)
		done = e.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// respell changes whole names and numbers that the summary of s has found. It parses nothing, and changes no copy of s.
func (s *Symbol) respell(edits []edit) {
	if len(edits) == 0 {
		return
	}
	s.text, s.body = applyEdits(s.text, edits), nil
	// A mover must be given spans in order.
	mover := func() func(span) span {
		rest, shift := edits, 0
		place := func(at int) int {
			for ; len(rest) > 0 && rest[0].end <= at; rest = rest[1:] {
				shift += len(rest[0].with) - (rest[0].end - rest[0].start)
			}
			return at + shift
		}
		return func(at span) span { return span{place(at.start), place(at.end)} }
	}
	s.name, s.head = mover()(s.name), mover()(span{0, s.head}).end
	s.Name, s.mentions, s.files = s.name.of(s.text), slices.Clone(s.mentions), slices.Clone(s.files)
	move := mover()
	for i, m := range s.mentions {
		at := move(m.span())
		s.mentions[i] = mention{at.of(s.text), at.start, m.called}
	}
	move = mover()
	for i, at := range s.files {
		s.files[i] = move(at)
	}
}

// redirections adds the edits that change the names which s uses.
func (s *Symbol) redirections(edits []edit, to func(name string, called bool) string) []edit {
	for _, m := range s.mentions {
		if name := to(m.name, m.called); name != m.name {
			edits = append(edits, edit{m.span(), name})
		}
	}
	return edits
}

// redeclare gives a variable, or a function that is to have no body, another text.
func (s *Symbol) redeclare(text string) {
	parsed := parseSymbol(text)
	s.text, s.name, s.head, s.Summary, s.Align, s.body = text, parsed.name, parsed.head, parsed.Summary, parsed.Align, nil
}

// RenameLocals changes the names of what a function declares for itself. Different names must stay
// different. For registers declared as %r<n>, rename receives "%r", and its result must not end in a digit.
func (s *Symbol) RenameLocals(rename func(string) string) {
	b := s.Body()
	for l := range b.Locals() {
		if name := rename(l.Name); name != l.Name {
			l.Name, b.names = name, nil
			b.Touch()
		}
	}
	s.UpdateSignature()
}

// UpdateSignature is for a pass that has changed the parameters or the results of the body.
func (s *Symbol) UpdateSignature() {
	s.Signature = Signature{paramsOf(s.body.Results), paramsOf(s.body.Params)}
}

// SignOffsets writes each offset before a name in a variable's initialiser as name+-4, in place of name-4.
func (s *Symbol) SignOffsets() {
	var edits []edit
	for _, m := range s.mentions {
		t := scanner{src: s.text, at: m.span()}
		if t.next(); t.is(')') { // of generic(name)
			t.next()
		}
		if t.is('-') {
			edits = append(edits, edit{t.at, "+-"})
		}
	}
	s.respell(edits)
}

// Rename changes the names of a module's symbols, and all the names that they use. A symbol that is
// given the name of another is dropped, so that its users get that one.
func (m *Module) Rename(rename func(name string) string) {
	var kept []*Symbol
	for _, s := range m.Symbols {
		if name := rename(s.Name); name == s.Name || m.byName[name] == nil {
			s.Redirect(func(name string, _ bool) string { return rename(name) })
			if s = s.Copy(name); s.aliasOf != "" {
				s.aliasOf = rename(s.aliasOf)
			}
			kept = append(kept, s)
		}
	}
	for i, p := range m.prototypes {
		m.prototypes[i].name = rename(p.name)
	}
	m.Symbols = kept
	m.Index()
}
