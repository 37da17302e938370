package llvmir

import "slices"

const noSignedWrap = 1 << 1 // nsw

// NoSignedWrap reports whether an Add or a ShiftLeft is known not to overflow.
func (in Inst) NoSignedWrap() bool {
	return field(in.d.body.operands(in.i), in.d.body.flagsField(in.i))&noSignedWrap != 0
}

// AllowSignedWrap makes LLVM forget that.
func (in Inst) AllowSignedWrap() {
	flags := field(in.d.body.operands(in.i), in.d.body.flagsField(in.i)) &^ noSignedWrap
	in.d.body.edit(in.i).flags = &flags
}

// Shift adds a ShiftLeft, a ShiftRight or a ShiftRightSigned.
func (b Builder) Shift(op Opcode, x, amount Value) Value {
	return b.binary(uint64(slices.Index(binaryOpcodes[:], op)), x, amount)
}

// NonZero adds a test of an integer, or of each in a vector.
func (b Builder) NonZero(x Value) Value {
	return b.add(&added{code: instCompare, typ: x.Type.WithScalar(Integer(1)), args: []Value{x, Zero(x.Type)}, fields: []uint64{uint64(NotEqual)}})
}

// Select adds a choice between two values.
func (b Builder) Select(condition, ifTrue, ifFalse Value) Value {
	return b.add(&added{code: instSelect, typ: ifTrue.Type, args: []Value{ifTrue, ifFalse, condition}})
}

// A Predicate is what a Compare tests, by its number in bitcode.
type Predicate uint8

// Those of integers. Above and Below take no sign.
const (
	Equal Predicate = iota + 32
	NotEqual
	Above
	NotBelow
	Below
	NotAbove
	Greater
	NotLess
	Less
	NotGreater
)

// OnlyTestsBelow reports whether it is the < or the >= of floats, whatever it makes of a NaN.
func (p Predicate) OnlyTestsBelow() bool {
	const orEqual, below, unordered = 3, 4, 8
	return p&^unordered == orEqual || p&^unordered == below
}

// Predicate returns that of a Compare.
func (in Inst) Predicate() Predicate {
	return Predicate(field(in.d.body.operands(in.i), int(in.d.body.usesOf(in.i)[1].op)+1))
}
