package ptxir

// maxScopeDepth bounds nested braces. Compilers use about three levels.
const maxScopeDepth = 256

// A scope is one pair of braces.
type scope struct {
	depth    int
	open     bool
	hasLabel bool
	// These count what came before it.
	branches, visible int
}

// A binding holds the innermost visible locals of one name.
type binding struct {
	name            string
	plain, numbered *Local
}

func (b *binding) of(l *Local) **Local {
	if l.Count > 0 {
		return &b.numbered
	}
	return &b.plain
}

// A symbolTable says what each name means at the point that a function has been parsed to.
type symbolTable struct {
	bindings map[string]*binding
	// recent spares most look-ups the map, since a few families of registers are most of the names.
	recent   [32]*binding
	scopes   []*scope
	visible  []*Local   // innermost last
	branches []*Operand // each may be to a label that has yet to appear
	declared int
	// likeRegisters counts the visible locals that could be taken for one of a family, as %r1 could.
	likeRegisters int
}

func (t *symbolTable) reset() {
	t.scopes, t.visible, t.branches, t.declared = t.scopes[:0], t.visible[:0], t.branches[:0], 0
	// Names such as param0 recur, but labels do not, and a small table is a fast one.
	if t.bindings == nil || len(t.bindings) > 512 {
		t.bindings, t.recent = make(map[string]*binding, 64), [len(t.recent)]*binding{}
	}
}

// binding returns nil for a name that has never been declared.
func (t *symbolTable) binding(name string) *binding {
	slot := &t.recent[(len(name)*7+int(name[len(name)-1]))%len(t.recent)]
	if *slot == nil || (*slot).name != name {
		b := t.bindings[name]
		if b == nil {
			return nil
		}
		*slot = b
	}
	return *slot
}

func isLikeRegister(l *Local) bool {
	return l.Count == 0 && l.Name[0] == '%' && classes[l.Name[len(l.Name)-1]] == classDigit
}

func (t *symbolTable) open() {
	t.scopes = append(t.scopes, &scope{depth: len(t.scopes), branches: len(t.branches), visible: len(t.visible)})
}

func (t *symbolTable) close() {
	closing := t.scopes[len(t.scopes)-1]
	if closing.hasLabel {
		t.bindLabels(closing)
	}
	for i := len(t.visible) - 1; i >= closing.visible; i-- {
		l := t.visible[i]
		if *t.binding(l.Name).of(l), l.hides = l.hides, nil; isLikeRegister(l) {
			t.likeRegisters--
		}
	}
	t.scopes, t.visible = t.scopes[:len(t.scopes)-1], t.visible[:closing.visible]
}

// bindLabels revisits the branches in a scope, now that its labels are known.
func (t *symbolTable) bindLabels(s *scope) {
	for _, o := range t.branches[s.branches:] {
		name := o.Text
		if o.Local != nil {
			if name = o.Local.Name; !o.Local.IsLabel() || o.Local.scope.depth >= s.depth {
				continue
			}
		}
		if b := t.binding(name); b != nil && b.plain != nil && b.plain.IsLabel() && b.plain.scope == s {
			o.Local, o.Text = b.plain, ""
		}
	}
}

func (t *symbolTable) declare(l *Local) {
	b := t.binding(l.Name)
	if b == nil {
		b = &binding{name: l.Name}
		t.bindings[l.Name] = b
	}
	l.scope, l.order = t.scopes[len(t.scopes)-1], t.declared
	l.scope.hasLabel = l.scope.hasLabel || l.IsLabel()
	l.hides, *b.of(l) = *b.of(l), l
	if t.visible, t.declared = append(t.visible, l), t.declared+1; isLikeRegister(l) {
		t.likeRegisters++
	}
}

// lookup returns the local that a name stands for, which is nil if there is none.
func (t *symbolTable) lookup(name string) (found Reg) {
	if base, digits := splitNumber(name); digits != "" && len(digits) < 10 {
		if found = t.inFamily(base, digits); found.Local != nil && name[0] == '%' && t.likeRegisters == 0 {
			return found
		}
	}
	if b := t.binding(name); b != nil && b.plain != nil && (found.Local == nil || b.plain.order > found.Local.order) {
		return Reg{Local: b.plain}
	}
	return found
}

// inFamily finds the innermost base<n> whose range holds the number.
func (t *symbolTable) inFamily(base, digits string) Reg {
	b := t.binding(base)
	if b == nil {
		return Reg{}
	}
	n := 0
	for i := range len(digits) {
		n = 10*n + int(digits[i]-'0')
	}
	for l, tries := b.numbered, 0; l != nil && tries < maxScopeDepth; l, tries = l.hides, tries+1 {
		if n < l.Count {
			return Reg{l, int32(n)}
		}
	}
	return Reg{}
}
