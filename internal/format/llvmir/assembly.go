package llvmir

import "iter"

// An Effect is what added assembly may do besides setting its results.
type Effect struct {
	// Pure assembly may be dropped if its results are unused, and merged with another of the same inputs.
	Pure bool
	// NoMemory promises that it accesses no memory that the program can name. If it is pure, it can only read.
	NoMemory bool
}

// AssembleWith adds inline assembly as rustc would have for asm!. The comment is a line that goes before it.
func (b Builder) AssembleWith(asm Asm, comment string, effect Effect, result *Type, args ...Value) Value {
	const noUnwind, inaccessibleMemoryOnly, willReturn = 18, 49, 61
	set := Set(noUnwind)
	switch {
	case effect.Pure && effect.NoMemory:
		set |= Set(willReturn, attrReadNone)
	case effect.Pure:
		set |= Set(willReturn, attrReadOnly)
	case effect.NoMemory:
		set |= Set(inaccessibleMemoryOnly)
	}
	// Without the clobber, LLVM takes PTX that has no side effects to read no memory either.
	if !effect.NoMemory {
		if asm.Constraints != "" {
			asm.Constraints += ","
		}
		asm.Constraints += "~{memory}"
	}
	v := b.Assemble(asm, result, args...)
	v.result.attrs.add, v.result.comment, v.result.pure = set, comment, effect.Pure
	return v
}

// NewAssembly yields each instruction that an edit has replaced with assembly, and that assembly.
func (d *Definition) NewAssembly() iter.Seq2[Inst, Asm] {
	return func(yield func(Inst, Asm) bool) {
		for i := 0; d.body != nil && len(d.body.edits) > 0 && i < len(d.body.insts); i++ {
			e := d.body.replacement(i)
			for j := 0; e != nil && j < len(e.instead); j++ {
				if in := e.instead[j]; in.code == instCall && in.args[0].asm != nil && !yield(Inst{d, i}, *in.args[0].asm) {
					return
				}
			}
		}
	}
}

// LaterCalls yields the calls that follow an instruction, in the order that the function lists them.
func (in Inst) LaterCalls() iter.Seq[Inst] {
	return func(yield func(Inst) bool) {
		for b, i := in.d.body, in.i+1; i < len(b.insts); i++ {
			if b.opcode(i) == Call && b.replacement(i) == nil && !yield(Inst{in.d, i}) {
				return
			}
		}
	}
}

// Struct returns the type of a struct.
func Struct(members ...*Type) *Type { return &Type{Kind: StructType, Elems: members, code: typeStruct} }

// Members returns how many an array or a struct has, and 0 for any other type.
func (t *Type) Members() int {
	switch t.Kind {
	case ArrayType:
		return int(min(t.Count, 1<<30))
	case StructType:
		return len(t.Elems)
	}
	return 0
}

// Member returns the type of one of them.
func (t *Type) Member(i int) *Type { return t.Elems[min(i, len(t.Elems)-1)] }

// Extract adds an instruction whose result is a member of an array or a struct.
func (b Builder) Extract(whole Value, i int) Value {
	return b.add(&added{code: instExtractValue, typ: whole.Type.Member(i), args: []Value{whole}, fields: []uint64{uint64(i)}})
}

// Gather adds instructions whose last result is an array or a struct of some members.
func (b Builder) Gather(t *Type, members []Value) Value {
	whole := Value{Type: t, constant: &record{code: constPoison}}
	for i, member := range members {
		whole = b.add(&added{code: instInsertValue, typ: t, args: []Value{whole, member}, fields: []uint64{uint64(i)}})
	}
	return whole
}

// Or adds the bitwise or of two integers.
func (b Builder) Or(x, y Value) Value {
	const operator = 11
	return b.binary(operator, x, y)
}
