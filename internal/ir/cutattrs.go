package ir

import (
	"errors"
)

// Attributes is a set of function attributes that a Cut can add.
type Attributes uint8

// The attributes.
const (
	Convergent Attributes = 1 << iota
	targetAttrs
)

// In an attribute group: the index that means the function itself, the forms
// of an entry, and LLVM's numbers for attributes.
const (
	attrOnFunction = 0xffffffff
	attrFormEnum   = 0
	attrFormNumber = 1
	attrFormKey    = 3
	attrFormPair   = 4
	attrNoInline   = 14
	attrConvergent = 43
)

// An attrKey is one of the module's attribute lists (0 for none) with additions.
type attrKey struct {
	list uint64
	add  Attributes
}

// An attrTable numbers the attribute lists of a Cut, from 1.
type attrTable struct {
	numbers map[attrKey]uint64
	keys    []attrKey
}

func (c *cutter) attrList(list uint64, add Attributes) uint64 {
	key := attrKey{list, add}
	if list > uint64(len(c.m.attrLists)) {
		c.fail(errors.New("damaged bitcode: it uses an attribute list that does not exist"))
		return 0
	}
	n, ok := c.attrs.numbers[key]
	if !ok && key != (attrKey{}) {
		if c.attrs.numbers == nil {
			c.attrs.numbers = map[attrKey]uint64{}
		}
		c.attrs.keys = append(c.attrs.keys, key)
		n = uint64(len(c.attrs.keys))
		c.attrs.numbers[key] = n
	}
	return n
}

func (c *cutter) functionAttrs(g *cutGlobal) uint64 {
	if g.Kind != Function {
		return 0
	}
	add := g.Binding.Add
	if g.define {
		add |= targetAttrs
	}
	return c.attrList(g.fields[funcAttrs], add)
}

// writeAttributes writes the lists in use and their groups. LLVM merges the
// groups of a list in order, so an addition is one more group at the end.
func (c *cutter) writeAttributes() {
	var groups [][]uint64
	ids := map[attrKey]uint64{} // of groups: one of the module's, or an addition
	group := func(key attrKey, ops []uint64) uint64 {
		if _, ok := ids[key]; !ok {
			groups = append(groups, append([]uint64{uint64(len(groups) + 1)}, ops...))
			ids[key] = uint64(len(groups))
		}
		return ids[key]
	}
	lists := make([][]uint64, len(c.attrs.keys))
	for i, key := range c.attrs.keys {
		if key.list != 0 {
			for _, id := range c.m.attrLists[key.list-1].ops {
				if ops := c.m.attrGroups[id]; len(ops) > 1 {
					lists[i] = append(lists[i], group(attrKey{list: id}, ops[1:]))
				}
			}
		}
		if key.add != 0 {
			lists[i] = append(lists[i], group(attrKey{add: key.add}, c.addedGroup(key.add)))
		}
	}
	c.writeRecords(blockAttrGroups, attrGroup, groups)
	c.writeRecords(blockAttrLists, attrList, lists)
}

func (c *cutter) addedGroup(add Attributes) []uint64 {
	ops := []uint64{attrOnFunction}
	if add&Convergent != 0 {
		ops = append(ops, attrFormEnum, attrConvergent)
	}
	if add&targetAttrs != 0 {
		for _, pair := range []string{"target-cpu\x00" + c.CPU, "target-features\x00" + c.Features} {
			ops = append(ops, attrFormPair)
			for _, char := range []byte(pair + "\x00") {
				ops = append(ops, uint64(char))
			}
		}
	}
	return ops
}

func (c *cutter) writeRecords(block uint64, code uint32, records [][]uint64) {
	if len(records) == 0 {
		return
	}
	c.w.Enter(block)
	for _, ops := range records {
		c.w.Record(code, ops...)
	}
	c.w.End()
}
