package workaround

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// RegisterTypes is needed since LLVM keeps floats and integers in the same untyped registers, and leaves
// loads and stores to change widths. nvcc does neither with a float, and ptxas then guesses at a
// register's type: it converts a float as it stores its low bits, and loses the sign of a byte that it widens.
var RegisterTypes = &pass.Pass{
	Name: "register-types", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "keeps floats in registers of their own type, and spells out changes of type and width",
	Example: pass.Example{Before: "st.b8 %half", After: "mov.b16; cvt.u8.u16; st.b8"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: typeRegisters}},
}

// A typer rewrites one function.
type typer struct {
	*ptxir.Builder
	// homes holds the typed register that replaces each untyped one that is a float's.
	homes map[ptxir.Reg]ptxir.Operand
	// after holds what must follow the present instruction.
	after []*ptxir.Statement
}

func typeRegisters(f pass.Function) {
	var t typer
	if f.Module.Target.Debug != llvmir.FullDebug { // DWARF knows a register by its name
		t.homes = findFloats(f.Body())
	}
	f.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if len(t.homes) == 0 && !isFloatOperation(in) && in.Op.Name != "st" && in.Op.Name != "ld" {
			return
		}
		t.Builder, t.after = w, t.after[:0]
		for i := range in.Operands {
			t.operand(in, i)
		}
		if len(w.Code)+len(t.after) > 0 {
			w.Add(in)
		}
		for _, next := range t.after {
			w.Emit(next.Op.Text, next.Operands...)
		}
	})
}

// floatType returns the type in which an instruction takes or gives an operand, if a register can have it and it is a float.
func floatType(in *ptxir.Statement, operand int) ptxir.Type {
	if t := in.Op.OperandType(operand); t == ptxir.F32 || t == ptxir.F64 || t == ".f16" {
		return t
	}
	return ""
}

// onlyCopies reports whether an instruction moves all of a register's bits, and takes them for no type.
func onlyCopies(in *ptxir.Statement, o *ptxir.Operand) bool {
	t, name := in.Op.Type(), in.Op.Name
	return (name == "ld" || name == "st" || name == "mov") && t.IsUntyped() && t.Bits() == o.Bits()
}

func isFloatOperation(in *ptxir.Statement) bool {
	return in.Op != nil && slices.ContainsFunc(in.Op.Types, ptxir.Type.IsFloat)
}

func isUntypedScalar(o *ptxir.Operand) bool {
	return o.Kind == ptxir.Register && o.Local.Type.IsUntyped() && o.Local.Lanes == 1
}

// findFloats makes a typed register for each that is used as a float, and that is never set as an integer.
func findFloats(b *ptxir.Body) map[ptxir.Reg]ptxir.Operand {
	if !slices.ContainsFunc(b.Statements, isFloatOperation) {
		return nil
	}
	homes, untyped := map[ptxir.Reg]ptxir.Operand{}, map[ptxir.Reg]bool{}
	for _, in := range b.Statements {
		if in.Effects()&ptxir.Opaque != 0 {
			for o := range in.Leaves() {
				untyped[o.Reg()] = true
			}
			continue
		}
		for o := range in.Writes() {
			if floatType(in, 0).Bits() != o.Bits() && !onlyCopies(in, o) || o.Local.Formal {
				untyped[o.Reg()] = true
			}
		}
	}
	for _, in := range b.Statements {
		for i := 0; in.Kind == ptxir.Instruction && i < len(in.Operands); i++ {
			t := floatType(in, i)
			for j := 0; t != "" && j < len(in.Values(i)); j++ {
				if o := &in.Values(i)[j]; isUntypedScalar(o) && o.Bits() == t.Bits() && !o.Local.Formal && !untyped[o.Reg()] && homes[o.Reg()].Local == nil {
					homes[o.Reg()] = b.NewRegister(t)
				}
			}
		}
	}
	if len(homes) > 0 {
		b.Set(b.Statements)
	}
	return homes
}

func (t *typer) operand(in *ptxir.Statement, i int) {
	typ, values := in.Op.OperandType(i), in.Values(i)
	isResult := i == 0 && in.Op.HasResult
	// A vector's registers must be of one width, and ptxas takes their type from the first.
	narrows := in.Op.Name == "st" && typ.IsInteger() && slices.ContainsFunc(values, func(o ptxir.Operand) bool {
		return o.Bits() > max(typ.Bits(), 16) || o.Bits() > typ.Bits() && (t.homes == nil && in.Op.Space == ptxir.ParamSpace || t.homes[o.Reg()].Local != nil)
	})
	for j := range values {
		o := &values[j]
		if o.Kind == ptxir.Address && o.HasRegister() && t.homes[o.Reg()].Local != nil {
			*o = ptxir.At(t.Compute(o.Local.Type, "mov"+string(o.Local.Type), t.homes[o.Reg()]), o.Value)
		}
		if !isUntypedScalar(o) {
			continue
		}
		bits, want := o.Local.Type, floatType(in, i)
		if want.Bits() != o.Bits() {
			want = bits
		}
		if len(t.homes) > 0 && t.homes[o.Reg()].Local != nil {
			*o = t.homes[o.Reg()]
		}
		switch {
		case o.Local.Type == want, onlyCopies(in, o) && len(values) == 1:
		case isResult:
			t.setThrough(o, want, "mov"+string(bits))
		default:
			*o = t.Compute(want, "mov"+string(bits), *o)
		}
		switch {
		case narrows:
			*o = t.Compute(ptxir.Untyped(max(typ.Bits(), 16)), fmt.Sprintf("cvt.u%d.u%d", typ.Bits(), o.Bits()), *o)
		case in.Op.Name == "ld" && typ.IsSigned() && o.Bits() > typ.Bits() && len(values) == 1:
			t.setThrough(o, ptxir.Untyped(max(typ.Bits(), 16)), fmt.Sprintf("cvt.s%d.s%d", o.Bits(), typ.Bits()))
			in.Op = in.Op.WithType(".u" + typ[2:])
		}
	}
}

// setThrough has an instruction set a new register, from which another then sets the result.
func (t *typer) setThrough(result *ptxir.Operand, typ ptxir.Type, opcode string) {
	own := t.NewRegister(typ)
	t.after, *result = slices.Insert(t.after, 0, ptxir.NewInstruction(opcode, *result, own)), own
}
