package ptx

import (
	"errors"
	"fmt"
	"slices"
)

// An Input is a module to link.
type Input struct {
	Name   string // for errors and for [Symbol.Origin]
	Module *Module

	// Discard names definitions of this input that are to count as declarations,
	// because the caller has picked another definition.
	Discard []string

	// Fold lets the inputs that set it share one copy of a private function or
	// variable, when the copies have the same name, the same text apart from local
	// names, and use the same symbols. Set it only if the input never writes to
	// its private .global variables.
	Fold bool
}

// LinkOptions adjusts [Link]. The zero value keeps the kernels and what they use.
type LinkOptions struct {
	// Roots names symbols to keep besides the kernels.
	Roots []string

	// AllowUndefined picks the symbols that may stay extern, such as those that
	// the driver supplies.
	AllowUndefined func(name string) bool

	// Hide picks definitions to make private. Kernels and roots never are.
	Hide func(name string) bool

	// Inline picks functions whose direct calls give way to their bodies. A call
	// stays if it is recursive, passes arguments in .reg space, or the function
	// uses alloca or has over 256 KiB of text.
	Inline func(*Symbol) bool

	// Target is the output's architecture; by default, the highest of the inputs'.
	Target string

	// MinVersion is the oldest version to give the output. It is raised as far as
	// the inputs and the target need.
	MinVersion Version
}

// Link merges modules into one that holds the kernels, the roots and all that
// they use. It changes no input, and its result depends only on its arguments.
//
// A visible definition beats common ones, of which the largest beats weak ones,
// of which the first wins. Private names that clash get a suffix. An input from
// which nothing is kept has no say in the version or the target.
//
// Every input's line information is kept. DWARF sections come from the first
// input that has them, since they hold offsets that cannot be relocated.
//
// The error joins every [*UndefinedError], [*DuplicateError], [*MismatchError]
// and [*TargetError] found.
func Link(inputs []Input, options LinkOptions) (*Module, error) {
	if len(inputs) == 0 {
		return nil, errors.New("no PTX modules to link")
	}
	m, err := merge(inputs, options)
	if err != nil || options.Inline == nil {
		return m, err
	}
	changed, err := inline(m, options.Inline)
	if err != nil {
		return nil, err
	}
	if changed {
		m.dropUnreached(options.Roots)
	}
	return m, nil
}

type linker struct {
	LinkOptions
	units   []*unit
	globals map[string]*node // the winning definition, or else the first declaration reached
	kept    []*node          // in order of discovery
	names   nameSet          // of the output
	errs    []error
}

// A unit is an input being linked.
type unit struct {
	Input
	nodes  []*node
	byName map[string]*node
	used   bool              // something of it is kept
	labels map[string]string // output names of the labels in its sections
	files  map[int]int       // output numbers of its source files
}

// A node is a symbol of one input.
type node struct {
	*Symbol
	unit    *unit
	defines bool    // it is a definition, and was not discarded
	uses    []*node // for each of Refs, what the name resolved to
	root    *node   // the first root to reach it; nil if none does
	isRoot  bool
	checked bool  // against the definition that it resolved to
	copyOf  *node // what it was folded into
	outName string
	align   int // of a common symbol: the strictest of its name
}

func (n *node) isKept() bool { return n.root != nil && n.copyOf == nil }

func merge(inputs []Input, options LinkOptions) (*Module, error) {
	l := linker{LinkOptions: options, globals: map[string]*node{}, names: nameSet{}}
	l.load(inputs)
	l.resolve()
	l.reach()
	l.fold()
	out := l.header()
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	l.assignNames()
	if err := l.emit(out); err != nil {
		return nil, err
	}
	return out, nil
}

func (l *linker) load(inputs []Input) {
	for _, in := range inputs {
		u := &unit{Input: in, byName: make(map[string]*node, len(in.Module.Symbols))}
		for _, s := range in.Module.Symbols {
			n := &node{Symbol: s, unit: u, defines: s.Defined, align: s.align}
			u.nodes, u.byName[s.Name] = append(u.nodes, n), n
		}
		for _, name := range in.Discard {
			if n := u.byName[name]; n != nil && n.Linkage != Private {
				n.defines = false
			}
		}
		l.units = append(l.units, u)
	}
}

// header marks the units in use, and reconciles their versions and targets.
func (l *linker) header() *Module {
	for _, n := range l.kept {
		n.unit.used = n.unit.used || n.isKept()
	}
	used := slices.DeleteFunc(slices.Clone(l.units), func(u *unit) bool { return !u.used })
	if len(used) == 0 {
		used = l.units[:1]
	}
	out := &Module{Producer: "ptxlink", Version: l.MinVersion, Target: l.Target}
	if out.Target == "" {
		out.Target = highestTarget(used)
	}
	want, ok := parseArch(out.Target)
	if !ok {
		l.errs = append(l.errs, fmt.Errorf("%q is not an architecture such as sm_90", out.Target))
		return out
	}
	floor, _ := MinVersion(out.Target)
	out.Version = newer(out.Version, floor)
	for _, u := range used {
		m := u.Module
		if have, _ := parseArch(m.Target); !have.fits(want) {
			l.errs = append(l.errs, &TargetError{u.Name, m.Target, out.Target})
		}
		if out.AddressSize == 0 {
			out.AddressSize = m.AddressSize
		} else if m.AddressSize != 0 && m.AddressSize != out.AddressSize {
			const bits = "%d-bit addresses"
			l.errs = append(l.errs, &TargetError{u.Name, fmt.Sprintf(bits, m.AddressSize), fmt.Sprintf(bits, out.AddressSize)})
		}
		if have, want := m.textureMode(), used[0].Module.textureMode(); have != want {
			l.errs = append(l.errs, &TargetError{u.Name, have, want})
		}
		out.Version = newer(out.Version, m.Version)
		out.targetOptions = append(out.targetOptions, m.targetOptions...)
		out.pragmas = append(out.pragmas, m.pragmas...)
	}
	slices.Sort(out.targetOptions)
	slices.Sort(out.pragmas)
	out.targetOptions, out.pragmas = slices.Compact(out.targetOptions), slices.Compact(out.pragmas)
	return out
}

func (m *Module) textureMode() string {
	if slices.Contains(m.targetOptions, "texmode_independent") {
		return "texmode_independent"
	}
	return "texmode_unified"
}

// highestTarget returns the lowest target that all the units fit, if there is one.
func highestTarget(units []*unit) string {
	var best arch
	for _, u := range units {
		a, _ := parseArch(u.Module.Target)
		best.number = max(best.number, a.number)
		if a.suffix != "" && best.suffix != "a" {
			best.suffix = a.suffix
		}
	}
	if best.suffix != "" {
		// Name a target that some input has, so that an error blames another input.
		for _, u := range units {
			if a, _ := parseArch(u.Module.Target); a.suffix == "a" {
				best = a
				break
			}
		}
	}
	return fmt.Sprintf("sm_%d%s", best.number, best.suffix)
}

// assignNames gives each kept symbol its name in the output. Those that the
// host or another module may ask for come first, and so keep theirs.
func (l *linker) assignNames() {
	for _, n := range l.kept {
		if n.Linkage != Private {
			n.outName = l.names.claim(n.Name)
		}
	}
	for _, roots := range [...]bool{true, false} {
		for _, u := range l.units {
			for _, n := range u.nodes {
				if n.isKept() && n.outName == "" && n.isRoot == roots {
					n.outName = l.names.claim(n.Name)
				}
			}
		}
	}
}

// A nameSet hands out unique names.
type nameSet map[string]int // the last suffix tried for each name taken

// claim returns name, with a suffix if it is taken. The suffix is how LLVM
// spells ".1" in PTX, which demanglers know to skip.
func (s nameSet) claim(name string) string {
	free := name
	for {
		if _, taken := s[free]; !taken {
			s[free] = 0
			return free
		}
		s[name]++
		free = fmt.Sprintf("%s_$_%d", name, s[name])
	}
}

// outputName returns what a module-level name of u is called in the output, or
// "" if it is not there.
func (l *linker) outputName(u *unit, name string) string {
	n := u.byName[name]
	if n == nil {
		return u.labels[name]
	}
	if n = l.definition(n); n.copyOf != nil {
		n = n.copyOf
	}
	return n.outName
}

func (l *linker) emit(out *Module) error {
	dwarf := l.mergeDebugInfo(out)
	for _, u := range l.units {
		for _, n := range u.nodes {
			if !n.isKept() {
				continue
			}
			s, err := l.outputSymbol(n, dwarf)
			if err != nil {
				return fmt.Errorf("%s: %w", u.Name, err)
			}
			out.Symbols = append(out.Symbols, s)
		}
	}
	out.index()
	out.dropDanglingDebugRefs()
	return nil
}

func (l *linker) outputSymbol(n *node, dwarf dwarfOwner) (*Symbol, error) {
	rename := func(name string) string {
		if out := l.outputName(n.unit, name); out != "" {
			return out
		}
		return name
	}
	var edits []edit
	switch {
	case n.defines && n.align != n.Symbol.align:
		text := fmt.Sprintf("%s .align %d .b8 %s[%d];", n.Space, n.align, n.outName, n.DataSize)
		edits = []edit{{span{0, len(n.text)}, text}}
	case n.defines:
		edits = slices.Concat(n.renameOuter(rename), n.unit.renumberFiles(n.Symbol), dwarf.avoidLabels(n))
	case n.Defined:
		edits = []edit{{span{n.head, len(n.text)}, ";"}}
	}
	s, err := n.edited(edits)
	if err != nil {
		return nil, err
	}
	s.Origin, s.aliasOf = n.unit.Name, rename(n.aliasOf)
	switch {
	case !n.defines && n.Defined:
		s.Linkage, s.Defined, s.aliasOf = Extern, false, ""
	case n.defines && !n.isRoot && l.Hide != nil && l.Hide(n.Name):
		s.Linkage = Private
	}
	return s, nil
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
