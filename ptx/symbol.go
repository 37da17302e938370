package ptx

import (
	"iter"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Kind says what a symbol names.
type Kind = ptxir.Kind

// The kinds of symbol.
const (
	Kernel   = ptxir.Kernel
	Function = ptxir.Function
	Variable = ptxir.Variable
)

// Linkage says how a symbol relates to those of other modules.
type Linkage = ptxir.Linkage

// The linkages.
const (
	Private = ptxir.Private // unseen by other modules
	Visible = ptxir.Visible // the one definition of its name
	Weak    = ptxir.Weak    // yields to a visible or common definition
	Common  = ptxir.Common  // zeroed data; the largest of its name serves all
	Extern  = ptxir.Extern  // defined elsewhere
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

	ir *ptxir.Symbol
}

func viewSymbol(s *ptxir.Symbol) *Symbol {
	return &Symbol{
		Name: s.Name, Kind: s.Kind, Linkage: s.Linkage, Defined: s.Defined, Origin: s.Origin,
		Params: viewParams(s.Params), Results: viewParams(s.Results), Space: string(s.Space), DataSize: s.DataSize,
		SharedSize: s.SharedSize, TextSize: s.TextSize(), Refs: s.Refs, SpecialRegisters: s.SpecialRegisters, ir: s,
	}
}

// Text returns the definition, or else the declaration, without its linkage.
func (s *Symbol) Text() string { return s.ir.Text() }

// Mentions yields each name that the symbol uses and does not declare, with its offset in [Symbol.Text].
func (s *Symbol) Mentions() iter.Seq2[int, string] { return s.ir.Mentions() }

// Signature describes the symbol in one line, with its types.
func (s *Symbol) Signature() string { return s.ir.String() }

// A Param is a parameter or result.
type Param struct {
	Name  string
	Type  string // such as ".u64"; an aggregate is an array of ".b8"
	Array bool
	Size  int64 // in bytes
	Align int   // in bytes
}

func viewParams(params []ptxir.Param) (views []Param) {
	for _, p := range params {
		views = append(views, Param{p.Name, string(p.Type), p.Array, p.Size, p.Align})
	}
	return views
}

// String returns the parameter's type, such as ".u64" or ".align 8 .b8[24]".
func (p Param) String() string {
	return ptxir.Param{Type: ptxir.Type(p.Type), Array: p.Array, Size: p.Size, Align: p.Align}.String()
}
