package llvmir

import (
	"maps"
	"slices"
	"strings"
)

// A Value is an operand of an instruction that an edit adds.
type Value struct {
	Type *Type

	// Unless one of the others is set, it is the function's value of this number.
	id       uint32
	result   *added
	param    int // from 1, among those that SetParams gives
	constant *record
	asm      *Asm
	need     *Need
}

// A Need is a function or a variable that an edit uses and its module may lack.
// [Extract.Supply] names it.
type Need struct {
	// Name is the editor's word for it.
	Name string
	// Global is the one of the module that it is a variant of, or -1.
	Global int
}

// An added is an instruction that an edit adds.
type added struct {
	code      uint8
	typ       *Type    // of its result, or nil
	signature *Type    // of a call
	element   *Type    // that a step counts in
	args      []Value  // a call's start with its target
	fields    []uint64 // after the arguments
	attrs     attrKey  // of a call
	comment   string   // before its assembly
	pure      bool     // that has no side effect
}

// An edit is all that is done at one instruction.
type edit struct {
	before, instead, after []*added
	replaced, diverted     bool
	args                   map[int]*added // results that replace operands
	stripped               bool           // its metadata is dropped
	flags                  *uint64        // in place of those of arithmetic
}

// An entry turns the parameters that a function is given into those that its code expects.
type entry struct {
	signature *Type
	insts     []*added
	params    []Value // what stands for each old one
}

// Fork returns a definition whose edits, from now on, are its own.
func (d *Definition) Fork() *Definition {
	fork := *d
	fork.Needs = slices.Clip(d.Needs)
	if d.body != nil {
		fork.body = new(*d.body)
		fork.body.shared = true
	}
	return &fork
}

// own copies what a fork shares, before its first edit. Most functions have none.
func (b *body) own() {
	if !b.shared {
		return
	}
	b.shared, b.insts, b.ops, b.edits = false, slices.Clone(b.insts), slices.Clone(b.ops), maps.Clone(b.edits)
	for i, e := range b.edits {
		b.edits[i] = &edit{
			before: slices.Clip(e.before), instead: slices.Clip(e.instead), after: slices.Clip(e.after),
			replaced: e.replaced, diverted: e.diverted, args: maps.Clone(e.args), stripped: e.stripped, flags: e.flags,
		}
	}
}

func (b *body) edit(i int) *edit {
	b.own()
	if !b.insts[i].edited {
		if b.edits == nil {
			b.edits = map[int]*edit{}
		}
		b.insts[i].edited, b.edits[i] = true, &edit{}
	}
	return b.edits[i]
}

// replacement returns the edit that replaces or removes an instruction, or nil.
func (b *body) replacement(i int) *edit {
	if b.insts[i].edited && b.edits[i].replaced {
		return b.edits[i]
	}
	return nil
}

func (b *body) isRemoved(i int) bool {
	e := b.replacement(i)
	return e != nil && len(e.instead) == 0
}

// neededBy returns the uses of an instruction, or of those that replace it.
func (b *body) neededBy(i int) (uses []use) {
	e := b.replacement(i)
	if e == nil {
		return b.usesOf(i)
	}
	for _, in := range e.instead {
		for j, v := range in.args {
			if v.isOriginal() && in.code == instCall && j == 0 {
				uses = append(uses, use{id: v.id, encoding: callee})
			} else if v.isOriginal() {
				uses = append(uses, use{id: v.id})
			}
		}
	}
	return uses
}

func (v Value) isOriginal() bool {
	return v.result == nil && v.param == 0 && v.constant == nil && v.asm == nil && v.need == nil
}

// A Builder adds instructions to a function.
type Builder struct {
	d     *Definition
	insts *[]*added
}

// Before returns a builder whose instructions go before this one. They may use its operands.
func (in Inst) Before() Builder { return Builder{in.d, &in.d.body.edit(in.i).before} }

// After returns a builder whose instructions go after this one. They may use its operands.
func (in Inst) After() Builder { return Builder{in.d, &in.d.body.edit(in.i).after} }

// Replace removes the instruction, and returns a builder for those that take its
// place. If it has a result, the last of them must have one of the same type.
func (in Inst) Replace() Builder {
	e := in.d.body.edit(in.i)
	e.replaced = true
	return Builder{in.d, &e.instead}
}

// Remove removes an instruction that has no result.
func (in Inst) Remove() { in.Replace() }

// Divert replaces a call that does not return with one of name, which takes only
// some of its arguments. Stores to locals that then have no reader go too.
func (in Inst) Divert(name string, args ...Value) {
	b := in.Replace()
	b.Call(b.Need(name), takes(Void, args), args...)
	in.d.body.edit(in.i).diverted = true
}

// SetArg replaces an operand of an instruction other than a call, with the
// result of one that [Inst.Before] added.
func (in Inst) SetArg(i int, v Value) {
	e := in.d.body.edit(in.i)
	if e.args == nil {
		e.args = map[int]*added{}
	}
	e.args[i] = v.result
}

// DropMetadata removes what is attached to the instruction, other than its location.
func (in Inst) DropMetadata() { in.d.body.edit(in.i).stripped = true }

// Retarget replaces a call with one that has the same arguments, but another
// target or type of result. More instructions can follow it.
func (in Inst) Retarget(to Value, result *Type) Builder {
	b, old := in.Replace(), in.Signature()
	signature := Func(result, old.Params()...)
	signature.Variadic = old.Variadic
	b.Call(to, signature, in.Args()...)
	attrs := attrKey{list: in.d.body.operands(in.i)[0]}
	if result != old.Result() {
		attrs.retyped = "\x01"
	}
	(*b.insts)[0].attrs = attrs
	return b
}

// Extend returns the result of a call, and a builder for instructions that
// follow it. The call's users get the result of the last of those.
func (in Inst) Extend() (Builder, Value) {
	b := in.Retarget(in.Target(), in.Signature().Result())
	return b, Value{Type: in.Type(), result: (*b.insts)[0]}
}

// Edited reports whether any edit has been made.
func (d *Definition) Edited() bool {
	return d.image != nil || d.listed != nil || d.relocated || d.attrs != attrKey{} || d.body != nil && (len(d.body.edits) > 0 || d.body.entry != nil)
}

// AddAttributes gives a function more attributes.
func (d *Definition) AddAttributes(set Attributes) { d.attrs.add |= set }

// DropAttributes takes attributes from a function and its parameters.
func (d *Definition) DropAttributes(set Attributes) { d.attrs.drop |= set }

// ForceInline has a function inlined wherever the link optimises, though it was kept from its own compiler's inliner.
func (d *Definition) ForceInline() {
	if !d.m.Has(d.global, OptimizeNone) {
		d.DropAttributes(Set(NoInline))
		d.AddAttributes(Set(AlwaysInline))
	}
}

// KeepCalls stops LLVM from inlining a function's calls of one of its module's globals.
func (d *Definition) KeepCalls(global int) {
	d.body.keptCalls = append(slices.Clip(d.body.keptCalls), global)
}

// InlineForced reports whether ForceInline has taken effect.
func (d *Definition) InlineForced() bool { return d.attrs.add&Set(AlwaysInline) != 0 }

// SetAttribute gives a function an attribute that has a name and a value.
func (d *Definition) SetAttribute(name, value string) {
	if entry := pairEntry(name, value); !strings.Contains(d.attrs.pairs, entry) {
		d.attrs.pairs += entry
	}
}

// SetParams changes the types of a function's parameters. For each that changes,
// convert builds the value that the code expects from the one that it is given.
func (d *Definition) SetParams(params []*Type, convert func(b Builder, given Value, expected *Type) Value) {
	old := d.m.TypeOf(d.global)
	e := &entry{signature: Func(old.Result(), params...)}
	retyped := make([]byte, 1+len(params))
	for i, expected := range old.Params() {
		v := Value{Type: params[i], param: i + 1}
		if params[i] != expected {
			v, retyped[1+i] = convert(Builder{d, &e.insts}, v, expected), 1
		}
		e.params = append(e.params, v)
	}
	d.attrs.retyped, d.body.entry = string(retyped), e
}

func (b Builder) add(in *added) Value {
	*b.insts = append(*b.insts, in)
	return Value{Type: in.typ, result: in}
}

// Need returns the address of a function that the editor knows by a name.
func (b Builder) Need(name string) Value { return b.d.Variant(name, -1) }

// Variant returns the address of something that stands in for one of the module's globals.
func (d *Definition) Variant(name string, global int) Value {
	need := Need{name, global}
	if !slices.Contains(d.Needs, need) {
		d.Needs = append(d.Needs, need)
	}
	return Value{Type: Pointer(Generic), need: &need}
}

// Call adds a call of a function whose type is signature.
func (b Builder) Call(target Value, signature *Type, args ...Value) Value {
	in := &added{code: instCall, signature: signature, args: append([]Value{target}, args...)}
	if signature.Result().Kind != VoidType {
		in.typ = signature.Result()
	}
	return b.add(in)
}

// Within promises that the result of an added call, of 32 bits, is at least one number and less than another. It needs LLVM 19.
func (v Value) Within(least, limit int64) Value {
	v.result.attrs.within = [2]int64{least, limit}
	return v
}

// Assemble adds inline assembly that has side effects.
func (b Builder) Assemble(asm Asm, result *Type, args ...Value) Value {
	return b.Call(Value{Type: Pointer(Generic), asm: &asm}, takes(result, args), args...)
}

func takes(result *Type, args []Value) *Type {
	signature := Func(result)
	for _, arg := range args {
		signature.Elems = append(signature.Elems, arg.Type)
	}
	return signature
}

// A Cast is a kind of conversion, by its number in bitcode.
type Cast uint8

// The conversions.
const (
	Truncate     Cast = 0
	ZeroExtend   Cast = 1
	SignExtend   Cast = 2
	ToUnsigned   Cast = 3
	ToSigned     Cast = 4
	FromUnsigned Cast = 5
	FromSigned   Cast = 6
	PointerToInt Cast = 9
	IntToPointer Cast = 10
	BitCast      Cast = 11
	ChangeSpace  Cast = 12
)

// Cast adds a conversion.
func (b Builder) Cast(how Cast, v Value, to *Type) Value {
	return b.add(&added{code: instCast, typ: to, args: []Value{v}, fields: []uint64{uint64(how)}})
}

// And adds the bitwise and of two integers.
func (b Builder) And(x, y Value) Value {
	const operator = 10
	return b.binary(operator, x, y)
}

func (b Builder) binary(operator uint64, x, y Value) Value {
	return b.add(&added{code: instBinary, typ: x.Type, args: []Value{x, y}, fields: []uint64{operator}})
}

// Copy adds an instruction whose result is v: a freeze.
func (b Builder) Copy(v Value) Value {
	return b.add(&added{code: instFreeze, typ: v.Type, args: []Value{v}})
}

// Fence adds a fence.
func (b Builder) Fence(ordering Ordering, scope Scope) {
	b.add(&added{code: instFence, fields: []uint64{uint64(ordering), uint64(scope)}})
}

// Zero returns the value of a type whose bits are all zero.
func Zero(t *Type) Value { return Value{Type: t, constant: &record{code: constNull}} }

// Int returns a constant of an integer type, or from LLVM 19 a vector of equal ones. Over 64 bits, it must not be negative.
func Int(t *Type, n int64) Value {
	return Value{Type: t, constant: &record{constInteger, []uint64{sign(n)}}}
}
