package llvmir

import "slices"

// This file makes the module-level values that edits and bindings call for.

// made returns a value number for an entry of extractor.values.
func (c *extractor) made(entry int) uint64 {
	id := firstMade + uint64(len(c.values))
	c.values[id] = entry
	return id
}

func (c *extractor) makeConstant(t *Type, code uint32, ops ...uint64) uint64 {
	return c.made(c.addConstant(constant{record: record{code, ops}, typ: c.typeID(t)}))
}

// addressIn returns the entry for g's address as one in a space.
func (c *extractor) addressIn(g *extractedGlobal, space Space) int {
	from := g.Binding.Space
	if g.Kind != Variable {
		from = Generic
	}
	if from == space {
		return g.place
	}
	return c.values[c.changeSpace(c.made(g.place), from, space)]
}

func (c *extractor) changeSpace(id uint64, from, to Space) uint64 {
	if from == to {
		return id
	}
	return c.makeConstant(Pointer(to), constCast, uint64(ChangeSpace), uint64(c.typeID(Pointer(from))), id)
}

// gatherAdded numbers what instructions of an edit use.
func (c *extractor) gatherAdded(f *function, insts []*added) {
	for _, in := range insts {
		if in.code == instCall {
			c.addedCallAttrs(in)
		}
		for i := range in.args {
			v := &in.args[i]
			switch {
			case v.constant != nil:
				c.operands[v] = c.makeConstant(v.Type, v.constant.code, v.constant.ops...)
			case v.asm != nil:
				hasSideEffects, text := uint64(1), v.asm.Text
				if in.pure {
					hasSideEffects = 0
				}
				if in.comment != "" {
					text = in.comment + "\n\t" + text
				}
				ops := appendText([]uint64{uint64(c.typeID(in.signature)), hasSideEffects, uint64(len(text))}, text)
				c.operands[v] = c.makeConstant(v.Type, constAsm, appendText(append(ops, uint64(len(v.asm.Constraints))), v.asm.Constraints)...)
			case v.need != nil:
				c.operands[v] = c.made(c.declareNeed(*v.need, in.signature).place)
			case v.isOriginal():
				c.gatherOperand(f, uint64(v.id))
			}
		}
	}
}

func (c *extractor) declareNeed(need Need, signature *Type) *extractedGlobal {
	if need.Global >= 0 {
		return c.declare(&c.m.Globals[need.Global], c.Supply(need))
	}
	return c.declare(newGlobal(Function, c.typeID(signature)), c.Supply(need))
}

func (c *extractor) addedCallAttrs(in *added) uint64 {
	key := in.attrs
	if in.args[0].asm != nil {
		key.add |= c.Add
	}
	return c.attrList(key)
}

// makeImage returns a packed struct of arrays of bytes and of pointers, and its type.
func (c *extractor) makeImage(d *Definition) (value uint64, typ typeID) {
	image := d.image
	if len(image.Pieces) == 0 {
		code := uint32(constNull)
		if d.Undefined() || image.Unset {
			code = constUndef
		}
		return c.makeConstant(Bytes(image.Size), code), c.typeID(Bytes(image.Size))
	}
	t := &Type{Kind: StructType, Packed: true, code: typeStruct}
	var members []uint64
	add := func(member *Type, id uint64) { t.Elems, members = append(t.Elems, member), append(members, id) }
	end := uint64(0)
	for _, p := range append(slices.Clip(image.Pieces), Piece{At: image.Size, Bytes: []byte{}}) {
		if p.At > end {
			add(Bytes(p.At-end), c.makeConstant(Bytes(p.At-end), constNull))
		}
		if end = p.At + uint64(len(p.Bytes)); p.Bytes == nil {
			add(Pointer(p.Space), c.makeAddress(p.Address))
			end += 8
		} else if member := Bytes(uint64(len(p.Bytes))); member.Count > 0 {
			add(member, c.makeConstant(member, constString, appendText(nil, string(p.Bytes))...))
		}
	}
	return c.makeConstant(t, constAggregate, members...), c.typeID(t)
}

func (c *extractor) makeAddress(a Address) uint64 {
	id, space := uint64(a.Global), c.m.Globals[a.Global].Space()
	if a.Variant == "" {
		c.gatherValue(id)
	} else {
		id = c.made(c.addressIn(c.declareNeed(Need{a.Variant, a.Global}, nil), space))
	}
	id = c.changeSpace(id, space, a.Space)
	if a.Offset == 0 {
		return id
	}
	pointer, index := Pointer(a.Space), Integer(64)
	return c.makeConstant(pointer, constGEPOld, uint64(c.typeID(Integer(8))), uint64(c.typeID(pointer)), id,
		uint64(c.typeID(index)), c.makeConstant(index, constInteger, sign(a.Offset)))
}
