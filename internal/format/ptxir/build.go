package ptxir

import (
	"cmp"
	"slices"
	"strconv"
)

// Int returns an integer constant.
func Int(n int64) Operand { return Operand{Kind: Integer, Value: n} }

// SymbolNamed returns the address of one of the module's symbols.
func SymbolNamed(name string) Operand { return Operand{Kind: Named, Text: name} }

// SpecialNamed returns a special register.
func SpecialNamed(name string) Operand { return Operand{Kind: Special, Text: name} }

// Group returns a Vector, a List or a Pair.
func Group(kind OperandKind, elements ...Operand) Operand {
	return Operand{Kind: kind, Elements: append([]Operand{}, elements...)}
}

// At returns the address that is some bytes after the one that a register holds, or that a name has.
func At(base Operand, offset int64) Operand {
	base.Kind, base.Value = Address, base.Value+offset
	return base
}

// Operand returns l as one, or the first of its family.
func (l *Local) Operand() Operand { return Reg{Local: l}.Operand() }

// NewVariable returns a local that has a parameter's type, and has yet to be declared.
func NewVariable(name string, space Space, like Param) *Local {
	return &Local{Name: name, Space: space, Type: like.Type, Lanes: 1, Array: like.Array, Size: like.Size, Align: like.Align, bits: like.Type.Bits()}
}

// Resize changes the bytes of an array.
func (l *Local) Resize(size int64) { l.Size, l.dimensions = size, "" }

// NewInstruction returns one with no guard.
func NewInstruction(opcode string, operands ...Operand) *Statement {
	return &Statement{Op: Op(opcode), Operands: cloneOperands(operands)}
}

// Declare returns the statement that declares a label, a prototype or anything else.
func Declare(l *Local) *Statement {
	switch {
	case l.Signature != nil:
		return &Statement{Kind: Prototype, Local: l}
	case l.IsLabel():
		return &Statement{Kind: Label, Local: l}
	}
	return &Statement{Kind: Declaration, Local: l}
}

// localNames holds the names that a body has a use for, and each without its last digits.
type localNames struct {
	declared, outer map[string]bool
	serial          int
}

func addName(names map[string]bool, name string) {
	base, _ := splitNumber(name)
	names[name], names[base] = true, true
}

func (b *Body) localNames() *localNames {
	if b.names == nil {
		b.names = &localNames{declared: map[string]bool{}, outer: map[string]bool{}}
		for l := range b.Locals() {
			b.names.declared[l.Name] = true
			addName(b.names.outer, l.Name)
		}
		for _, in := range b.Statements {
			for o := range in.Leaves() {
				if name := o.Symbol(); name != "" {
					addName(b.names.outer, name)
				}
			}
		}
		for _, family := range b.registers {
			b.names.declared[family.Name] = true
		}
	}
	return b.names
}

// Hides reports whether a local might be taken for one of the module's names. If none can, no new one will.
func (b *Body) Hides(name string) bool {
	names := b.localNames()
	addName(names.outer, name)
	base, _ := splitNumber(name)
	return names.declared[name] || names.declared[base]
}

// NewName returns a name, like stem, that the body has no use for. It ends in no digit, and so suits a family.
func (b *Body) NewName(stem string) string {
	names := b.localNames()
	for {
		names.serial++
		if name := stem + "$" + strconv.Itoa(names.serial) + "_"; !names.outer[name] && !names.declared[name] {
			names.declared[name] = true
			return name
		}
	}
}

// NewLabel returns one that has yet to be placed.
func (b *Body) NewLabel(stem string) *Local { return &Local{Name: b.NewName("$L__" + stem)} }

// NewRegister returns one that can be used anywhere in the body. It is declared by the next Set or Rewrite.
func (b *Body) NewRegister(t Type) Operand {
	family := b.registers[t]
	if family == nil {
		if b.registers == nil {
			b.registers = map[Type]*Local{}
		}
		family = NewVariable(b.familyName(t), RegisterSpace, Param{Type: t, Size: t.Size(), Align: int(t.Size())})
		b.registers[t], b.undeclared = family, append(b.undeclared, Declare(family))
	}
	family.Count++
	return Reg{family, int32(family.Count - 1)}.Operand()
}

// familyName is short, as in %b32_, unless some register starts so.
func (b *Body) familyName(t Type) string {
	name := "%" + string(t[1:]) + "_"
	for l := range b.Locals() {
		if len(l.Name) >= len(name) && l.Name[:len(name)] == name {
			return b.NewName(name)
		}
	}
	return name
}

// Touch notes that a pass has changed a statement or a local in place.
func (b *Body) Touch() { b.changed = true }

// Set gives the body other statements.
func (b *Body) Set(statements []*Statement) {
	b.Statements, b.changed = slices.Insert(statements, 0, b.undeclared...), true
	b.undeclared = nil
}

// A Builder collects new statements for a body.
type Builder struct {
	*Body
	Code []*Statement
	// Guard, if set, is given to each instruction that Emit makes.
	Guard *Operand
}

// Add appends statements as they are.
func (w *Builder) Add(statements ...*Statement) { w.Code = append(w.Code, statements...) }

// Emit appends an instruction.
func (w *Builder) Emit(opcode string, operands ...Operand) {
	in := NewInstruction(opcode, operands...)
	if w.Add(in); w.Guard != nil {
		in.Guard = new(*w.Guard)
	}
}

// EmitIf appends an instruction that has a guard of its own.
func (w *Builder) EmitIf(guard Operand, opcode string, operands ...Operand) {
	w.Emit(opcode, operands...)
	w.Code[len(w.Code)-1].Guard = &guard
}

// Compute appends an instruction, and returns its result in a new register.
func (w *Builder) Compute(result Type, opcode string, sources ...Operand) Operand {
	r := w.NewRegister(result)
	w.Emit(opcode, append([]Operand{r}, sources...)...)
	return r
}

// Rewrite offers each instruction outside inline assembly to replace, whose builder has that
// instruction's guard. If it adds any statements, they take the instruction's place.
func (b *Body) Rewrite(replace func(in *Statement, w *Builder)) {
	w, done := &Builder{Body: b}, 0
	var out []*Statement
	for i, in := range b.Statements {
		if in.Kind != Instruction || in.Assembly {
			continue
		}
		w.Guard = in.Guard
		if replace(in, w); len(w.Code) == 0 {
			continue
		}
		if out == nil {
			out = make([]*Statement, 0, len(b.Statements)+len(b.Statements)/4+len(w.Code))
		}
		out, done, w.Code = append(append(out, b.Statements[done:i]...), w.Code...), i+1, w.Code[:0]
	}
	if out != nil {
		b.Set(append(out, b.Statements[done:]...))
	}
}

// AtEntry puts statements where they run first, and once.
func (b *Body) AtEntry(statements []*Statement) {
	targets := map[*Local]bool{}
	for _, in := range b.Statements {
		for i := range in.Operands {
			if l := in.Operands[i].Local; l != nil && l.IsLabel() {
				targets[l] = true
			}
		}
	}
	// They go after the label that DWARF takes for the function's start, and after its first location.
	at := slices.IndexFunc(b.Statements, func(in *Statement) bool {
		return in.Assembly || in.Kind != Declaration && in.Kind != Location && (in.Kind != Label || targets[in.Local])
	})
	if at < 0 {
		at = len(b.Statements)
	}
	b.Set(slices.Concat(b.Statements[:at], statements, b.Statements[at:]))
}

// CopyLocal returns one like another body's, under a new name. It has yet to be declared.
func (b *Body) CopyLocal(l *Local) *Local {
	own := *l
	own.stem = cmp.Or(l.stem, l.Name)
	own.Name, own.scope = b.NewName(own.stem), nil
	return &own
}
