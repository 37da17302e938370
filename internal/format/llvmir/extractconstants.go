package llvmir

import (
	"errors"
	"slices"
)

// LLVM keeps a constant in a function unless something else in the module uses it, and sorts it by the
// module's types. So that neither shows, an Extract has all constants at module level, in the order of first use.

// A scalar is a constant that is added only once.
type scalar struct {
	code  uint32
	typ   typeID
	value uint64
}

// addConstant returns the constant's entry for extractor.values.
func (c *extractor) addConstant(k constant) int {
	entry := ^len(c.constants)
	switch k.code {
	case constNull, constUndef, constPoison, constInteger, constFloat:
		key := scalar{k.code, k.typ, field(k.ops, 0)}
		if earlier, ok := c.scalars[key]; ok {
			return earlier
		} else if len(k.ops) <= 1 {
			c.scalars[key] = entry
		}
	}
	c.constants = append(c.constants, k)
	return entry
}

// gatherValue gives a module-level value a place in the output.
func (c *extractor) gatherValue(id uint64) {
	if _, ok := c.values[id]; ok {
		return
	}
	globals := uint64(len(c.m.Globals))
	switch target, inlined := c.m.inlinedAlias(id); {
	case id >= uint64(c.m.valueCount()):
		c.fail(errors.New("damaged bitcode: it uses a constant that does not exist"))
	case id >= globals:
		c.values[id] = c.addConstant(c.m.constants[id-globals])
		c.pending = append(c.pending, id)
	case inlined:
		c.values[id] = 0 // in case it stands for itself
		c.gatherValue(target)
		c.values[id] = c.values[target]
	default:
		g, binding := &c.m.Globals[id], c.Bind(int(id))
		if binding.Null {
			c.values[id] = c.addConstant(constant{record: record{code: constNull}, typ: c.typeID(Pointer(g.Space()))})
		} else {
			c.values[id] = c.addressIn(c.declare(g, binding), g.Space())
		}
	}
}

func (c *extractor) gatherConstants() {
	for len(c.pending) > 0 {
		id := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		k := &c.m.constants[id-uint64(len(c.m.Globals))]
		c.fail(k.eachOperand(func(op int) { c.gatherValue(k.ops[op]) }))
	}
}

// ownConstant returns the index of a value among the constants of f, which may be nil, if it is one.
func (c *extractor) ownConstant(f *function, id uint64) (int, bool) {
	if f == nil {
		return 0, false
	}
	at := id - uint64(c.m.valueCount()) - uint64(f.params)
	return int(at), at < uint64(len(f.constants))
}

// isVariable reports whether a value is a parameter of f's or the result of one of its instructions.
func (c *extractor) isVariable(f *function, id uint64) bool {
	_, isConstant := c.ownConstant(f, id)
	return id >= uint64(c.m.valueCount()) && !isConstant
}

// gatherOperand gives a place to any value that a function names.
func (c *extractor) gatherOperand(f *function, id uint64) {
	if id < uint64(c.m.valueCount()) {
		c.gatherValue(id)
	}
	at, ok := c.ownConstant(f, id)
	if !ok || f.entries[at] != 0 {
		return
	}
	k := f.constants[at]
	f.entries[at] = c.addConstant(k)
	var ops []uint64
	c.fail(k.eachOperand(func(op int) {
		c.gatherOperand(f, k.ops[op])
		if own, ok := c.ownConstant(f, k.ops[op]); ok {
			if ops == nil {
				ops = slices.Clone(k.ops)
			}
			ops[op] = c.made(f.entries[own])
		}
	}))
	if ops != nil {
		c.constants[^f.entries[at]].ops = ops
	}
}

// gatherPlainValue keeps a constant that metadata uses, unless that would take
// in a global that nothing else needs.
func (c *extractor) gatherPlainValue(f *function, id uint64, depth int) bool {
	k := (&Definition{m: c.m, body: f.source()}).constant(id)
	if has := c.has(f, id); has || k == nil || depth > 4 {
		return has
	}
	plain := true
	if k.eachOperand(func(op int) { plain = plain && c.gatherPlainValue(f, k.ops[op], depth+1) }) != nil || !plain {
		return false
	}
	c.gatherOperand(f, id)
	return true
}

// has reports whether a value of the module's or of f's is in the output.
func (c *extractor) has(f *function, id uint64) bool {
	if at, ok := c.ownConstant(f, id); ok {
		return f.entries[at] != 0
	} else if id >= uint64(c.m.valueCount()) {
		return f != nil
	}
	_, ok := c.values[id]
	return ok
}

// valueCount returns the number of module-level values in the output.
func (c *extractor) valueCount() uint64 { return uint64(len(c.globals) + len(c.constants)) }

// numberOf returns the number of the value that has an entry.
func (c *extractor) numberOf(entry int) uint64 {
	if entry < 0 {
		return uint64(len(c.globals) + ^entry)
	}
	return uint64(entry)
}

// number returns the new number of a module-level value.
func (c *extractor) number(id uint64) uint64 { return c.numberOf(c.values[id]) }

// numberIn returns the new number of a value of the module's or of f's.
func (c *extractor) numberIn(f *function, id uint64) uint64 {
	if at, ok := c.ownConstant(f, id); ok {
		return c.numberOf(f.entries[at])
	}
	switch at := id - uint64(c.m.valueCount()); {
	case id < uint64(c.m.valueCount()):
		return c.number(id)
	case at < uint64(len(f.moved)):
		return f.moved[at]
	case at < uint64(f.params):
		return c.valueCount() + at
	default:
		return c.valueCount() + at - uint64(len(f.constants))
	}
}

func (c *extractor) writeConstants() {
	if len(c.constants) == 0 {
		return
	}
	c.w.Enter(blockConstants)
	typ := noType
	for i := range c.constants {
		k := &c.constants[i]
		if k.typ != typ {
			typ = k.typ
			c.w.Record(constSetType, c.typeNumber(typ))
		}
		if k.bytes != nil {
			c.w.Text(k.code, string(k.bytes))
			continue
		}
		c.ops = append(c.ops[:0], k.ops...)
		_ = k.eachOperand(func(i int) { c.ops[i] = c.number(c.ops[i]) }) // checked when the constant was reached
		c.renumberTypes(c.ops, k.typeOperands()...)
		c.w.Record(k.code, c.ops...)
	}
	c.w.End()
}
