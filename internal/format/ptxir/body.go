package ptxir

import (
	"iter"
	"slices"
	"strings"
)

// A Body is a function's parameters and code.
type Body struct {
	Results, Params []*Local
	// Statements are those within the function's own braces.
	Statements []*Statement

	changed    bool
	registers  map[Type]*Local // the families that NewRegister has declared
	undeclared []*Statement    // their declarations, until they join Statements
	names      *localNames     // nil until a new name is wanted
}

// A StatementKind says what a statement is.
type StatementKind uint8

// The kinds of statement.
const (
	Instruction StatementKind = iota
	Label
	Declaration
	Prototype // a label with its .callprototype
	Open      // of a scope
	Close
	Location  // .loc, which holds until the next
	Directive // any other, such as .pragma
	Comment   // only those of inline assembly are kept
)

// A Statement is one entry of a body.
type Statement struct {
	Kind StatementKind
	// Assembly is set for all that an inline assembly holds.
	Assembly bool
	// Op is an instruction's opcode, or the first word of a directive.
	Op *Opcode
	// Guard is the predicate under which an instruction runs, or nil.
	Guard *Operand
	// Operands are an instruction's. In other statements they are the pieces of
	// the remaining text, as in an Expression.
	Operands []Operand
	// Local is what a label, a declaration or a prototype declares.
	Local *Local
}

// A Local is a label, parameter, register or variable of a function, or a numbered family of them.
type Local struct {
	Name  string
	Space Space // Generic for a label
	Type  Type
	Lanes int // of a vector, and otherwise 1
	// Count is n in name<n>, which declares name0 and so on, and otherwise 0.
	Count int
	Array bool
	Size  int64 // in bytes; 0 if the first dimension is left open
	Align int   // in bytes
	// Extern is set for dynamic shared memory.
	Extern bool
	// Formal is set for the function's own parameters and results.
	Formal bool
	// Signature is that of a prototype.
	Signature *Signature
	// Lifetime is set for a variable in the frame that only one stretch of the code uses. It is not printed.
	Lifetime *Lifetime

	// These are as they were written, before and after the name. They are empty in one that a pass has made.
	spelling, dimensions string

	stem  string // of a copy: the name that the first had
	bits  int    // of one element
	hides *Local // while it is parsed: the one of the same name in an outer scope
	order int    // likewise: how many were declared before it
	scope *scope // while it is parsed or verified
}

// A Lifetime runs between two of the points that a pass has numbered through one body.
type Lifetime struct{ First, Last int }

// IsLabel is also true of a prototype.
func (l *Local) IsLabel() bool { return l.Space == Generic }

// IsStatic reports whether all calls of the function share the variable.
func (l *Local) IsStatic() bool {
	return !l.Formal && (l.Space == SharedSpace || l.Space == GlobalSpace || l.Space == ConstSpace)
}

// IsEmptyParam reports whether l is a parameter of no bytes. One whose length is left open holds variadic arguments.
func (l *Local) IsEmptyParam() bool {
	return l.Space == ParamSpace && l.Array && l.Size == 0 && strings.ContainsRune(l.dimensions, '0')
}

// Param describes l as a parameter.
func (l *Local) Param() Param {
	return Param{Name: l.Name, Type: l.Type, Array: l.Array, Size: l.Size, Align: l.Align, Empty: l.IsEmptyParam(), InRegister: l.Space == RegisterSpace}
}

// An OperandKind says what an operand is.
type OperandKind uint8

// The kinds of operand.
const (
	Register OperandKind = iota + 1 // Local, and Number if that is a family
	Special                         // Text, such as "%tid"
	Integer                         // Value
	Float                           // Text, such as "0f3F800000" or "1.5"
	// Named is the address of Local, or else of the symbol called Text, plus Value.
	Named
	// Address is in brackets: a register or a name as above, or neither, plus Value.
	Address
	Vector // Elements, in braces
	List   // Elements, in the parentheses of a call
	Pair   // two Elements, with "|" between
	Sink   // "_"
	// Expression is any other. Its Elements are the names in it, and Raw text between them.
	Expression
	Raw  // Text
	File // Value, the number of a source file in a Location
)

// An Operand is a value, a place or a group of those.
type Operand struct {
	Kind OperandKind
	// Negated is set for a predicate with "!".
	Negated bool
	// Lane is the letter after a vector or a special register, as in %tid.x, or 0.
	Lane     byte
	Number   int32
	Local    *Local
	Text     string
	Value    int64
	Elements []Operand

	at int // where Text starts in the text that it was last parsed from or printed to
}

// A Reg identifies one register, or one of any other family. It can be a map's key.
type Reg struct {
	Local  *Local
	Number int32
}

// Reg returns what o names, or is the address in. Its Local is nil if that is no local.
func (o Operand) Reg() Reg { return Reg{o.Local, o.Number} }

// Operand returns r as one.
func (r Reg) Operand() Operand {
	if r.Local.Space == RegisterSpace {
		return Operand{Kind: Register, Local: r.Local, Number: r.Number}
	}
	return Operand{Kind: Named, Local: r.Local, Number: r.Number}
}

// Bits returns the width of a register, or of one of its lanes. It is 0 for any other operand, and for a predicate.
func (o Operand) Bits() int {
	if o.Kind != Register {
		return 0
	}
	return o.Local.bits
}

// HasRegister reports whether o is a register, or an address in one.
func (o Operand) HasRegister() bool { return o.Local != nil && o.Local.Space == RegisterSpace }

// Symbol returns the name from outside the function that o stands for, or "".
func (o Operand) Symbol() string {
	if o.Local == nil && (o.Kind == Named || o.Kind == Address) {
		return o.Text
	}
	return ""
}

// Not returns the opposite predicate.
func (o Operand) Not() Operand {
	o.Negated = !o.Negated
	return o
}

// Values returns the elements of a vector, a list or a pair, and else o alone. Changing them changes o.
func (in *Statement) Values(operand int) []Operand {
	if o := &in.Operands[operand]; o.Kind == Vector || o.Kind == List || o.Kind == Pair {
		return o.Elements
	}
	return in.Operands[operand : operand+1]
}

// Is reports whether in is an instruction, outside inline assembly, with one of some names.
func (in *Statement) Is(names ...string) bool {
	return in.Kind == Instruction && !in.Assembly && slices.Contains(names, in.Op.Name)
}

// Effects returns all that an instruction does besides setting its results.
func (in *Statement) Effects() Effects {
	if in.Assembly {
		return Opaque
	} else if in.Kind != Instruction {
		return 0
	}
	effects := in.Op.Effects
	for i := range in.Operands {
		switch o := &in.Operands[i]; {
		case o.Kind == Special && changesWithTime(o.Text):
			effects |= Ordered
		case o.Kind == Expression:
			effects |= Opaque
		}
	}
	return effects
}

// leaves visits each operand that has no elements, until yield returns false.
func leaves(operands []Operand, yield func(*Operand) bool) bool {
	for i := range operands {
		if o := &operands[i]; o.Elements == nil && !yield(o) || o.Elements != nil && !leaves(o.Elements, yield) {
			return false
		}
	}
	return true
}

// Leaves yields the guard and each operand that has no elements, however deep it is.
func (in *Statement) Leaves() iter.Seq[*Operand] {
	return func(yield func(*Operand) bool) {
		if in.Guard == nil || yield(in.Guard) {
			leaves(in.Operands, yield)
		}
	}
}

func registers(operands []Operand, yield func(*Operand) bool) bool {
	return leaves(operands, func(o *Operand) bool { return !o.HasRegister() || yield(o) })
}

// results returns how many operands an instruction sets, which come first. An unknown one may set any.
func (in *Statement) results() int {
	switch {
	case in.Kind != Instruction || len(in.Operands) == 0:
		return 0
	case in.Op.Effects&Opaque != 0:
		return len(in.Operands)
	case in.Op.Name == "call" && in.Operands[0].Kind == List && len(in.Operands) > 1, in.Op.HasResult && in.Operands[0].Kind != Address:
		return 1
	}
	return 0
}

// Writes yields the registers that an instruction may set.
func (in *Statement) Writes() iter.Seq[*Operand] {
	return func(yield func(*Operand) bool) { registers(in.Operands[:in.results()], yield) }
}

// Reads yields the registers that an instruction may read, with its guard.
func (in *Statement) Reads() iter.Seq[*Operand] {
	return func(yield func(*Operand) bool) {
		first := in.results()
		if first > 0 && in.Op.Effects&Opaque != 0 {
			first = 0
		}
		if in.Guard == nil || yield(in.Guard) {
			registers(in.Operands[first:], yield)
		}
	}
}

// A Call is the operands of a call instruction.
type Call struct {
	Results, Args []Operand
	// Callee is a name, or a register that holds a function's address.
	Callee *Operand
	// Through is the prototype or the list of targets of a call through a pointer.
	Through *Operand
}

// Call takes a call apart, even one in inline assembly. It reports false for any other statement.
func (in *Statement) Call() (c Call, ok bool) {
	if in.Kind != Instruction || in.Op.Name != "call" {
		return c, false
	}
	rest := in.Operands
	if len(rest) > 1 && rest[0].Kind == List {
		c.Results, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) == 0 {
		return c, false
	}
	if c.Callee, rest = &rest[0], rest[1:]; len(rest) > 0 && rest[0].Kind == List {
		c.Args, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) > 0 {
		c.Through = &rest[0]
	}
	return c, true
}

// Prototype returns the signature that a call through a pointer is made with, or nil.
func (c Call) Prototype() *Signature {
	if c.Through == nil || c.Through.Local == nil {
		return nil
	}
	return c.Through.Local.Signature
}

// Clone returns a copy that shares only its locals with in.
func (in *Statement) Clone() *Statement {
	out := *in
	if out.Operands = cloneOperands(in.Operands); in.Guard != nil {
		out.Guard = new(*in.Guard)
	}
	return &out
}

func cloneOperands(operands []Operand) []Operand {
	out := slices.Clone(operands)
	for i := range out {
		if out[i].Elements != nil {
			out[i].Elements = cloneOperands(out[i].Elements)
		}
	}
	return out
}

// Clone returns a copy that shares nothing with b.
func (b *Body) Clone() *Body {
	copies := map[*Local]*Local{nil: nil}
	copyOf := func(l *Local) *Local {
		if _, ok := copies[l]; !ok {
			copies[l] = new(*l)
		}
		return copies[l]
	}
	out := &Body{changed: b.changed}
	for _, l := range b.Results {
		out.Results = append(out.Results, copyOf(l))
	}
	for _, l := range b.Params {
		out.Params = append(out.Params, copyOf(l))
	}
	for _, in := range b.Statements {
		in = in.Clone()
		in.Local = copyOf(in.Local)
		for o := range in.Leaves() {
			o.Local = copyOf(o.Local)
		}
		out.Statements = append(out.Statements, in)
	}
	return out
}

// Locals yields the results and the parameters, and then all that the statements declare.
func (b *Body) Locals() iter.Seq[*Local] {
	return func(yield func(*Local) bool) {
		for _, l := range slices.Concat(b.Results, b.Params) {
			if !yield(l) {
				return
			}
		}
		for _, in := range b.Statements {
			if in.Local != nil && !yield(in.Local) {
				return
			}
		}
	}
}
