package ptxir

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Module is one PTX file.
type Module struct {
	Producer    string  // the compiler that the opening comment names, if any
	Version     Version // of the PTX language
	Target      string  // the architecture, such as "sm_90"
	Debug       bool    // whether the target has the debug option, which turns optimisation off
	AddressSize int     // 32 or 64, or 0 if the module does not say

	// Hidden is set in the module of a unit that hides its lines, if it names any source file.
	Hidden *HiddenLines

	// Symbols holds each module-level name once, however often it is declared.
	Symbols []*Symbol

	byName        map[string]*Symbol
	targetOptions []string // other than debug
	pragmas       []string
	prototypes    []prototype
	files         []sourceFile
	sections      []section
	// abridged is what the sections hold, if they have a table of names. They must then be merged, even if alone.
	abridged *dwarf.Info
	// units are what the sections were merged from, if several inputs had DWARF.
	units []debugUnit
}

// Lookup returns the symbol with the given name, or nil.
func (m *Module) Lookup(name string) *Symbol { return m.byName[name] }

// A prototype declares a function that is defined further on.
type prototype struct {
	name   string
	before int // an index in Module.Symbols
}

// A sourceFile is a .file directive.
type sourceFile struct {
	number int
	spec   string // the quoted path and whatever follows it
}

// A section is a block of DWARF data.
type section struct {
	name string
	data string // between the braces
}

// Fork returns a module whose symbols can be changed apart from m's.
func (m *Module) Fork() *Module {
	out := *m
	out.Symbols = make([]*Symbol, len(m.Symbols))
	for i, s := range m.Symbols {
		out.Symbols[i] = s.Copy(s.Name)
	}
	out.Index()
	return &out
}

// Add puts a new symbol last. The module must be indexed before the Refs of its users are read.
func (m *Module) Add(s *Symbol) { m.Symbols, m.byName[s.Name] = append(m.Symbols, s), s }

// Index brings the table of names, and each symbol's summary and Refs, up to date.
func (m *Module) Index() {
	m.byName = make(map[string]*Symbol, len(m.Symbols))
	for _, s := range m.Symbols {
		m.byName[s.Name] = s
	}
	lastUser := make(map[*Symbol]*Symbol, len(m.Symbols))
	for _, s := range m.Symbols {
		s.Summarise()
		s.Refs = nil
		use := func(name string) {
			if used := m.byName[name]; used != nil && lastUser[used] != s {
				lastUser[used] = s
				s.Refs = append(s.Refs, name)
			}
		}
		for _, at := range s.mentions {
			use(at.name)
		}
		use(s.aliasOf)
	}
}

// SectionNeeds returns the least version of PTX that the module's sections need.
func (m *Module) SectionNeeds() (needs Needs) {
	if slices.ContainsFunc(m.sections, func(s section) bool { return strings.Contains(s.data, "-$L") }) ||
		slices.ContainsFunc(m.units, func(u debugUnit) bool { return u.info.Subtracts() }) {
		needs.PTX = target.DecodePTX(75) // for DWARF that subtracts labels
	}
	return needs
}

// AddSection puts one after the others. If it is a table of names, it is read with them.
func (m *Module) AddSection(s dwarf.Section) (err error) {
	if m.sections = append(m.sections, section{s.Name, s.Text}); s.Name == dwarf.NameTableSection {
		m.abridged, err = m.readDWARF()
	}
	return err
}

// RewriteSection changes the text of those that have a name.
func (m *Module) RewriteSection(name string, rewrite func(string) (string, error)) error {
	for i, s := range m.sections {
		if s.name == name {
			data, err := rewrite(s.data)
			if err != nil {
				return err
			}
			m.sections[i].data = data
		}
	}
	return nil
}

// RenameInSections changes the names that the sections define and cite.
func (m *Module) RenameInSections(rename func(string) string) {
	for i, s := range m.sections {
		m.sections[i] = s.renamed(rename)
	}
}

// DropUnreached removes the symbols that neither a kernel nor a root reaches.
func (m *Module) DropUnreached(roots []string) {
	m.Index()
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
	if len(reached) == len(m.Symbols) {
		return
	}
	m.Symbols = slices.DeleteFunc(m.Symbols, func(s *Symbol) bool {
		if !reached[s] {
			delete(m.byName, s.Name)
		}
		return !reached[s]
	})
	m.dropDanglingDebugRefs()
}

// Each calls f with those symbols that pick chooses, on several threads, and returns the errors in their order.
func (m *Module) Each(threads int, pick func(*Symbol) bool, f func(*Symbol) error) error {
	errs := make([]error, len(m.Symbols))
	var group errgroup.Group
	group.SetLimit(max(threads, 1))
	for i, s := range m.Symbols {
		if pick(s) {
			group.Go(func() error {
				errs[i] = f(s)
				return nil
			})
		}
	}
	_ = group.Wait()
	return errors.Join(errs...)
}

// HasChanges reports whether any body has changed since the module was last committed.
func (m *Module) HasChanges() bool { return slices.ContainsFunc(m.Symbols, (*Symbol).isStale) }

// Commit verifies and prints the bodies that have changed, and lets go of all bodies.
func (m *Module) Commit(threads int) error {
	if !slices.ContainsFunc(m.Symbols, func(s *Symbol) bool { return s.body != nil }) {
		return nil
	}
	err := m.Verify(threads)
	_ = m.Each(threads, func(s *Symbol) bool { return s.body != nil }, func(s *Symbol) error {
		s.settle(&bodyPrinter{})
		return nil
	})
	m.Index()
	return err
}
