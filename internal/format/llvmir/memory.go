package llvmir

import (
	"fmt"
	"math/bits"
	"slices"
)

// Allocated returns the type and the alignment of a Local that holds one value in the generic space.
func (in Inst) Allocated() (t *Type, align uint64, ok bool) {
	const explicitType, lowAlignBits = 1 << 6, 1<<5 - 1
	ops := in.d.body.operands(in.i)
	count, _ := in.d.Integer(in.Arg(0))
	flags := field(ops, 3)
	return in.d.m.typeAt(typeID(ops[0])), 1 << (flags & lowAlignBits) >> 1, count == 1 && flags&^lowAlignBits == explicitType && field(ops, 4) == 0
}

// Offset returns how many bytes a Step goes, if that is one constant index.
func (in Inst) Offset(layout Layout) (int64, bool) {
	index, constant := in.d.Integer(in.Arg(1))
	element := in.d.m.typeAt(typeID(field(in.d.body.operands(in.i), 1)))
	return index * int64(layout.Size(element)), constant && in.Operands() == 2
}

func (l *dataLayout) Offset(t *Type, indexes []uint64) (offset uint64) {
	for _, i := range indexes {
		switch {
		case t.Kind == ArrayType:
			t = t.Elems[0]
			offset += i * l.Size(t)
		case t.Kind == StructType && i < uint64(len(t.Elems)):
			offset, t = offset+l.measure(t).offsets[i], t.Elems[i]
		}
	}
	return offset
}

// argAttrs calls visit with what a call, and the function that it calls, say of one argument.
func (in Inst) argAttrs(arg int, visit func(entry []uint64)) {
	lists := []uint64{in.d.body.operands(in.i)[0]}
	if global, direct := in.Callee(); direct {
		lists = append(lists, in.d.m.Globals[global].attrList())
	}
	for _, list := range lists {
		for entry := range in.d.m.attrEntries(list, uint64(arg+1)) {
			visit(entry)
		}
	}
}

// ArgAlign returns the alignment that a call promises for an argument, at least 1.
func (in Inst) ArgAlign(arg int) uint64 {
	align := uint64(1)
	in.argAttrs(arg, func(entry []uint64) {
		if entry[0] == attrFormNumber && entry[1] == uint64(attrAlign) {
			align = max(align, field(entry, 2))
		}
	})
	return align
}

// OnlyReads reports whether a call writes nothing through an argument.
func (in Inst) OnlyReads(arg int) (only bool) {
	in.argAttrs(arg, func(entry []uint64) {
		only = only || isReadOnly(entry)
	})
	return only
}

// OnlyReadsThrough reports whether a call writes nothing through an address, whichever of its arguments that is.
func (in Inst) OnlyReadsThrough(address Value) bool {
	for i, arg := range in.Args() {
		if arg.id == address.id && !in.OnlyReads(i) {
			return false
		}
	}
	return true
}

// PassInPlace makes some of a kernel's parameters addresses of memory that is only
// read, which is how PTX has them. It returns those addresses, by parameter.
func (d *Definition) PassInPlace(layout Layout, chosen map[int]bool) map[int]Value {
	old := d.m.TypeOf(d.global).Params()
	params, addresses := make([]*Type, len(old)), map[int]Value{}
	for i, t := range old {
		if params[i] = t; chosen[i] {
			params[i] = Pointer(Generic)
		}
	}
	d.SetParams(params, func(b Builder, given Value, expected *Type) Value {
		addresses[given.param-1] = given
		d.attrs.inPlace += inPlaceEntry(given.param, expected.id, layout.Align(expected))
		return b.Load(given, expected, layout.Align(expected))
	})
	return addresses
}

// PassPointee has the caller of a kernel pass the bytes that a parameter points to, which the kernel then
// reads where they are. An LLVM before 22 does that only if it is told that the address is uncaptured.
func (d *Definition) PassPointee(param int, size, align uint64, uncaptured bool) {
	d.attrs.pointees += fmt.Sprintln(param+1, size, align, uncaptured)
}

// HasNewParams reports whether an edit has changed the function's parameters.
func (d *Definition) HasNewParams() bool { return d.body != nil && d.body.entry != nil }

// Load adds a load.
func (b Builder) Load(address Value, t *Type, align uint64) Value {
	return b.add(&added{code: instLoad, typ: t, args: []Value{address}, fields: []uint64{uint64(bits.Len64(align)), 0}})
}

// Store adds a store of a constant, or of a value that an edit has made.
func (b Builder) Store(address, v Value, align uint64) {
	b.add(&added{code: instStore, args: []Value{address, v}, fields: []uint64{uint64(bits.Len64(align)), 0}})
}

// Step adds an instruction whose result is some bytes on from an address, within the same object.
func (b Builder) Step(address Value, bytes int64) Value {
	return b.add(&added{code: instGEP, typ: address.Type, element: Integer(8), args: []Value{address, Int(Integer(64), bytes)}})
}

// Start returns a builder whose instructions go before all of a function's own.
func (d *Definition) Start() Builder {
	first := slices.IndexFunc(d.body.insts, func(in inst) bool { return in.class != marker && in.class != location && in.class != debugRecord })
	return Inst{d, max(first, 0)}.Before()
}

// Address returns a constant address as a value.
func (b Builder) Address(a Address) Value {
	v := Value{id: uint32(a.Global), Type: Pointer(b.d.m.Globals[a.Global].Space())}
	if v.Type.Space != a.Space {
		v = b.Cast(ChangeSpace, v, Pointer(a.Space))
	}
	if a.Offset != 0 {
		v = b.Step(v, a.Offset)
	}
	return v
}
