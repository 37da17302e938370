package llvmir

import (
	"errors"
	"slices"
	"strings"
)

// A function is a body, with the numbers that an Extract gives to what is in it.
type function struct {
	*body
	// entries holds the entry of each of its constants, as in extractor.values, or 0 if it is left out.
	entries []int
	// moved holds the new number of each of its values. It is nil if no edit adds one.
	moved []uint64
	// places are those of its nodes, and nodes are the ones that stay in it.
	places []nodePlace
	nodes  []node
}

// source returns f's body, or nil if f is.
func (f *function) source() *body {
	if f == nil {
		return nil
	}
	return f.body
}

func (c *extractor) gatherBody(b *body) {
	f := &function{body: b, entries: make([]int, len(b.constants)), places: make([]nodePlace, len(b.metadata.nodes))}
	c.functions = append(c.functions, f)
	if b.entry != nil {
		c.gatherAdded(f, b.entry.insts)
	}
	for i, in := range b.insts {
		if in.edited {
			e := b.edits[i]
			if c.gatherAdded(f, slices.Concat(e.before, e.instead, e.after)); e.replaced {
				continue
			}
		}
		if in.class.isDebug() && (in.class != debugCall || c.Debug != FullDebug) {
			c.gatherDebug(f, i)
			continue
		}
		for _, u := range b.usesOf(i) {
			if u.encoding == relativeNode {
				c.gatherNode(f, uint64(u.id))
			} else {
				c.gatherOperand(f, uint64(u.id))
			}
		}
		if in.code == instCall {
			c.callAttrs(b, i)
		}
	}
	c.gatherAttachments(f, b.attachments...)
	c.gatherValuesOf(f, &b.metadata)
	c.gatherHints(b)
}

func (c *extractor) callAttrs(b *body, i int) uint64 {
	key := attrKey{list: b.operands(i)[0]}
	if b.insts[i].class == opaqueCall {
		key.add = c.Add
	} else if place, ok := c.values[uint64(b.usesOf(i)[0].id)]; ok && place >= 0 && c.globals[place].Binding.Inline {
		key.drop = Set(NoInline)
	} else if slices.Contains(b.keptCalls, int(b.usesOf(i)[0].id)) {
		key.add = Set(NoInline)
	}
	return c.attrList(key)
}

// A bodyWriter writes one function block.
type bodyWriter struct {
	*extractor
	b    *function
	next uint64 // the number of the next value
	// results holds the number of each value that an edit adds.
	results map[*added]uint64

	written uint64 // instructions so far
	// places holds the new index of each instruction, by which metadata is attached to it.
	places []uint64
	// loops holds the node to attach to each latch of a loop that has a hint, and hinted those attachments so far.
	loops  map[int]uint64
	hinted [][]uint64

	// The locations of the instruction being written, of the last one read that
	// had any, and of the last one written that had any.
	here, lastRead, lastWritten []uint64
	nowhere                     []uint64 // line 0 of the function
}

const dropped = ^uint64(0)

func (c *extractor) writeBody(b *function) {
	w := bodyWriter{extractor: c, b: b, places: make([]uint64, 0, len(b.insts))}
	if scope := b.subprogram(); scope != 0 && c.Debug != NoDebug {
		w.nowhere = []uint64{0, 0, scope, 0}
	}
	w.next = c.valueCount() + uint64(b.params)
	w.numberValues(w.next)

	c.w.Enter(blockFunction)
	c.w.Record(instDeclareBlocks, b.operands(0)...)
	w.loops = w.writeHints(c.writeLocalNodes(b))
	if b.entry != nil {
		w.writeAdded(b.entry.insts)
	}
	for i := 1; i < len(b.insts); i++ {
		w.record(i, b.insts[i])
	}
	w.attachments()
	c.w.End()
}

// numberValues fills in moved and results, given the number of the first instruction's value.
func (w *bodyWriter) numberValues(next uint64) {
	b := w.b
	adds := b.entry != nil
	for _, e := range b.edits {
		adds = adds || len(e.before)+len(e.instead)+len(e.after) > 0
	}
	if !adds {
		return
	}
	w.results = map[*added]uint64{}
	number := func(insts []*added) {
		for _, in := range insts {
			if in.typ != nil {
				w.results[in], next = next, next+1
			}
		}
	}
	for n := w.valueCount(); n < next; n++ {
		b.moved = append(b.moved, n)
	}
	b.moved = append(b.moved, make([]uint64, len(b.constants))...) // which have their entries
	if b.entry != nil {
		number(b.entry.insts)
		for i := range b.entry.params {
			b.moved[i] = w.valueNumber(&b.entry.params[i])
		}
	}
	var none edit
	for i, in := range b.insts {
		e := &none
		if in.edited {
			e = b.edits[i]
		}
		number(e.before)
		if number(e.instead); in.result && !e.replaced {
			next++
		}
		if in.result {
			b.moved = append(b.moved, next-1)
		}
		number(e.after)
	}
}

// number returns the new number of a value of the module or of the function.
func (w *bodyWriter) number(id uint64) uint64 { return w.numberIn(w.b, id) }

func (w *bodyWriter) typeOf(t *Type) uint64 { return w.typeNumber(w.typeID(t)) }

func (w *bodyWriter) valueNumber(v *Value) uint64 {
	switch {
	case v.result != nil:
		return w.results[v.result]
	case v.param != 0:
		return w.valueCount() + uint64(v.param-1)
	case v.isOriginal():
		return w.number(uint64(v.id))
	}
	return w.extractor.number(w.operands[v])
}

func (w *bodyWriter) record(i int, in inst) {
	switch uses := w.b.usesOf(i); {
	case in.class == location, in.class == marker: // written with their instructions
	case in.class != debugRecord:
		w.instruction(i, in)
	case w.Debug == FullDebug && !w.b.isRemoved(i) && (len(uses) == 0 || w.has(w.b, uint64(uses[0].id))):
		ops := w.renumbered(i)
		for j, id := range debugRecordNodes(in, ops) {
			ops[j], _ = w.nodeNumber(w.b, id)
		}
		w.w.Record(uint32(in.code), ops...)
	}
}

func (w *bodyWriter) instruction(i int, in inst) {
	w.locate(i)
	var e edit
	if in.edited {
		e = *w.b.edits[i]
	}
	w.writeAdded(e.before)
	if e.replaced || in.class == debugCall && w.Debug != FullDebug {
		if in.result && (len(e.instead) == 0 || e.instead[len(e.instead)-1].typ == nil) {
			w.fail(errors.New("damaged bitcode: an instruction that has no result is given one"))
		}
		w.places = append(w.places, dropped) // what was attached to it may not suit another
		w.writeAdded(e.instead)
	} else {
		if w.places = append(w.places, w.written); e.stripped {
			w.places[len(w.places)-1] = dropped
		}
		if loop, ok := w.loops[i]; ok {
			w.hinted = append(w.hinted, []uint64{w.written, kindLoop, loop})
		}
		w.bundles(i)
		ops := w.renumbered(i)
		if e.flags != nil {
			ops = append(ops[:w.b.flagsField(i)], *e.flags)
		}
		ops = w.withArgs(i, ops, e.args)
		if in.code == instCall {
			ops[0], ops[1] = w.callAttrs(w.b.body, i), ops[1]&^callConvention
		}
		w.emit(in.code, in.result, ops, w.here == nil && w.nowhere != nil && in.code == instCall && !w.isIntrinsic(w.b.usesOf(i)[0].id))
	}
	w.writeAdded(e.after)
}

// bundles writes the operand bundles of a call, which come before it.
func (w *bodyWriter) bundles(call int) {
	first := call
	for w.b.insts[first-1].code == instBundle {
		first--
	}
	for i := first; i < call; i++ {
		w.w.Record(instBundle, w.renumbered(i)...)
	}
}

func (w *bodyWriter) isIntrinsic(id uint32) bool {
	at, ok := w.values[uint64(id)]
	return ok && at >= 0 && strings.HasPrefix(w.globals[at].Binding.Name, "llvm.")
}

// locate finds the location of instruction i, which follows it.
func (w *bodyWriter) locate(i int) {
	w.here = nil
	if i++; w.Debug == NoDebug || i == len(w.b.insts) || w.b.insts[i].class != location {
		return
	}
	if w.b.insts[i].code == instLocation {
		w.lastRead = w.b.operands(i)
	}
	w.here = w.lastRead
}

func (w *bodyWriter) emit(code uint8, result bool, ops []uint64, needsLocation bool) {
	w.w.Record(uint32(code), ops...)
	if w.written++; result {
		w.next++
	}
	here := w.here
	if len(here) == 0 && needsLocation {
		// LLVM refuses a call with no location if both functions have debug
		// information, and only the link decides what is called.
		here = w.nowhere
	}
	switch {
	case len(here) == 0:
	case len(w.lastWritten) > 0 && &here[0] == &w.lastWritten[0]:
		w.w.Record(instLocationAgain)
	default:
		w.ops, w.lastWritten = append(w.ops[:0], here...), here
		for i := 2; i < min(4, len(here)); i++ { // the scope, and where that is inlined
			if id, kept := w.nodeNumber(w.b, here[i]-1); kept {
				w.ops[i] = id + 1
			}
		}
		if w.Line != nil && !w.nodes.keepsNumbers && len(here) > 2 {
			w.ops[0] = w.line(w.b, w.md.fileNode(w.b.body, here[2]-1), here[0])
		}
		w.w.Record(instLocation, w.ops...)
	}
}

// renumbered returns an instruction's operands, until the next call.
func (w *bodyWriter) renumbered(i int) []uint64 {
	w.ops = append(w.ops[:0], w.b.operands(i)...)
	in, uses := w.b.insts[i], w.b.usesOf(i)
	firstResult := w.m.valueCount() + uint32(w.b.params+len(w.b.constants))
	switch in.code {
	case instPhi, instSwitch:
		w.renumberTypes(w.ops, 0)
	case instGEP:
		w.renumberTypes(w.ops, 1)
	case instAlloca:
		w.renumberTypes(w.ops, 0, 1)
	case instVAArg:
		w.renumberTypes(w.ops, 0, 2)
	case instCast, instLoad, instLoadAtomic:
		w.renumberTypes(w.ops, uses[0].end(in))
	case instCall:
		w.renumberTypes(w.ops, int(uses[0].op)-1)
	}
	for _, u := range uses {
		if after := int(u.op) + 1; u.end(in) > after {
			w.renumberTypes(w.ops, after)
		}
		switch {
		case u.encoding == absolute:
			w.ops[u.op] = w.number(uint64(u.id))
		case u.encoding == relativeNode:
			id, _ := w.nodeNumber(w.b, uint64(u.id))
			w.ops[u.op] = w.relative(id)
		case u.id >= firstResult && w.b.moved == nil: // it is as far back as it was
		case u.encoding == signed:
			w.ops[u.op] = sign(int64(w.next - w.number(uint64(u.id))))
		default:
			w.ops[u.op] = w.relative(w.number(uint64(u.id)))
		}
	}
	return w.ops
}

// withArgs replaces operands. A value defined further on takes its type with it.
func (w *bodyWriter) withArgs(i int, ops []uint64, args map[int]*added) []uint64 {
	for n := len(w.b.usesOf(i)) - 1; n >= 0 && args != nil; n-- {
		if u := w.b.usesOf(i)[n]; args[n] != nil {
			ops = slices.Replace(ops, int(u.op), u.end(w.b.insts[i]), w.relative(w.results[args[n]]))
		}
	}
	return ops
}

func (w *bodyWriter) relative(number uint64) uint64 { return uint64(uint32(w.next - number)) }

func (w *bodyWriter) writeAdded(insts []*added) {
	for _, in := range insts {
		var ops []uint64
		switch in.code {
		case instCall:
			ops = []uint64{w.addedCallAttrs(in), callExplicitType, w.typeOf(in.signature)}
		case instGEP:
			const inBounds = 1
			ops = []uint64{inBounds, w.typeOf(in.element)}
		}
		for i := range in.args {
			number := w.valueNumber(&in.args[i])
			ops = append(ops, w.relative(number))
			// A value that is defined further on comes with its type, unless the instruction implies it.
			if number >= w.next && (i == 0 || in.code == instSelect && i == 2 || in.code == instInsertValue || in.code == instCall && i >= len(in.signature.Elems)) {
				ops = append(ops, w.typeOf(in.args[i].Type))
			}
		}
		if in.code == instCast || in.code == instLoad {
			ops = append(ops, w.typeOf(in.typ))
		}
		w.emit(in.code, in.typ != nil, append(ops, in.fields...), in.code == instCall)
	}
}

// attachments writes the metadata of the function, and that of its
// instructions, whose records start with the instruction's index.
func (w *bodyWriter) attachments() {
	var records [][]uint64
	for _, ops := range w.b.attachments {
		head := len(ops) % 2
		kept := slices.Grow([]uint64(nil), len(ops))
		if head == 1 {
			if ops[0] >= uint64(len(w.places)) || w.places[ops[0]] == dropped {
				continue
			}
			kept = append(kept, w.places[ops[0]])
		}
		if kept = w.appendAttachments(kept, w.b, ops[head:]); len(kept) > head {
			records = append(records, kept)
		}
	}
	// A hint comes last, and so replaces what the loop had.
	w.writeRecords(blockAttachments, mdAttachment, append(records, w.hinted...))
}
