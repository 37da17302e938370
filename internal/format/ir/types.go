package ir

import "slices"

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
