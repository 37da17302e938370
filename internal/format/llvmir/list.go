package llvmir

import "slices"

// Unlist takes the globals that match out of a list such as llvm.used. LLVM
// refuses an empty list, so one with no Globals left must not be extracted.
func (d *Definition) Unlist(match func(global int) bool) {
	list := d.constant(d.m.Globals[d.global].variableField(varInit) - 1)
	if list == nil || list.code != constAggregate || d.m.TypeOf(d.global).Kind != ArrayType {
		return
	}
	e := &evaluator{Definition: d, layout: d.m.Layout()}
	d.listed = slices.DeleteFunc(slices.Clone(list.ops), func(element uint64) bool {
		address, err := e.address(element, 0)
		return err == nil && address.Global >= 0 && match(address.Global)
	})
	d.Globals = slices.DeleteFunc(d.Globals, func(ref Reference) bool { return match(ref.Global) })
}

// makeList returns the array of what is left in a list, and its type.
func (c *extractor) makeList(d *Definition) (value uint64, typ typeID) {
	t := &Type{Kind: ArrayType, Count: uint64(len(d.listed)), Elems: c.m.TypeOf(d.global).Elems, code: typeArray}
	for _, element := range d.listed {
		c.gatherValue(element)
	}
	return c.makeConstant(t, constAggregate, d.listed...), c.typeID(t)
}
