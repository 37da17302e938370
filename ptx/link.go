package ptx

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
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

	// AllowUndefined picks the symbols that may stay extern, such as those that
	// the driver supplies.
	AllowUndefined func(name string) bool

	// Hide picks definitions to make private. Kernels and roots never are.
	Hide func(name string) bool

	// Inline picks functions whose direct calls give way to their bodies. It is
	// asked again of each once its own calls have. A call
	// stays if it is recursive, passes arguments in .reg space, or the function
	// uses alloca or has over 8,192 instructions.
	Inline func(*Symbol) bool

	// Threads is how many kernels may be inlined into at once. The default is one.
	Threads int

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
	modules := make([]ptxir.Input, len(inputs))
	for i, in := range inputs {
		modules[i] = ptxir.Input{Name: in.Name, Module: in.Module.current(), Discard: in.Discard}
	}
	own := ptxir.LinkOptions{Roots: options.Roots, AllowUndefined: options.AllowUndefined, Hide: options.Hide, Target: options.Target, MinVersion: options.MinVersion}
	if options.Order != nil {
		own.Order = func(a, b *ptxir.Symbol) int { return options.Order(viewSymbol(a), viewSymbol(b)) }
	}
	m, err := ptxir.Link(modules, own)
	if err == nil && options.Inline != nil {
		err = inlineCalls(m, options)
	}
	if err != nil {
		return nil, err
	}
	return viewModule(m), nil
}

func inlineCalls(m *ptxir.Module, options LinkOptions) error {
	inline.Calls(m, func(s *ptxir.Symbol) bool { return options.Inline(viewSymbol(s)) }, options.Threads)
	m.DropUnreached(options.Roots)
	for _, s := range m.Symbols {
		if s.Inlined && !m.Debug { // a debugger looks for variables in the frame
			inline.PromoteFrames(s)
			inline.PlaceInSpaces(s)
			inline.PlaceInGlobal(s)
			inline.ShareFrames(s)
		}
	}
	return m.Commit(options.Threads)
}
