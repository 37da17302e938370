package ir

import (
	"slices"
	"strconv"
	"strings"
)

// A typeID is an index into a module's types.
type typeID uint32

// noType stands for a type that nothing here needs to know, such as a pointer's.
const noType = ^typeID(0)

func (m *Module) readTypes(store *arena) error {
	records, err := readRecords(m.blocks.types, store)
	for _, r := range records {
		if r.code != typeCount {
			m.typeRecords = append(m.typeRecords, r)
		}
		if r.code != typeCount && r.code != typeStructName {
			m.types = append(m.types, r)
		}
	}
	return err
}

func (m *Module) typ(id typeID) record {
	if int64(id) < int64(len(m.types)) {
		return m.types[id]
	}
	return record{}
}

// signature returns the result and parameters of a function type.
func (m *Module) signature(id typeID) (result typeID, params []uint64, ok bool) {
	t := m.typ(id)
	if t.code != typeFunction || len(t.ops) < 2 {
		return noType, nil, false
	}
	return typeID(t.ops[1]), t.ops[2:], true
}

// element returns the type of member i of an array, a vector or a struct.
func (m *Module) element(id typeID, i uint64) typeID {
	switch t := m.typ(id); t.code {
	case typeArray, typeVector:
		return typeID(field(t.ops, 1))
	case typeStruct, typeNamedStruct:
		if i+1 > i && i+1 < uint64(len(t.ops)) {
			return typeID(t.ops[i+1])
		}
	}
	return noType
}

func (m *Module) findType(code uint32, ops ...uint64) typeID {
	return typeID(slices.IndexFunc(m.types, func(t record) bool { return t.code == code && slices.Equal(t.ops, ops) }))
}

// floatName returns a float or float vector type as an intrinsic's name spells
// it (f32, v4f64), and "" for any other type.
func (m *Module) floatName(id typeID) string {
	t, prefix := m.typ(id), ""
	if t.code == typeVector {
		t, prefix = m.typ(m.element(id, 0)), "v"+strconv.FormatUint(field(t.ops, 0), 10)
	}
	switch t.code {
	case typeHalf:
		return prefix + "f16"
	case typeBFloat:
		return prefix + "bf16"
	case typeFloat:
		return prefix + "f32"
	case typeDouble:
		return prefix + "f64"
	case typeFP128:
		return prefix + "f128"
	}
	return ""
}

// A Signature is a function's result and parameter types: void, ptr, i32, f64
// and so on, with all structs, arrays and vectors as "aggregate".
type Signature struct {
	Result string
	Params []string
}

func (s Signature) String() string { return "(" + strings.Join(s.Params, ", ") + ") -> " + s.Result }

// Signature returns the type of a function. It reports false for other globals
// and for variadic functions.
func (m *Module) Signature(global int) (Signature, bool) {
	g := &m.Globals[global]
	if g.Kind != Function || m.loadTables() != nil {
		return Signature{}, false
	}
	result, params, ok := m.signature(typeID(g.fields[funcType]))
	if !ok || m.typ(typeID(g.fields[funcType])).ops[0] != 0 {
		return Signature{}, false
	}
	s := Signature{Result: m.typeName(result)}
	for _, p := range params {
		s.Params = append(s.Params, m.typeName(typeID(p)))
	}
	return s, true
}

func (m *Module) typeName(id typeID) string {
	switch t := m.typ(id); t.code {
	case typeVoid:
		return "void"
	case typePointer, typeTypedPtr:
		return "ptr"
	case typeInteger:
		return "i" + strconv.FormatUint(field(t.ops, 0), 10)
	case typeHalf, typeBFloat, typeFloat, typeDouble, typeFP128:
		return m.floatName(id)
	}
	return "aggregate"
}
