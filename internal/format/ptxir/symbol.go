package ptxir

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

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

// A Symbol is a kernel, function or module-level variable.
//
// Dynamic shared memory is written ".extern .shared .b8 name[]", but the launch
// supplies it, not another module, so it counts as private and defined.
type Symbol struct {
	Name    string
	Kind    Kind
	Linkage Linkage
	Defined bool
	Origin  string // in the result of Link, the name of the input that it came from
	// InAssembly is set if LLVM has copied it from module assembly.
	InAssembly bool
	History

	// These are of a kernel or function.
	Signature
	Directives []FunctionDirective

	// These are of a variable.
	Space    Space
	DataSize int64 // in bytes; 0 if unknown
	Align    int

	Summary
	// Refs are the module's symbols that it uses, in order of first use.
	Refs []string

	text      string // the definition, or else the declaration, after its linkage; stale if body has changed
	head      int    // text[:head] and a semicolon declare the symbol
	name      span
	attribute string
	dynamic   bool   // dynamic shared memory
	aliasOf   string // the function that .alias makes this a second name for

	body      *Body // nil unless a pass has asked for it
	textStart int   // what the offsets in body's operands count from
}

// History is what passes know of a symbol that its text does not say. Links and copies keep it.
type History struct {
	// FromLLVM is set if any of its code was compiled in this link.
	FromLLVM bool
	// Fresh is set if the cache did not have that code.
	Fresh bool
	// Inlined is set if calls in it have given way to their bodies.
	Inlined bool
	// Devirtualized is set if some of its calls were through pointers, and now test the pointer and go by name.
	Devirtualized bool
	// Finished is set once the last passes over single functions have run.
	Finished bool
	// Original is the name of the function that this one was made from, or for. It is "" for most.
	Original string
	// Dispatches is set for a function that stands in for a call through a pointer.
	Dispatches bool
}

// A FunctionDirective comes between a function's parameters and its body, as .maxntid does.
type FunctionDirective struct {
	Name   string
	Values []int64

	text string
}

// NewFunction returns a private function that has no statements yet.
func NewFunction(name string, signature Signature) *Symbol {
	b := &Body{changed: true}
	for i, p := range signature.Results {
		b.Results = append(b.Results, newFormal(fmt.Sprint("out", i), p))
	}
	for i, p := range signature.Params {
		b.Params = append(b.Params, newFormal(fmt.Sprint("in", i), p))
	}
	return &Symbol{Name: name, Kind: Function, Linkage: Private, Defined: true, Signature: Signature{paramsOf(b.Results), paramsOf(b.Params)}, body: b}
}

func newFormal(name string, p Param) *Local {
	l := NewVariable(name, ParamSpace, p)
	l.Formal = true
	return l
}

// HoistStatics moves the shared, global and constant variables of s out to the module, so that
// copies of its body can share them. It returns them, each under the name that claim gives.
func (s *Symbol) HoistStatics(claim func(name string) string) (variables []*Symbol) {
	if !s.UsesShared && !s.DeclaresGlobal && !s.DeclaresConstant {
		return nil
	}
	b, names := s.Body(), map[*Local]string{}
	kept := slices.DeleteFunc(slices.Clone(b.Statements), func(in *Statement) bool {
		for o := range in.Leaves() {
			if name, ok := names[o.Local]; ok {
				o.Local, o.Text = nil, name
			}
		}
		if in.Kind != Declaration || !in.Local.IsStatic() {
			return false
		}
		l := in.Local
		dynamic := l.Extern
		l.Name, l.Extern = claim(l.Name), false
		var p bodyPrinter
		p.statement(in)
		v := parseSymbol(strings.TrimSpace(string(p.out)))
		v.Linkage, v.Origin, v.dynamic = Private, s.Origin, dynamic
		names[l], variables = l.Name, append(variables, v)
		return true
	})
	if len(variables) > 0 {
		b.Set(kept)
	}
	return variables
}

// CanHoistStatics reports false if one of them is a numbered family, which a module cannot have.
func (s *Symbol) CanHoistStatics() bool {
	return !slices.ContainsFunc(s.Body().Statements, func(in *Statement) bool {
		return in.Kind == Declaration && in.Local.IsStatic() && in.Local.Count > 0
	})
}

// NewVariableSymbol returns the variable that a declaration such as ".global .u32 count = 1;" defines.
func NewVariableSymbol(linkage Linkage, declaration string) *Symbol {
	s := parseSymbol(declaration)
	s.setLinkage(linkage)
	return s
}

// HasBody reports whether s is a kernel or a function whose code is here.
func (s *Symbol) HasBody() bool { return s.Kind != Variable && s.Defined && s.aliasOf == "" }

// Body returns the parameters and the code of a kernel or a function. The first call
// parses them, and s keeps the result until its module is committed.
func (s *Symbol) Body() *Body {
	if s.body == nil {
		s.body, s.textStart = parseSymbol(s.text).body, 0 // text that parsed once does so again
	}
	return s.body
}

func (s *Symbol) isStale() bool { return s.body != nil && s.body.changed }

// settle brings the text and the summary up to date, and lets go of the body.
func (s *Symbol) settle(p *bodyPrinter) {
	if s.body.changed {
		p.function(s)
	}
	s.Summary, s.body = summarise(s.body, s.textStart), nil
	for i, m := range s.mentions { // so that an earlier text can be freed
		s.mentions[i].name = m.span().of(s.text)
	}
}

// Summarise brings the summary up to date with the body.
func (s *Symbol) Summarise() {
	if s.isStale() {
		s.Summary = summarise(s.body, s.textStart)
	}
}

// Text returns the definition, or else the declaration, without its linkage.
func (s *Symbol) Text() string { return s.printed().text }

// TextSize is in bytes.
func (s *Symbol) TextSize() int { return len(s.Text()) }

// printed returns s, or a copy whose text is up to date, as a dump between passes needs.
func (s *Symbol) printed() *Symbol {
	if s.isStale() {
		s = s.Copy(s.Name)
		s.settle(&bodyPrinter{})
	}
	return s
}

// Copy returns a symbol like s, under a name, that can be changed apart from it.
func (s *Symbol) Copy(name string) *Symbol {
	out := *s
	if out.body = nil; s.isStale() {
		out.body, out.Name = s.body.Clone(), name
	} else if name != s.Name {
		out.respell([]edit{{s.name, name}})
	}
	return &out
}

// Uses yields each name that s uses and does not declare, as often as it does, and whether it calls it there.
func (s *Symbol) Uses() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, m := range s.mentions {
			if !yield(m.name, m.called) {
				return
			}
		}
	}
}

// Mentions yields the same names, each with its offset in the text of a symbol that has not changed.
func (s *Symbol) Mentions() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for _, m := range s.mentions {
			if !yield(m.at, m.name) {
				return
			}
		}
	}
}

// Redirect has s use other names. It parses nothing.
func (s *Symbol) Redirect(to func(name string, called bool) string) {
	if !s.isStale() {
		s.respell(s.redirections(nil, to))
		return
	}
	for _, in := range s.body.Statements {
		call, _ := in.Call()
		for o := range in.Leaves() {
			if o.Symbol() != "" {
				o.Text = to(o.Text, o == call.Callee)
			}
		}
	}
}

// Directive returns the values of the first that has a name, and whether there is one.
func (s *Symbol) Directive(name string) ([]int64, bool) {
	i := slices.IndexFunc(s.Directives, func(d FunctionDirective) bool { return d.Name == name })
	if i < 0 {
		return nil, false
	}
	return s.Directives[i].Values, true
}

// DropDirective removes those that have a name.
func (s *Symbol) DropDirective(name string) {
	if _, ok := s.Directive(name); ok {
		s.Body().Touch()
		s.Directives = slices.DeleteFunc(slices.Clone(s.Directives), func(d FunctionDirective) bool { return d.Name == name })
	}
}

// String describes the symbol in one line, with its types.
func (s *Symbol) String() string {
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
