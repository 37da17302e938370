package ptxir

import "slices"

// resolve picks the one definition of each name that is not private.
func (l *linker) resolve() {
	duplicates := map[string]*DuplicateError{}
	for _, u := range l.sources {
		for _, n := range u.nodes {
			if !n.defines || n.Linkage == Private {
				continue
			}
			switch old := l.globals[n.Name]; {
			case old == nil || strength(n) > strength(old):
				l.globals[n.Name] = n
			case n.Linkage == Visible:
				if duplicates[n.Name] == nil {
					duplicates[n.Name] = &DuplicateError{n.Name, []string{old.source.Name}}
					l.errs = append(l.errs, duplicates[n.Name])
				}
				duplicates[n.Name].Inputs = append(duplicates[n.Name].Inputs, u.Name)
			case n.Linkage == Common && old.Linkage == Common:
				align := max(old.align, n.align)
				if n.DataSize > old.DataSize {
					l.globals[n.Name] = n
				}
				l.globals[n.Name].align = align
			}
		}
	}
}

func strength(n *node) int { return slices.Index([]Linkage{Weak, Common, Visible}, n.Linkage) }

// definition returns what a use of n means.
func (l *linker) definition(n *node) *node {
	global := l.globals[n.Name]
	// An extern shared array is dynamic only while no module defines it.
	if global != nil && (n.Linkage != Private || n.dynamic && global.defines && global.Space == n.Space) {
		return global
	}
	return n
}

// reach finds all that the kernels and roots use.
func (l *linker) reach() {
	l.keepRoots()
	undefined := map[*node]*UndefinedError{}
	for done := 0; done != len(l.kept); done++ { // kept grows as we go
		user := l.kept[done]
		if !user.defines {
			continue
		}
		for _, name := range user.Refs {
			declared := user.source.byName[name]
			def := l.keep(declared, user.root)
			if def.defines || l.mayStayUndefined(declared) {
				continue
			}
			if undefined[def] == nil {
				undefined[def] = &UndefinedError{Name: name, Root: user.root.Name}
				l.errs = append(l.errs, undefined[def])
			}
			undefined[def].Callers = append(undefined[def].Callers, Place{user.Name, user.source.Name})
		}
	}
}

func (l *linker) mayStayUndefined(n *node) bool {
	return l.AllowUndefined != nil && l.AllowUndefined(n.Name)
}

func (l *linker) keepRoots() {
	keepRoot := func(n *node) { l.keep(n, n).isRoot = true }
	private := map[string]*node{}
	for _, name := range l.Roots {
		private[name] = nil
	}
	for _, u := range l.sources {
		for _, n := range u.nodes {
			if n.Kind == Kernel && n.defines && !l.Unlaunched[n.Name] && l.definition(n) == n {
				keepRoot(n)
			}
			// The host can look a private variable up by name, so it can be a root.
			if first, wanted := private[n.Name]; wanted && first == nil && n.Linkage == Private {
				private[n.Name] = n
			}
		}
	}
	for _, name := range l.Roots {
		switch {
		case l.globals[name] != nil:
			keepRoot(l.globals[name])
		case private[name] != nil:
			keepRoot(private[name])
		case l.AllowUndefined == nil || !l.AllowUndefined(name):
			l.errs = append(l.errs, &UndefinedError{Name: name, Root: name})
		}
	}
}

// keep puts what declared resolves to in the output, and returns it.
func (l *linker) keep(declared, root *node) *node {
	if !declared.defines && l.globals[declared.Name] == nil {
		l.globals[declared.Name] = declared
	}
	def := l.definition(declared)
	if def != declared && !declared.checked && !compatible(declared.Symbol, def.Symbol) {
		l.errs = append(l.errs, &MismatchError{
			Name:     def.Name,
			Declared: declared.String(), DeclaredIn: declared.source.Name,
			Defined: def.String(), DefinedIn: def.source.Name,
		})
	}
	declared.checked = true
	if def.root == nil {
		def.root = root
		l.kept = append(l.kept, def)
	}
	return def
}

// compatible reports whether code written against declared can use def.
func compatible(declared, def *Symbol) bool {
	if declared.Kind != def.Kind {
		return false
	}
	if def.Kind == Variable {
		return declared.Space == def.Space && (!def.Defined || declared.DataSize <= def.DataSize)
	}
	return declared.Matches(def.Signature)
}
