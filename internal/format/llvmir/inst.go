package llvmir

import (
	"iter"
	"slices"
	"sort"
)

// An Inst is an instruction of a function, as it was read.
type Inst struct {
	d *Definition
	i int
}

// An Opcode is a kind of instruction, as far as edits tell them apart.
type Opcode uint8

// The opcodes.
const (
	OtherOp Opcode = iota
	Call
	Add // each of these is for floats too
	Subtract
	Multiply
	Divide    // sdiv or fdiv
	Remainder // srem or frem
	ShiftLeft
	ShiftRight       // lshr
	ShiftRightSigned // ashr
	Or
	Xor
	Narrow // trunc
	WidenUnsigned
	WidenSigned
	UnsignedToFloat
	SignedToFloat
	FloatToUnsigned
	FloatToSigned
	MakePointer // inttoptr
	Reinterpret // bitcast
	SpaceCast   // addrspacecast
	Compare
	ExtractValue
	Local // alloca
	Select
	Step // getelementptr
	Phi
	Switch
	Load
	VolatileLoad
	Store
	Fence
	AtomicLoad
	AtomicStore
	AtomicUpdate // atomicrmw
	CompareExchange
	NextArgument // va_arg
	DebugRecord  // where a variable of the source is kept
	Opcodes      // how many there are
)

// Instructions yields each instruction of a function that no edit has replaced,
// with its opcode, unless that is OtherOp.
func (d *Definition) Instructions() iter.Seq2[Opcode, Inst] {
	return func(yield func(Opcode, Inst) bool) {
		for i := 0; d.body != nil && i < len(d.body.insts); i++ {
			if op := d.body.opcode(i); op != OtherOp && d.body.replacement(i) == nil && !yield(op, Inst{d, i}) {
				return
			}
		}
	}
}

var binaryOpcodes = [...]Opcode{binaryAdd: Add, binarySub: Subtract, binaryMultiply: Multiply, 4: Divide, 6: Remainder, 7: ShiftLeft, 8: ShiftRight, 9: ShiftRightSigned, 11: Or, 12: Xor}

var castOpcodes = [...]Opcode{
	Truncate: Narrow, ZeroExtend: WidenUnsigned, SignExtend: WidenSigned, FromUnsigned: UnsignedToFloat, FromSigned: SignedToFloat,
	ToUnsigned: FloatToUnsigned, ToSigned: FloatToSigned, IntToPointer: MakePointer, BitCast: Reinterpret, ChangeSpace: SpaceCast,
}

func (b *body) opcode(i int) Opcode {
	if class := b.insts[i].class; class == debugRecord || class == debugCall {
		return DebugRecord
	}
	switch ops := b.operands(i); b.insts[i].code {
	case instCall:
		return Call
	case instBinary:
		if n := field(ops, int(b.usesOf(i)[1].op)+1); n < uint64(len(binaryOpcodes)) {
			return binaryOpcodes[n]
		}
	case instCast:
		if n := field(ops, b.usesOf(i)[0].end(b.insts[i])+1); n < uint64(len(castOpcodes)) {
			return castOpcodes[n]
		}
	case instExtractValue:
		return ExtractValue
	case instAlloca:
		return Local
	case instCompare:
		return Compare
	case instSelect:
		return Select
	case instGEP:
		return Step
	case instPhi:
		return Phi
	case instSwitch:
		return Switch
	case instLoad:
		if ops[len(ops)-1] != 0 {
			return VolatileLoad
		}
		return Load
	case instStore:
		return Store
	case instFence:
		return Fence
	case instLoadAtomic:
		return AtomicLoad
	case instStoreAtomic:
		return AtomicStore
	case instRMW, instRMWOld:
		return AtomicUpdate
	case instCmpXchg:
		return CompareExchange
	case instVAArg:
		return NextArgument
	}
	return OtherOp
}

// Opcode returns the kind of instruction.
func (in Inst) Opcode() Opcode { return in.d.body.opcode(in.i) }

// Function returns the function that the instruction is in.
func (in Inst) Function() *Definition { return in.d }

// Type returns the type of the result of a call, a load or arithmetic.
func (in Inst) Type() *Type { return in.d.m.typeAt(in.d.body.insts[in.i].typ) }

// Args returns the arguments of a call, or the operands of any other instruction.
func (in Inst) Args() []Value {
	uses := in.d.body.usesOf(in.i)
	var params []*Type
	if in.d.body.insts[in.i].code == instCall {
		uses, params = uses[1:], in.Signature().Params()
	}
	values := make([]Value, len(uses))
	for i, u := range uses {
		if values[i] = (Value{id: u.id, Type: in.d.m.typeAt(u.typ)}); i < len(params) {
			values[i].Type = params[i]
		}
	}
	return values
}

// Arg returns one operand of an instruction other than a call. From the end, -1 is the last.
func (in Inst) Arg(i int) Value {
	uses := in.d.body.usesOf(in.i)
	if i < 0 {
		i += len(uses)
	}
	if i < 0 || i >= len(uses) {
		return Zero(unknownType)
	}
	return Value{id: uses[i].id, Type: in.d.m.typeAt(uses[i].typ)}
}

// Operands returns how many operands an instruction other than a call has.
func (in Inst) Operands() int { return len(in.d.body.usesOf(in.i)) }

// Source returns the instruction that computes v, and its opcode, which is OtherOp if there is none.
func (d *Definition) Source(v Value) (Opcode, Inst) {
	insts := d.body.insts
	// It is the last one at which v is the next value.
	i := sort.Search(len(insts), func(i int) bool { return insts[i].value > v.id }) - 1
	if !v.isOriginal() || i < 0 || insts[i].value != v.id || !insts[i].result {
		return OtherOp, Inst{}
	}
	return d.body.opcode(i), Inst{d, i}
}

// Number returns what tells one of the function's own operands from the others.
func (v Value) Number() uint32 { return v.id }

// Integer returns the value of a constant integer of at most 64 bits.
func (d *Definition) Integer(v Value) (int64, bool) {
	c := d.constant(uint64(v.id))
	if c == nil || !v.isOriginal() || c.code != constInteger && c.code != constNull {
		return 0, false
	}
	return unsign(field(c.ops, 0)), true
}

// Target returns what a call calls.
func (in Inst) Target() Value { return Value{id: in.d.body.usesOf(in.i)[0].id, Type: Pointer(Generic)} }

// Callee returns the global that a call calls, if it calls one.
func (in Inst) Callee() (global int, ok bool) {
	return int(in.d.body.usesOf(in.i)[0].id), in.d.body.insts[in.i].class != opaqueCall
}

// CalleeName returns the name of the global that a call calls, or "".
func (in Inst) CalleeName() string {
	if global, ok := in.Callee(); ok {
		return in.d.m.Globals[global].Name
	}
	return ""
}

// Signature returns the type of function that a call takes its target for.
func (in Inst) Signature() *Type {
	return in.d.m.typeAt(typeID(in.d.body.operands(in.i)[in.d.body.usesOf(in.i)[0].op-1]))
}

// Passed returns the Signature of a call as it passes values: see [Module.Passed].
func (in Inst) Passed() *Type { return in.d.m.passed(in.Signature(), in.d.body.operands(in.i)[0]) }

// Fatal reports whether the code says that a call does not return.
func (in Inst) Fatal() bool { return in.d.body.isFatal(in.i) }

func (b *body) isFatal(i int) bool {
	for i++; i < len(b.insts) && (b.insts[i].class == location || b.insts[i].class == debugRecord); {
		i++
	}
	return i < len(b.insts) && b.insts[i].code == instUnreachable
}

// An Asm is inline assembly.
type Asm struct{ Text, Constraints string }

// Asm returns the inline assembly that a call calls, if that is what it does.
func (in Inst) Asm() (Asm, bool) {
	c := in.d.constant(uint64(in.d.body.usesOf(in.i)[0].id))
	if c == nil || c.code != constAsm && c.code != constAsm3 && c.code != constAsm2 {
		return Asm{}, false
	}
	// The record is flags and two strings, each after its length. The newest form starts with a type.
	ops := c.ops
	if c.code == constAsm && len(ops) > 0 {
		ops = ops[1:]
	}
	n := field(ops, 1)
	if n >= uint64(len(ops)) || n+3 > uint64(len(ops)) {
		return Asm{}, false
	}
	return Asm{text(ops[2 : 2+n]), text(ops[3+n:])}, true
}

// An Ordering is that of an atomic operation or a fence, by its number in bitcode.
type Ordering uint8

// The orderings.
const (
	Relaxed Ordering = iota + 2
	Acquire
	Release
	AcquireRelease
	Sequential
)

// A Scope is the set of threads among which an atomic operation orders memory,
// by its number in the module.
type Scope uint64

// ThreadScope orders nothing between threads, and binds only the compiler.
const ThreadScope Scope = 0

// orderingFields returns where an instruction's record has its orderings, and its scope.
func (in Inst) orderingFields() (orderings []int, scope int) {
	this, uses := in.d.body.insts[in.i], in.d.body.usesOf(in.i)
	if this.code == instFence {
		return []int{0}, 1
	}
	// After the values, they follow a fixed number of fields.
	at := uses[len(uses)-1].end(this)
	switch this.code {
	case instCmpXchg:
		return []int{at + 1, at + 3}, at + 2 // the second is for failure
	case instLoadAtomic:
		return []int{at + 3}, at + 4
	}
	return []int{at + 2}, at + 3
}

// Orderings returns those of an atomic operation or a fence, and its scope.
// A CompareExchange has two.
func (in Inst) Orderings() (orderings []Ordering, scope Scope) {
	ops := in.d.body.operands(in.i)
	fields, scopeField := in.orderingFields()
	for _, i := range fields {
		orderings = append(orderings, Ordering(field(ops, i)))
	}
	return orderings, Scope(field(ops, scopeField))
}

// Relax makes an atomic operation a relaxed one.
func (in Inst) Relax() {
	in.d.body.own()
	ops := in.d.body.operands(in.i)
	fields, _ := in.orderingFields()
	for _, i := range fields {
		if field(ops, i) > uint64(Relaxed) {
			ops[i] = uint64(Relaxed)
		}
	}
}

// Expression returns the DWARF operations, with their operands, by which a
// DebugRecord gets from its value to its variable.
func (in Inst) Expression() []uint64 {
	b := in.d.body
	id := field(b.operands(in.i), 2)
	if uses := b.usesOf(in.i); b.insts[in.i].class == debugCall && len(uses) > 3 {
		id = uint64(uses[3].id)
	} else if b.insts[in.i].class == debugCall || b.insts[in.i].code == instDebugLabel {
		return nil
	}
	if n := in.d.node(id); n.code == mdExpression && len(n.ops) > 0 {
		return slices.Clip(n.ops[1:])
	}
	return nil
}
