package llvmir

// Fields of a debug record.
const recordLocation, recordValue = 0, 3

// DropHiddenVariables removes the variables of inlined calls that have no instruction left, as after
// [Definition.LocateAtCalls]. No debugger could show them, so the stores that were only for its sake go too.
func (d *Definition) DropHiddenVariables() {
	if !d.relocated {
		return
	}
	b, calls := d.body, d.inlinedCalls()
	hidden := map[uint32]bool{} // by the value that holds the variable
	for i, in := range b.insts {
		if in.class != debugRecord || b.isRemoved(i) {
			continue
		}
		call := d.inlinedAt(field(b.operands(i), recordLocation) + 1)
		shown := call == 0 || calls[call]
		if !shown {
			Inst{d, i}.Remove()
		}
		if holder, ok := d.holder(i); ok {
			others, known := hidden[holder]
			hidden[holder] = !shown && (others || !known)
		}
	}
	d.dropStoresTo(hidden)
}

// inlinedAt returns the call that a location is within, or 0. Both are numbers of nodes, plus one.
func (d *Definition) inlinedAt(location uint64) uint64 {
	if n := d.node(location - 1); n.code == mdLocation {
		return field(n.ops, 4)
	}
	return 0
}

// inlinedCalls returns the calls that some instruction is within.
func (d *Definition) inlinedCalls() map[uint64]bool {
	calls := map[uint64]bool{}
	for i, in := range d.body.insts {
		if in.code != instLocation {
			continue
		}
		for call := field(d.body.operands(i), 3); call != 0 && !calls[call]; call = d.inlinedAt(call) {
			calls[call] = true
		}
	}
	return calls
}

// holder returns the value that a debug record gives for its variable.
func (d *Definition) holder(record int) (uint32, bool) {
	if uses := d.body.usesOf(record); len(uses) > 0 {
		return uses[0].id, true
	}
	n := d.node(field(d.body.operands(record), recordValue))
	return uint32(field(n.ops, 1)), n.code == mdValue && d.body.insts[record].code != instDebugLabel
}

// dropStoresTo removes the stores to those of some values that are locals with no other use.
func (d *Definition) dropStoresTo(values map[uint32]bool) {
	b := d.body
	unread := map[uint32]bool{}
	for _, in := range b.insts {
		if in.code == instAlloca && values[in.value] {
			unread[in.value] = true
		}
	}
	var stores []int
	for i := 0; i < len(b.insts) && len(unread) > 0; i++ {
		in, uses := b.insts[i], b.usesOf(i)
		if in.code == instStore && !in.edited && !b.isVolatile(i) && unread[uses[0].id] {
			stores, uses = append(stores, i), uses[1:]
		}
		for _, u := range uses {
			if !in.class.isDebug() && u.encoding != relativeNode {
				delete(unread, u.id)
			}
		}
	}
	for _, i := range stores {
		if unread[b.usesOf(i)[0].id] {
			Inst{d, i}.Remove()
		}
	}
}
