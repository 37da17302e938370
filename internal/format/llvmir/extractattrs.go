package llvmir

import (
	"errors"
	"fmt"
	"strings"
)

// An attrKey is one of the module's attribute lists (0 for none), with changes.
type attrKey struct {
	list      uint64
	add, drop Attributes
	pairs     string // entries to add: see pairEntry
	// retyped has a byte for the result and each parameter, which is 1 if that loses its attributes.
	retyped string
	inPlace string // see inPlaceEntry
	// pointees has a line for each parameter that PassPointee has changed.
	pointees string
	// within is the range of a call's result of 32 bits, unless its ends are equal.
	within [2]int64
}

// inPlaceEntry describes a parameter, from 1, that is the address of a value which is only read.
func inPlaceEntry(param int, t typeID, align uint64) string { return fmt.Sprintln(param, t, align) }

func inPlaceGroup(entry string) []uint64 {
	var param, t, align uint64
	_, _ = fmt.Sscan(entry, &param, &t, &align) // inPlaceEntry wrote it
	group := []uint64{param, attrFormEnum, uint64(attrReadOnly), attrFormType, uint64(attrByValue), t, attrFormNumber, uint64(attrAlign), align, attrFormKey}
	return appendText(group, "nvvm.grid_constant\x00")
}

// pointeeGroups returns the groups for an attrKey's pointees.
func (c *extractor) pointeeGroups(pointees string) (groups [][]uint64) {
	const noCapture = 11
	for line := range strings.Lines(pointees) {
		var param int
		var size, align uint64
		var uncaptured bool
		_, _ = fmt.Sscan(line, &param, &size, &align, &uncaptured) // PassPointee wrote it
		group := inPlaceGroup(inPlaceEntry(param, c.typeID(Bytes(size)), align))
		if uncaptured {
			group = append(group, attrFormEnum, noCapture)
		}
		groups = append(groups, group)
	}
	return groups
}

func pairEntry(name, value string) string {
	return string(rune(attrFormPair)) + name + "\x00" + value + "\x00"
}

// An attrTable numbers the attribute lists of an Extract, from 1.
type attrTable struct {
	numbers map[attrKey]uint64
	keys    []attrKey
	// packed holds, by group, the array that replaces the type of a byval parameter.
	packed map[uint64]typeID
}

func (c *extractor) attrList(key attrKey) uint64 {
	if key.list > uint64(len(c.m.attrLists)) {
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
		if c.attrs.numbers[key] = n; c.PackedAsBytes && key.list != 0 {
			c.findPacked(c.m.attrLists[key.list-1].ops)
		}
	}
	return n
}

func (c *extractor) findPacked(groups []uint64) {
	for _, id := range groups {
		var passed *Type
		var align uint64
		for entry := range c.m.attrGroups[id].each {
			if entry[0] == attrFormType && entry[1] == uint64(attrByValue) {
				passed = c.m.typeAt(typeID(field(entry, 2)))
			} else if entry[0] == attrFormNumber && entry[1] == uint64(attrAlign) {
				align = field(entry, 2)
			}
		}
		if passed == nil || align == 0 {
			continue
		}
		if layout := c.m.Layout(); align < layout.Align(passed) {
			if c.attrs.packed == nil {
				c.attrs.packed = map[uint64]typeID{}
			}
			c.attrs.packed[id] = c.typeID(Bytes(layout.Size(passed)))
		}
	}
}

func (c *extractor) functionAttrs(g *extractedGlobal) uint64 {
	if g.Kind != Function {
		return 0
	}
	var key attrKey
	if g.definition != nil {
		key = g.definition.attrs
		key.pairs += c.targetAttrs
	}
	if key.list = g.attrList(); !strings.HasPrefix(g.Binding.Name, "llvm.") {
		key.add |= c.Add
	}
	return c.attrList(key)
}

// writeAttributes writes the lists in use and their groups. LLVM merges the
// groups of a list in order, so an addition is one more group at the end.
func (c *extractor) writeAttributes() {
	var groups [][]uint64
	ids := map[attrKey]uint64{} // of groups: one of the module's, or an addition
	lists := make([][]uint64, len(c.attrs.keys))
	for i, key := range c.attrs.keys {
		add := func(key attrKey, group func() []uint64) {
			if _, ok := ids[key]; !ok {
				ids[key] = 0
				if ops := group(); len(ops) > 1 {
					for entry := range (attrGroupRecord{entries: ops[1:]}).each {
						if entry[0] == attrFormType {
							c.renumberTypes(entry, 2)
						}
					}
					groups = append(groups, append([]uint64{uint64(len(groups) + 1)}, ops...))
					ids[key] = uint64(len(groups))
				}
			}
			if ids[key] != 0 {
				lists[i] = append(lists[i], ids[key])
			}
		}
		if key.list != 0 {
			for _, id := range c.m.attrLists[key.list-1].ops {
				group := c.m.attrGroups[id]
				if group.subject >= uint64(len(key.retyped)) || key.retyped[group.subject] == 0 {
					add(attrKey{list: id, drop: key.drop}, func() []uint64 { return c.groupRecord(id, key.drop|c.Drop) })
				}
			}
		}
		if key.add != 0 || key.pairs != "" {
			add(attrKey{add: key.add, pairs: key.pairs}, key.addedGroup)
		}
		if key.within[0] != key.within[1] {
			const formRange, attrRange = 7, 92
			add(attrKey{within: key.within}, func() []uint64 {
				return []uint64{0, formRange, attrRange, 32, sign(key.within[0]), sign(key.within[1])}
			})
		}
		for entry := range strings.Lines(key.inPlace) {
			add(attrKey{inPlace: entry}, func() []uint64 { return inPlaceGroup(entry) })
		}
		for _, group := range c.pointeeGroups(key.pointees) {
			add(attrKey{pointees: fmt.Sprint(group)}, func() []uint64 { return group })
		}
	}
	c.writeRecords(blockAttrGroups, attrGroup, groups)
	c.writeRecords(blockAttrLists, attrList, lists)
}

func (c *extractor) groupRecord(id uint64, drop Attributes) []uint64 {
	ops := []uint64{c.m.attrGroups[id].subject}
	for entry := range c.m.attrGroups[id].each {
		if bytes, isPacked := c.attrs.packed[id]; isPacked && entry[0] == attrFormType && entry[1] == uint64(attrByValue) {
			ops = append(ops, attrFormType, uint64(attrByValue), uint64(bytes))
		} else if entry[0] != attrFormEnum || drop>>entry[1]&1 == 0 {
			ops = append(ops, entry...)
		}
	}
	return ops
}

func (key attrKey) addedGroup() []uint64 {
	ops := []uint64{attrOnFunction}
	for attribute := range uint64(64) {
		if key.add>>attribute&1 != 0 {
			ops = append(ops, attrFormEnum, attribute)
		}
	}
	return appendText(ops, key.pairs)
}

func appendText(ops []uint64, s string) []uint64 {
	for _, char := range []byte(s) {
		ops = append(ops, uint64(char))
	}
	return ops
}

func (c *extractor) writeRecords(block uint64, code uint32, records [][]uint64) {
	if len(records) == 0 {
		return
	}
	c.w.Enter(block)
	for _, ops := range records {
		c.w.Record(code, ops...)
	}
	c.w.End()
}
