package ptx

import (
	"fmt"
	"iter"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
)

// A Module is one PTX file.
type Module struct {
	Producer    string  // the compiler that the opening comment names, if any
	Version     Version // of the PTX language
	Target      string  // the architecture, such as "sm_90"
	Debug       bool    // whether the target has the debug option, which turns optimisation off
	AddressSize int     // 32 or 64, or 0 if the module does not say

	// Symbols holds each module-level name once, however often it is declared.
	Symbols []*Symbol

	byName        map[string]*Symbol
	targetOptions []string // other than debug
	pragmas       []string
	prototypes    []prototype
	files         []sourceFile
	sections      []section
	// abridged is what the sections hold, if they have a glossary. They must then be merged, even if alone.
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

// Kind says what a symbol names.
type Kind string

// The kinds of symbol.
const (
	Kernel   Kind = "kernel"
	Function Kind = "function"
	Variable Kind = "variable"
)

// Linkage says how a symbol relates to those of other modules.
type Linkage string

// The linkages.
const (
	Private Linkage = "private" // unseen by other modules
	Visible Linkage = "visible" // the one definition of its name
	Weak    Linkage = "weak"    // yields to a visible or common definition
	Common  Linkage = "common"  // zeroed data; the largest of its name serves all
	Extern  Linkage = "extern"  // defined elsewhere
)

// A Symbol is a kernel, function or module-level variable. Its fields describe
// the text that it was parsed from; changing them does not change that text.
//
// Dynamic shared memory is written ".extern .shared .b8 name[]", but the launch
// supplies it, not another module, so it counts as private and defined.
type Symbol struct {
	Name    string
	Kind    Kind
	Linkage Linkage
	Defined bool
	Origin  string // in the result of Link, the name of the input that it came from

	Params, Results []Param // of a kernel or function

	Space    string // of a variable: ".global", ".const", ".shared", ...
	DataSize int64  // of a variable, in bytes; 0 if unknown

	SharedSize       int64    // bytes of .shared that a function declares within itself
	TextSize         int      // bytes of PTX
	Refs             []string // the module's symbols that it uses, in order of first use
	SpecialRegisters []string // those that it reads, such as "%tid" and "%envreg1"

	text    string // the definition, or else the declaration, after its linkage
	head    int    // text[:head] and a semicolon declare the symbol
	name    span
	outer   []span   // names in text that none of its own scopes declares
	files   []span   // file numbers in .loc directives
	citable []string // the labels, parameters and variables that DWARF may cite
	labels  []string // other than those that compilers number, as $L__BB0_1
	align   int
	dynamic bool   // dynamic shared memory
	aliasOf string // the function that .alias makes this a second name for
}

// A Param is a parameter or result.
type Param struct {
	Name  string
	Type  string // such as ".u64"; an aggregate is an array of ".b8"
	Array bool
	Size  int64 // in bytes
	Align int   // in bytes

	register bool // passed in .reg, not .param
}

// String returns the parameter's type, such as ".u64" or ".align 8 .b8[24]".
func (p Param) String() string {
	if !p.Array {
		return p.Type
	}
	return fmt.Sprintf(".align %d %s[%d]", p.Align, p.Type, p.Size/max(typeSize(p.Type), 1))
}

// Text returns the definition, or else the declaration, without its linkage.
func (s *Symbol) Text() string { return s.text }

// Mentions yields each name that the symbol uses and does not declare, with its offset in [Symbol.Text].
func (s *Symbol) Mentions() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for _, at := range s.outer {
			if !yield(at.start, at.of(s.text)) {
				return
			}
		}
	}
}

// Signature describes the symbol in one line, with its types.
func (s *Symbol) Signature() string {
	switch {
	case s.Kind == Variable:
		return fmt.Sprintf("%s %s (%d bytes)", s.Space, s.Name, s.DataSize)
	case s.Kind == Kernel:
		return ".entry " + s.Name + paramList(s.Params)
	case len(s.Results) > 0:
		return ".func " + paramList(s.Results) + " " + s.Name + paramList(s.Params)
	}
	return ".func " + s.Name + paramList(s.Params)
}

func paramList(params []Param) string {
	types := make([]string, len(params))
	for i, p := range params {
		types[i] = p.String()
	}
	return "(" + strings.Join(types, ", ") + ")"
}

// index builds the name table and fills in the fields that depend on it.
func (m *Module) index() {
	m.byName = make(map[string]*Symbol, len(m.Symbols))
	for _, s := range m.Symbols {
		m.byName[s.Name] = s
	}
	lastUser := make(map[*Symbol]*Symbol, len(m.Symbols))
	for _, s := range m.Symbols {
		s.TextSize = len(s.text)
		s.Refs = nil
		use := func(name string) {
			if used := m.byName[name]; used != nil && lastUser[used] != s {
				lastUser[used] = s
				s.Refs = append(s.Refs, name)
			}
		}
		for _, ref := range s.outer {
			use(ref.of(s.text))
		}
		use(s.aliasOf)
	}
}
