package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/ptx"
)

// A program is the link for one architecture.
type program struct {
	*linker
	arch cuda.Arch

	// Resolution fills in these.
	modules       []*module
	table         symbolTable
	live          []*definition // all that the roots reach, in the order reached
	linked        []*module     // those with a live definition, in the same order
	isLinked      map[*module]bool
	defined       map[place]*definition
	targets       map[place]*definition  // what each symbol in use stands for
	externs       []*definition          // the undefined ones
	byName        map[string]*definition // externs
	replacements  map[string]*definition // of intrinsics and of repairs' needs; nil for one that LLVM compiles
	reader        *repair.Rewriter
	mustBeWhole   bool // it cannot be split
	inAssembly    map[string]bool
	optional      []reference // weak references that nothing linked yet defines
	arrived       []*module   // members that have been linked, whose kept symbols are yet to be reached
	scanned       int         // how many of live have had their uses followed
	addedBuiltins []*module
	panics        *panics          // nil if panics must be left as they are
	stems         map[string]place // see nearMiss
	assembly      string           // see gatherAssembly
	debug         bool
	// opaque is set if some module's symbols are unknown, so that only nvlink can tell what is used.
	opaque        bool
	runtimeModule *module            // cudadevrt, if it may be needed
	inputOf       map[string]*module // by the file that nvlink is given

	compiled []compiled // LLVM's output, in parts
	// text is the linked PTX or IR. It is nil in a dry run, and if all the code is machine code.
	text []byte
	ptx  *ptx.Module // text, if it is PTX

	cubin []byte
	usage kernelUsage
}

// resolve picks the one definition of each name, and finds all that the roots reach.
// Only those are ever read, compiled or checked for undefined symbols.
func (p *program) resolve(ctx context.Context) (err error) {
	if p.modules, err = p.selectModules(); err != nil {
		return err
	}
	p.table = newSymbolTable(p.modules)
	p.isLinked, p.byName = map[*module]bool{}, map[string]*definition{}
	p.defined, p.targets = map[place]*definition{}, map[place]*definition{}
	p.replacements, p.reader = map[string]*definition{}, repair.NewRewriter(repair.Reading, p.repairTarget(0), "")
	p.panics = findPanics(p.table, p.reader)

	rootsErr := p.reachRoots()
	p.gatherAssembly()
	p.debug = p.Debug && slices.ContainsFunc(p.live, func(d *definition) bool {
		return d.module.bitcode != nil && d.module.bitcode.HasDebugInfo(d.source)
	})
	if err := p.follow(ctx); err != nil {
		return err
	}
	p.suitLibraries()
	if err := p.addWrappers(ctx); err != nil {
		return err
	}
	p.findCycles()
	p.nameOutputs()
	p.say(fmt.Sprintf("%s: %d definitions reached, in %d of %d modules", p.arch, len(p.live), len(p.linked), len(p.modules)))
	p.explain()
	if err := errors.Join(rootsErr, p.checkDuplicates(), p.checkDeclarations(), p.checkVariables()); err != nil || !p.canDeferUndefined() {
		return errors.Join(err, p.reportUndefined(p.missing()))
	}
	return nil
}

// reachRoots starts from the kernels and what else must be kept. It takes them
// in order of name, so that the order of the inputs does not show in the output.
func (p *program) reachRoots() error {
	var roots []place
	var errs []error
	for _, name := range slices.Concat(p.Exports, p.Require) {
		if at, ok, err := p.lookUp(name); ok {
			roots = append(roots, at)
		} else {
			errs = append(errs, cmp.Or(err, p.missingExport(name)))
		}
	}
	kernels := p.definitionsWhere(func(_ *module, s *symbol) bool { return s.kind == kernel })
	roots = slices.Concat(roots, kernels, p.definitionsWhere(func(m *module, s *symbol) bool { return m.whole && s.binding >= weak }))
	if p.Relocatable || len(kernels) == 0 && len(p.Exports) == 0 || p.opaque {
		roots = append(roots, p.libraryRoots()...)
	}
	var kept []place
	for _, m := range p.modules {
		if !m.lazy {
			kept = append(kept, p.keptBy(m)...)
		}
	}
	byName := func(a, b place) int { return cmp.Compare(a.symbol().name, b.symbol().name) }
	slices.SortStableFunc(roots, byName)
	slices.SortStableFunc(kept, byName)
	roots = append(roots, kept...)
	// Public aliases go first, to take over the private definitions that they name.
	for _, at := range roots {
		if at.isAlias() && at.symbol().binding != local {
			p.reachByName(at, nil).root = true
		}
	}
	for _, at := range roots {
		if !at.isAlias() {
			p.reach(at, nil).root = true
		}
	}
	return errors.Join(errs...)
}

// libraryRoots returns the external definitions of the inputs that were named.
// Rust's own library is named in every link, and is kept only if it is all there is.
func (p *program) libraryRoots() []place {
	own := slices.ContainsFunc(p.modules, func(m *module) bool { return !m.searched && !m.isStandardLibrary() })
	return p.definitionsWhere(func(m *module, s *symbol) bool {
		return s.binding >= weak && !m.searched && (!own || !m.isStandardLibrary())
	})
}

// definitionsWhere returns the winning definitions of the symbols that match.
func (p *program) definitionsWhere(match func(*module, *symbol) bool) (places []place) {
	for _, m := range p.modules {
		for i := range m.symbols {
			if s := &m.symbols[i]; s.binding >= local && match(m, s) {
				places = append(places, p.table.winner(place{m, i}))
			}
		}
	}
	return places
}

func (p *program) keptBy(m *module) (places []place) {
	for i, s := range m.symbols {
		if s.keep {
			places = append(places, p.table.winner(place{m, i}))
		}
	}
	return places
}

// reach makes a definition live, for bitcode to use.
func (p *program) reach(at place, from *definition) *definition {
	if d, ok := p.defined[at]; ok {
		return d
	} else if at.isAlias() {
		return p.reachAlias(at, from, false)
	}
	return p.define(at, from)
}

// reachByName makes a definition live, for something that knows only its name.
func (p *program) reachByName(at place, from *definition) *definition {
	if at.isAlias() {
		return p.reachAlias(at, from, true)
	}
	return p.reach(at, from)
}

func (p *program) define(at place, from *definition) *definition {
	d := &definition{place: at, source: at.index, name: at.symbol().name, kind: at.symbol().kind, parent: from}
	p.defined[at] = d
	p.live = append(p.live, d)
	if m := at.module; !p.isLinked[m] {
		p.isLinked[m] = true
		p.linked = append(p.linked, m)
		if m.lazy {
			p.arrived = append(p.arrived, m)
		}
	}
	return d
}

// follow reaches everything that the live definitions use, breadth first, so
// that each one's parents are a shortest chain to a root.
func (p *program) follow(ctx context.Context) error {
	for more := true; more; more = p.scanned < len(p.live) {
		for ; p.scanned < len(p.live); p.scanned++ {
			for ; len(p.arrived) > 0; p.arrived = p.arrived[1:] {
				for _, at := range p.keptBy(p.arrived[0]) {
					p.reachByName(at, nil).root = true
				}
			}
			if err := cmp.Or(ctx.Err(), p.scan(p.live[p.scanned])); err != nil {
				return err
			}
		}
		// A weak reference links no member, but sees one that is linked anyway.
		optional := p.optional
		p.optional = nil
		for _, ref := range optional {
			if err := p.use(ref); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *program) scan(d *definition) error {
	if d.module.bitcode == nil {
		for _, index := range d.symbol().uses {
			if err := p.use(reference{from: d, index: index, called: d.module.isIR(), taken: !d.module.isIR()}); err != nil {
				return err
			}
		}
		return nil
	}
	var facts repair.Facts
	// A debugger should find the frames and the message of a panic.
	if p.panics != nil && !p.hasDWARF() {
		facts.Panics = p.panics.within(d.module)
	}
	var err error
	if d.code, err = d.module.bitcode.Read(d.source, p.debug, func(code *ir.Definition) { p.reader.Apply(code, facts) }); err != nil {
		return unreadable(d, err)
	}
	for _, ref := range d.code.Globals {
		if err := p.use(reference{d, ref.Global, ref.Called, ref.Taken}); err != nil {
			return err
		}
	}
	for _, need := range d.code.Needs {
		target, err := p.replacement(need.Name, d)
		if err != nil {
			return err
		} else if target != nil {
			d.link(target, reference{called: need.Name != repair.Panic})
		}
	}
	for _, assembly := range d.code.Assembly {
		p.keepNamedIn(assembly, d)
	}
	return nil
}

func unreadable(d *definition, cause error) *Error {
	return &Error{
		Message: fmt.Sprintf("%s: cannot read %s: %v", d.module.origin, d, cause),
		Help:    "build it again; if its compiler is newer than this ptxlink, upgrade ptxlink",
	}
}

func (p *program) use(ref reference) error {
	at := place{ref.from.module, ref.index}
	target, ok := p.targets[at]
	if !ok {
		if s := at.symbol(); s.binding == weakUndefined && !p.willLink(s.name) {
			p.optional = append(p.optional, ref)
			return nil
		}
		var err error
		if target, err = p.bind(at, ref.from); err != nil {
			return err
		}
		p.targets[at] = target
	}
	if target == nil {
		return nil
	}
	if user := ref.from; target.kind == kernel && target.module != nil && target.module.bitcode != nil && user.code != nil {
		for range user.callsOf(ref.index) {
			user.bind(ref.index, repair.Bound{Kernel: true})
			user.link(p.bodyOf(target, user), reference{called: true})
			ref.called = false
			break
		}
	}
	ref.from.link(target, ref)
	return nil
}

// willLink reports whether name is defined by a module that is linked in any case.
func (p *program) willLink(name string) bool {
	at, ok := p.table.winners[name]
	return ok && (!at.module.lazy || p.isLinked[at.module])
}

// bind returns what a symbol stands for. It is nil for an intrinsic that LLVM compiles.
func (p *program) bind(at place, from *definition) (*definition, error) {
	s := at.symbol()
	switch code := at.module.bitcode; {
	case s.binding == local:
		return p.reach(at, from), nil
	case code != nil && code.Globals[at.index].Intrinsic():
		return p.replacement(s.name, from)
	case at.module.helper != nil:
		return p.maths(s.name, from)
	}
	// Only a function can come from a maths library, whatever a variable is called.
	if winner, ok := p.table.winners[s.name]; s.kind != variable && (!ok || winner.module.isBuiltins()) {
		if d, err := p.fromLibraries(s.name, from); d != nil || err != nil {
			return d, err
		}
	}
	winner, ok, err := p.lookUp(s.name)
	switch {
	case err != nil:
		return nil, err
	case !ok || winner.module.isBuiltins() && (s.kind == variable) != (winner.symbol().kind == variable):
		return p.undefined(at, from), nil
	case from.module.isIR():
		return p.reach(winner, from), nil
	}
	return p.reachByName(winner, from), nil
}

// undefined returns the extern for a declaration that nothing defines.
func (p *program) undefined(at place, from *definition) *definition {
	s := at.symbol()
	name := s.name
	if name == "" && at.isDynamicShared() {
		name = "__dynamic_shared" // rustc leaves it unnamed, and all of them are at one address
	}
	d := p.extern(name, from)
	if d.declared.module == nil {
		d.declared, d.kind = at, s.kind
	}
	if code := at.module.bitcode; code != nil {
		d.supplied, d.align = d.supplied || at.isDynamicShared(), max(d.align, code.Globals[at.index].Align())
	}
	return d
}

func (p *program) extern(name string, from *definition) *definition {
	d, ok := p.byName[name]
	if !ok {
		d = &definition{name: name, parent: from, number: len(p.externs), supplied: isSupplied(name) || p.inAssembly[name]}
		p.byName[name] = d
		p.externs = append(p.externs, d)
	}
	return d
}

// addWrappers gives the externs that are cooperative-groups wrappers their definitions.
func (p *program) addWrappers(ctx context.Context) error {
	var names []string
	for _, d := range p.missing() {
		names = append(names, d.name)
	}
	if len(names) == 0 {
		return nil
	}
	m, err := p.supplyWrappers(ctx, names)
	if m == nil {
		return err
	}
	p.table.add(m)
	p.modules, p.linked, p.isLinked[m] = append(slices.Clip(p.modules), m), append(p.linked, m), true
	p.externs = slices.DeleteFunc(p.externs, func(d *definition) bool {
		at, ok := p.table.winners[d.name]
		if ok {
			d.place, d.source, p.defined[at] = at, at.index, d
			p.live = append(p.live, d)
		}
		return ok
	})
	return p.follow(ctx)
}
