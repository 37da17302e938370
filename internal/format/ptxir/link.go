package ptxir

import (
	"errors"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// An Input is a module to link.
type Input struct {
	Name   string // for errors and for [Symbol.Origin]
	Module *Module

	// Discard names definitions of this input that are to count as declarations,
	// because the caller has picked another definition.
	Discard []string
}

// LinkOptions adjusts [Link]. The zero value keeps the kernels and what they use.
type LinkOptions struct {
	// Roots names symbols to keep besides the kernels.
	Roots []string

	// Unlaunched names kernels to keep only if something uses them.
	Unlaunched map[string]bool

	// AllowUndefined picks the symbols that may stay extern, such as those that
	// the driver supplies.
	AllowUndefined func(name string) bool

	// Hide picks definitions to make private. Kernels and roots never are.
	Hide func(name string) bool

	// Order compares two symbols of the output, to sort them. Those that it finds
	// equal stay in the order of the inputs, as all do by default.
	Order func(a, b *Symbol) int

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
// Every input's line information and DWARF are kept. If some DWARF is not of
// versions 2 to 4 as compilers write them, only the first input's DWARF is.
//
// The error joins every [*UndefinedError], [*DuplicateError], [*MismatchError]
// and [*TargetError] found.
func Link(inputs []Input, options LinkOptions) (*Module, error) {
	if len(inputs) == 0 {
		return nil, errors.New("no PTX modules to link")
	}
	l := linker{LinkOptions: options, globals: map[string]*node{}, names: newNamer()}
	l.load(inputs)
	l.resolve()
	l.reach()
	out := l.header()
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	l.assignNames()
	l.emit(out)
	return out, nil
}

type linker struct {
	LinkOptions
	sources []*source
	globals map[string]*node // the winning definition, or else the first declaration reached
	kept    []*node          // in order of discovery
	names   *text.Namer      // of the output
	errs    []error
}

// A source is an input being linked.
type source struct {
	Input
	nodes  []*node
	byName map[string]*node
	used   bool              // something of it is kept
	labels map[string]string // output names of the labels in its sections
	locals map[string]string // new names of its functions' labels and variables
	files  map[int]int       // output numbers of its source files
}

// A node is a symbol of one input.
type node struct {
	*Symbol
	source  *source
	defines bool  // it is a definition, and was not discarded
	root    *node // the first root to reach it; nil if none does
	isRoot  bool
	checked bool // against the definition that it resolved to
	outName string
	align   int // of a common symbol: the strictest of its name
}

func (l *linker) load(inputs []Input) {
	for _, in := range inputs {
		u := &source{Input: in, byName: make(map[string]*node, len(in.Module.Symbols))}
		for _, s := range in.Module.Symbols {
			n := &node{Symbol: s, source: u, defines: s.Defined, align: s.Align}
			u.nodes, u.byName[s.Name] = append(u.nodes, n), n
		}
		for _, name := range in.Discard {
			if n := u.byName[name]; n != nil && n.Linkage != Private {
				n.defines = false
			}
		}
		l.sources = append(l.sources, u)
	}
}
