package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// constant returns the bits of an integer that never changes, as an index does that a caller has passed.
func (f flow) constant(o ptxir.Operand) (int64, bool) {
	if !isScalar(o) {
		return o.Value, o.Kind == ptxir.Integer
	}
	r := f.of(o.Reg())
	if !r.asked {
		r.asked = true // one that follows from itself is then no constant
		var value int64
		for i, in := range r.writers {
			v, ok := fold(in, f.constant)
			if !ok || i > 0 && v != value {
				return 0, false
			}
			value = v
		}
		r.constant, r.isConstant = value, len(r.writers) > 0 && !o.Local.Formal
	}
	return r.constant, r.isConstant
}

// extended returns the low bits of a value as a type has them. A predicate is 0 or 1.
func extended(value int64, t ptxir.Type) int64 {
	if t == ptxir.Pred {
		return truth(value != 0)
	}
	unused := 64 - t.Bits()
	if t.IsSigned() {
		return value << unused >> unused
	}
	return int64(uint64(value) << unused >> unused)
}

func truth(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

// fold returns an instruction's result, if valueOf knows its sources. It knows those that turn an index into an offset, and that test a flag.
func fold(in *ptxir.Statement, valueOf func(ptxir.Operand) (int64, bool)) (int64, bool) {
	op := in.Op
	isOdd := func(t ptxir.Type) bool { return t != ptxir.Pred && (!t.IsInteger() || t.Bits() > 64 || t.Bits() < 8) }
	if !in.Is("mov", "cvt", "add", "mul", "shl", "and", "or", "xor", "not", "setp") || len(in.Operands) < 2 || len(in.Operands) > 3 ||
		!isScalar(in.Operands[0]) || len(op.Types) == 0 || slices.ContainsFunc(op.Types, isOdd) {
		return 0, false
	}
	var sources [2]int64
	for i, o := range in.Operands[1:] {
		value, ok := valueOf(o)
		if !ok || o.Negated {
			return 0, false
		}
		sources[i] = value
	}
	a, b, name := extended(sources[0], op.Type()), extended(sources[1], op.Type()), op.Name
	for _, modifier := range op.Modifiers[:len(op.Modifiers)-len(op.Types)] {
		name += modifier
	}
	switch name {
	case "mov", "cvt":
	case "add":
		a += b
	case "mul.lo":
		a *= b
	case "mul.wide":
		return a * b, true
	case "shl":
		a <<= uint32(sources[1])
	case "and":
		a &= b
	case "or":
		a |= b
	case "xor":
		a ^= b
	case "not":
		if a = ^a; op.Type() == ptxir.Pred {
			a &= 1
		}
	default:
		return compare(name, a, b, op.Type())
	}
	return extended(a, op.Types[0]), true
}

func compare(name string, a, b int64, t ptxir.Type) (int64, bool) {
	less := a < b
	if !t.IsSigned() {
		less = uint64(a) < uint64(b)
	}
	switch name {
	case "setp.eq":
		return truth(a == b), true
	case "setp.ne":
		return truth(a != b), true
	case "setp.lt":
		return truth(less), true
	case "setp.le":
		return truth(less || a == b), true
	case "setp.gt":
		return truth(!less && a != b), true
	case "setp.ge":
		return truth(!less), true
	}
	return 0, false
}
