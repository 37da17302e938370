package llvmir

import (
	"fmt"
	"slices"
	"strings"
)

// A TypeKind is a kind of type.
type TypeKind uint8

// The kinds of type.
const (
	OtherType TypeKind = iota // a label, metadata, a struct with no body, or damage
	VoidType
	IntegerType // or one of bytes
	FloatType
	PointerType
	ArrayType
	VectorType
	StructType
	FunctionType
)

// A Type is one of a module's types, or one made for an edit. It never changes.
type Type struct {
	Kind     TypeKind
	Bits     uint64 // of an integer or a float
	Count    uint64 // of an array's or a vector's elements
	Space    Space  // of a pointer
	Packed   bool
	Variadic bool
	// Elems holds a struct's members, the element of an array or a vector, or a
	// function's result and then its parameters.
	Elems []*Type

	code uint32
	home *Module // nil if it was made
	id   typeID
}

// Void is the result of a function that has none.
var Void = &Type{Kind: VoidType, code: typeVoid}

// Float32 is the type of single-precision floats.
var Float32 = &Type{Kind: FloatType, Bits: 32, code: typeFloat}

var unknownType = &Type{}

// Integer returns the type of integers of a width.
func Integer(bits uint64) *Type { return &Type{Kind: IntegerType, Bits: bits, code: typeInteger} }

// Pointer returns the type of addresses in a space.
func Pointer(space Space) *Type { return &Type{Kind: PointerType, Space: space, code: typePointer} }

// Bytes returns the type of an array of n bytes.
func Bytes(n uint64) *Type {
	return &Type{Kind: ArrayType, Count: n, Elems: []*Type{Integer(8)}, code: typeArray}
}

// Vector returns the type of a vector of n elements.
func Vector(n uint64, element *Type) *Type {
	return &Type{Kind: VectorType, Count: n, Elems: []*Type{element}, code: typeVector}
}

// WithScalar returns a type that has the shape of t, a scalar or a vector, and elements of another type.
func (t *Type) WithScalar(scalar *Type) *Type {
	if t.Kind == VectorType {
		return Vector(t.Count, scalar)
	}
	return scalar
}

// Func returns the type of a function.
func Func(result *Type, params ...*Type) *Type {
	return &Type{Kind: FunctionType, Elems: append([]*Type{result}, params...), code: typeFunction}
}

// Result returns the result of a function type.
func (t *Type) Result() *Type { return t.Elems[0] }

// Params returns the parameters of a function type.
func (t *Type) Params() []*Type { return t.Elems[1:] }

// TypeOf returns the type of a function, or of what a variable holds.
func (m *Module) TypeOf(global int) *Type {
	if m.loadTables() != nil {
		return unknownType
	}
	return m.typeAt(typeID(m.Globals[global].fields[funcType])) // every kind of record starts with it
}

func (m *Module) typeAt(id typeID) *Type {
	m.builtOnce.Do(m.buildTypes)
	if int64(id) < int64(len(m.built)) {
		return &m.built[id]
	}
	return unknownType
}

// buildTypes goes in order. Only a pointer may name a later type, and what it points to does not matter.
func (m *Module) buildTypes() {
	m.built = make([]Type, len(m.types))
	for id, r := range m.types {
		t := Type{code: r.code, home: m, id: typeID(id)}
		var elems []uint64
		switch first := field(r.ops, 0); r.code {
		case typeVoid:
			t.Kind = VoidType
		case typeInteger, typeByte:
			t.Kind, t.Bits = IntegerType, first
		case typePointer:
			t.Kind, t.Space = PointerType, Space(first)
		case typeTypedPtr:
			t.Kind, t.Space, t.code = PointerType, Space(field(r.ops, 1)), typePointer
		case typeArray, typeVector:
			t.Kind, t.Count, elems = ArrayType, first, []uint64{field(r.ops, 1)}
			if r.code == typeVector {
				t.Kind = VectorType
			}
		case typeStruct, typeNamedStruct:
			t.Kind, t.Packed, t.code, elems = StructType, first != 0, typeStruct, r.ops[min(1, len(r.ops)):]
		case typeFunction:
			if len(r.ops) > 1 {
				t.Kind, t.Variadic, elems = FunctionType, first != 0, r.ops[1:]
			}
		default:
			if t.Bits = floatBits(r.code); t.Bits != 0 {
				t.Kind = FloatType
			}
		}
		t.Elems = make([]*Type, len(elems))
		for i, elem := range elems {
			if t.Elems[i] = unknownType; elem < uint64(id) {
				t.Elems[i] = &m.built[elem]
			}
		}
		m.built[id] = t
	}
}

func floatBits(code uint32) uint64 {
	switch code {
	case typeHalf, typeBFloat:
		return 16
	case typeFloat:
		return 32
	case typeDouble:
		return 64
	case typeFP80:
		return 80
	case typeFP128, typePairedFP128:
		return 128
	}
	return 0
}

// Scalar returns the type of a vector's elements, and any other type itself.
func (t *Type) Scalar() *Type {
	if t.Kind == VectorType {
		return t.Elems[0]
	}
	return t
}

// Equal reports whether two types have the same structure, whatever modules they are from.
func (t *Type) Equal(u *Type) bool { return t.equal(u, new(map[[2]*Type]bool)) }

// equal remembers the structs that it has compared, since types share their members.
func (t *Type) equal(u *Type, same *map[[2]*Type]bool) bool {
	if t == u || t.Kind == StructType && (*same)[[2]*Type{t, u}] {
		return true
	}
	if t.code != u.code || t.Bits != u.Bits || t.Count != u.Count || t.Space != u.Space || t.Packed != u.Packed || t.Variadic != u.Variadic {
		return false
	}
	if t.Kind == StructType {
		if *same == nil {
			*same = map[[2]*Type]bool{}
		}
		(*same)[[2]*Type{t, u}] = true // if not, the whole comparison ends
	}
	return slices.EqualFunc(t.Elems, u.Elems, func(a, b *Type) bool { return a.equal(b, same) })
}

// String spells a scalar or a vector as the name of an intrinsic does (i32, bf16,
// v4f64), and other types much as LLVM's assembly language does.
func (t *Type) String() string { return t.spell(3) }

func (t *Type) spell(depth int) string {
	list := func(types []*Type) string {
		const most = 16
		if depth == 0 || len(types) > most {
			return "..."
		}
		names := make([]string, len(types))
		for i, elem := range types {
			names[i] = elem.spell(depth - 1)
		}
		return strings.Join(names, ", ")
	}
	switch t.Kind {
	case VoidType:
		return "void"
	case IntegerType:
		return fmt.Sprint("i", t.Bits)
	case FloatType:
		if t.code == typeBFloat {
			return "bf16"
		}
		return fmt.Sprint("f", t.Bits)
	case PointerType:
		if t.Space != Generic {
			return fmt.Sprintf("ptr addrspace(%d)", t.Space)
		}
		return "ptr"
	case ArrayType:
		return fmt.Sprintf("[%d x %s]", t.Count, list(t.Elems))
	case VectorType:
		return fmt.Sprint("v", t.Count, list(t.Elems))
	case StructType:
		return "{" + list(t.Elems) + "}"
	case FunctionType:
		return "(" + list(t.Params()) + ") -> " + list(t.Elems[:1])
	}
	return "opaque"
}

// CheckLayout returns an error if the module means something else under target's
// layout than under its own. Layouts may differ in types that it does not have.
func (m *Module) CheckLayout(target string) error {
	if m.DataLayout == "" || m.DataLayout == target {
		return nil
	}
	own, want := parseLayout(m.DataLayout), parseLayout(target)
	if own.bigEndian != want.bigEndian {
		return fmt.Errorf("its data layout, %q, has the other byte order", m.DataLayout)
	}
	if err := m.loadTables(); err != nil {
		return err
	}
	for id := range m.types {
		t := m.typeAt(typeID(id))
		a, b := own.measure(t), want.measure(t)
		if a.size != b.size && (t.Kind != IntegerType || t.Bits <= 128) {
			return fmt.Errorf("its data layout, %q, gives %s %d bytes where the GPU has %d", m.DataLayout, t, a.size, b.size)
		}
		for i, offset := range a.offsets {
			if offset != b.offsets[i] {
				return fmt.Errorf("its data layout, %q, puts field %d of %s at byte %d where the GPU has it at %d", m.DataLayout, i, t, offset, b.offsets[i])
			}
		}
	}
	return nil
}
