package llvmir

import (
	"errors"
	"fmt"
	"slices"
)

// A typeTable holds the types that an Extract adds to its module's, and numbers those of both that it uses.
type typeTable struct {
	added    []record
	byRecord map[string]typeID
	byType   map[*Type]typeID

	// numbers holds each type's new number plus one, and used the types in that order.
	numbers []uint32
	used    []typeID
}

// beingNumbered marks a named struct whose members are being numbered. Only it can be named before it is defined.
const beingNumbered = ^uint32(0)

func (c *extractor) typeID(t *Type) typeID {
	if t.home == c.m {
		return t.id
	}
	if c.types.byType == nil {
		c.types.byRecord, c.types.byType = map[string]typeID{}, map[*Type]typeID{}
	}
	id, ok := c.types.byType[t]
	if ok {
		return id
	}
	// LLVM takes two records that are alike for one type, so the module's own need no searching.
	r := c.typeRecord(t)
	key := fmt.Sprint(r)
	if id, ok = c.types.byRecord[key]; !ok {
		id = typeID(len(c.m.types) + len(c.types.added))
		c.types.added, c.types.byRecord[key] = append(c.types.added, r), id
	}
	c.types.byType[t] = id
	return id
}

func (c *extractor) typeRecord(t *Type) record {
	r := record{code: t.code}
	switch t.Kind {
	case IntegerType:
		r.ops = []uint64{t.Bits}
	case PointerType:
		r.ops = []uint64{uint64(t.Space)}
	case ArrayType, VectorType:
		r.ops = []uint64{t.Count}
	case StructType, FunctionType:
		if r.ops = []uint64{0}; t.Packed || t.Variadic {
			r.ops[0] = 1
		}
	case OtherType:
		r = record{typeStruct, []uint64{0}}
	}
	for _, elem := range t.Elems {
		r.ops = append(r.ops, uint64(c.typeID(elem)))
	}
	return r
}

func (c *extractor) typeAt(id typeID) record {
	if added := int64(id) - int64(len(c.m.types)); added >= 0 && added < int64(len(c.types.added)) {
		return c.types.added[added]
	}
	return c.m.typ(id)
}

// elements returns those operands of a type's record that are types.
func elements(t record) []uint64 {
	from, to := 1, len(t.ops)
	switch t.code {
	case typeStruct, typeNamedStruct, typeFunction:
	case typeArray, typeVector:
		to = 2
	case typeTypedPtr:
		from, to = 0, 1
	case typeOfTarget:
		to = 1 + int(min(field(t.ops, 0), uint64(len(t.ops))))
	default:
		return nil
	}
	return t.ops[min(from, len(t.ops)):min(to, len(t.ops))]
}

// typeNumber returns a type's number in the output, which it gets when it is first written.
func (c *extractor) typeNumber(id typeID) uint64 {
	if t := &c.types; int64(id) >= int64(len(t.numbers)) || t.numbers[id] == 0 {
		if c.numberType(id); c.err != nil {
			return 0
		}
	}
	return uint64(c.types.numbers[id] - 1)
}

var errTypes = errors.New("damaged bitcode: it uses a type that does not exist")

// numberType numbers a type after its elements.
func (c *extractor) numberType(id typeID) {
	t, r := &c.types, c.typeAt(id)
	if r.code == 0 {
		c.fail(errTypes)
		return
	}
	if missing := len(c.m.types) + len(t.added) - len(t.numbers); missing > 0 {
		t.numbers = append(t.numbers, make([]uint32, missing)...)
	}
	if t.numbers[id] != 0 {
		return
	}
	if r.code == typeNamedStruct {
		t.numbers[id] = beingNumbered
	}
	for _, element := range elements(r) {
		if element >= uint64(noType) || element >= uint64(id) && c.typeAt(typeID(element)).code != typeNamedStruct && c.typeAt(typeID(element)).code != typeOpaque {
			c.fail(errTypes)
			return
		}
		c.numberType(typeID(element))
	}
	if t.numbers[id] == 0 || r.code == typeNamedStruct { // else a struct among its elements has led back to it
		t.used = append(t.used, id)
		t.numbers[id] = uint32(len(t.used))
	}
}

// renumberTypes gives some operands, which are types, their new numbers.
func (c *extractor) renumberTypes(ops []uint64, places ...int) {
	for _, i := range places {
		if i < len(ops) {
			ops[i] = c.typeNumber(typeID(min(ops[i], uint64(noType))))
		}
	}
}

// writeTypes is for once all that uses them has been written.
func (c *extractor) writeTypes() {
	c.w.Enter(blockTypes)
	c.w.Record(typeCount, uint64(len(c.types.used)))
	for _, id := range c.types.used {
		if name, ok := c.m.typeNames[id]; ok {
			c.w.Record(typeStructName, name...)
		}
		t := c.typeAt(id)
		t.ops = slices.Clone(t.ops)
		for i, element := range elements(t) {
			elements(t)[i] = c.typeNumber(typeID(element))
		}
		c.w.Record(t.code, t.ops...)
	}
	c.w.End()
}
