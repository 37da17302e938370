package llvmir

import "math"

// FloatFlags are the liberties that LLVM may take with an operation on floats.
type FloatFlags uint8

// The flags, by their bits in bitcode.
const (
	Reciprocal  FloatFlags = 1 << 4 // arcp
	Contract    FloatFlags = 1 << 5
	Approximate FloatFlags = 1 << 6 // afn
)

const binaryMultiply = 2

// flagsField returns where the record of an Add, or of one of its kin, has its flags, if it has any.
func (b *body) flagsField(i int) int { return int(b.usesOf(i)[1].op) + 2 }

// ChangeFlags adds and drops flags of an Add, Subtract, Multiply or Divide of floats.
func (in Inst) ChangeFlags(add, drop FloatFlags) {
	b := in.d.body
	old := field(b.operands(in.i), b.flagsField(in.i))
	if flags := old&^uint64(drop) | uint64(add); flags != old {
		b.edit(in.i).flags = &flags
	}
}

// Add adds the sum of two integers or floats.
func (b Builder) Add(x, y Value) Value { return b.binary(binaryAdd, x, y) }

// Multiply adds the product of two integers or floats.
func (b Builder) Multiply(x, y Value) Value { return b.binary(binaryMultiply, x, y) }

// IsOne reports whether a single-precision float is the constant 1.
func (d *Definition) IsOne(v Value) bool {
	c := d.constant(uint64(v.id))
	return c != nil && v.isOriginal() && c.code == constFloat && field(c.ops, 0) == uint64(math.Float32bits(1))
}

// IsZero reports whether a value is a constant whose bits are all zero.
func (d *Definition) IsZero(v Value) bool {
	c := d.constant(uint64(v.id))
	return c != nil && v.isOriginal() && c.code == constNull
}

// Flags returns those of a call, or of an Add or one of its kin.
func (in Inst) Flags() FloatFlags {
	b := in.d.body
	switch ops := b.operands(in.i); {
	case b.insts[in.i].edited && b.edits[in.i].flags != nil:
		return FloatFlags(*b.edits[in.i].flags)
	case b.insts[in.i].code != instCall:
		return FloatFlags(field(ops, b.flagsField(in.i)))
	case field(ops, 1)&callHasFlags != 0:
		return FloatFlags(field(ops, 2))
	}
	return 0
}
