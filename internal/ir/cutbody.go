package ir

import "slices"

// Atomics is a set of kinds of atomic operation.
type Atomics uint8

// The kinds of atomic operation.
const (
	ReadModifyWrite Atomics = 1 << iota
	CompareExchange
	LoadStore
)

func (c *cutter) gatherBody(b *body) {
	base := uint64(c.m.valueCount())
	for i := range b.constants {
		k := &b.constants[i]
		c.fail(k.eachOperand(func(op int) {
			if k.ops[op] < base {
				c.gatherValue(k.ops[op])
			}
		}))
	}
	for i, in := range b.insts {
		if in.class == debugMark || in.class == debugCall && c.Debug == NoDebug {
			continue
		}
		for _, u := range b.neededBy(i) {
			if u.form == relativeNode && c.Debug == NoDebug {
				c.gatherNode(b, uint64(u.id), 0)
			} else if u.form != relativeNode && uint64(u.id) < base {
				c.gatherValue(uint64(u.id))
			}
		}
		if op, ok := b.operation(i); ok {
			c.declareCallee(op, in.typ)
		} else if in.code == instCall {
			c.callAttrs(in, b.operands(i))
		} else if c.FenceCall != "" && (in.code == instFence || c.Fence&atomicKind(in.code) != 0) {
			c.declareCallee(fenceCall, noType)
		}
	}
	c.gatherBodyMetadata(b)
}

// fenceCall is the key of Cut.FenceCall among a cutter's callees.
var fenceCall = Operation{Kind: ThreadFence, Type: "system"}

func (c *cutter) declareCallee(op Operation, result typeID) {
	if _, ok := c.callees[op]; ok {
		return
	}
	name := c.FenceCall
	if op != fenceCall {
		name = c.Replace(op)
	}
	if result == noType {
		result = c.needType(typeVoid)
	}
	signature := []uint64{0, uint64(result)}
	if op.Kind == Remainder {
		signature = append(signature, uint64(result), uint64(result))
	}
	c.callees[op] = c.declare(newFunction(uint64(c.needType(typeFunction, signature...))), Binding{Name: name})
}

func (c *cutter) callAttrs(in inst, ops []uint64) uint64 {
	if in.class == opaqueCall {
		return c.attrList(ops[0], c.Opaque)
	}
	return c.attrList(ops[0], 0)
}

// A bodyWriter writes one function block.
type bodyWriter struct {
	*cutter
	b       *body
	ops     []uint64
	written uint64 // instructions so far
	// places holds the new index of each instruction, by which metadata is attached to it.
	places []uint64
}

const dropped = ^uint64(0)

func (c *cutter) writeBody(b *body) {
	w := bodyWriter{cutter: c, b: b, places: make([]uint64, 0, len(b.insts))}
	c.w.Enter(blockFunction)
	for i, in := range b.insts {
		w.instruction(i, in)
		if i > 0 {
			continue
		}
		// These two follow the record that counts the basic blocks.
		writeConstants(c.w, b.constants, c.number)
		if c.Debug != NoDebug && len(b.metadata.nodes) > 0 {
			c.w.Enter(blockMetadata)
			c.copyNodes(&b.metadata)
			c.w.End()
		}
	}
	w.attachments()
	c.w.End()
}

func (w *bodyWriter) instruction(i int, in inst) {
	uses := w.b.neededBy(i)
	switch {
	case in.class == deadStore, in.class == debugCall && w.Debug == NoDebug:
		w.places = append(w.places, dropped)
		return
	case in.class == debugMark && len(uses) > 0 && !w.has(uint64(uses[0].id)):
		return
	}
	w.renumber(in, w.b.operands(i), uses)
	switch {
	case in.class == marker || in.class == debugMark:
		w.w.Record(uint32(in.code), w.ops...)
	case in.class == operation:
		w.callInstead(w.callees[w.b.operations[i]], in, uses)
	case in.code == instFence && w.FenceCall != "":
		w.callInstead(w.callees[fenceCall], in, nil)
	case in.code == instCall:
		w.ops[0] = w.callAttrs(in, w.ops)
		w.emit(instCall, w.ops...)
	case w.Fence&atomicKind(in.code) != 0:
		w.fenced(in, uses)
	default:
		w.emit(in.code, w.ops...)
	}
}

func (w *bodyWriter) emit(code uint8, ops ...uint64) {
	w.places = append(w.places, w.written)
	w.written++
	w.w.Record(uint32(code), ops...)
}

// renumber leaves the instruction's operands in w.ops. A function keeps all its
// values, so the distance back to one of them does not change.
func (w *bodyWriter) renumber(in inst, ops []uint64, uses []use) {
	w.ops = append(w.ops[:0], ops...)
	here, base := w.number(uint64(in.value)), w.m.valueCount()
	for _, u := range uses {
		switch {
		case u.form == absolute:
			w.ops[u.op] = w.number(uint64(u.id))
		case u.form == relativeNode:
			id, _ := w.nodeNumber(w.b, uint64(u.id))
			w.ops[u.op] = uint64(uint32(here - id))
		case u.id >= base:
		case u.form == signed:
			w.ops[u.op] = sign(int64(here - w.number(uint64(u.id))))
		default:
			w.ops[u.op] = here - w.number(uint64(u.id))
		}
	}
}

func (w *bodyWriter) callInstead(at int, in inst, uses []use) {
	ops := w.callOf(at, in.value)
	for _, u := range uses {
		ops = append(ops, w.ops[u.op])
	}
	w.emit(instCall, ops...)
	w.places[len(w.places)-1] = dropped // !fpmath and the like do not suit a call
}

func atomicKind(code uint8) Atomics {
	switch code {
	case instRMW, instRMWOld:
		return ReadModifyWrite
	case instCmpXchg:
		return CompareExchange
	case instLoadAtomic, instStoreAtomic:
		return LoadStore
	}
	return 0
}

// fenced writes an atomic operation as a relaxed one between the fences that
// give it its ordering.
func (w *bodyWriter) fenced(in inst, uses []use) {
	// After the values, the ordering and the scope follow a fixed number of fields.
	last := uses[len(uses)-1]
	at := int(last.op) + 1
	if last.id >= in.value && in.code != instCmpXchg && in.code != instRMWOld {
		at++ // its type
	}
	switch in.code {
	case instCmpXchg:
		at++
	case instLoadAtomic:
		at += 3
	default:
		at += 2
	}
	orderings := []int{at}
	if in.code == instCmpXchg {
		orderings = append(orderings, at+2) // on failure
	}
	var acquire, release, total bool
	for _, i := range orderings {
		if order := field(w.ops, i); order > orderMonotonic {
			acquire, release = acquire || order != orderRelease, release || order != orderAcquire
			total, w.ops[i] = total || order == orderSeqCst, orderMonotonic
		}
	}
	scope := field(w.ops, at+1)
	if total {
		w.fence(in.value, orderSeqCst, scope)
	} else if release {
		w.fence(in.value, orderRelease, scope)
	}
	w.emit(in.code, w.ops...)
	if acquire && in.code != instStoreAtomic {
		w.fence(in.value+1, orderAcquire, scope)
	}
}

func (w *bodyWriter) fence(nextValue uint32, order, scope uint64) {
	switch {
	case scope == scopeThread:
		return
	case w.FenceCall != "":
		w.w.Record(instCall, w.callOf(w.callees[fenceCall], nextValue)...)
	default:
		w.w.Record(instFence, order, scope)
	}
	w.written++
}

// callOf returns the operands of a call of a global, up to its arguments.
func (w *bodyWriter) callOf(at int, nextValue uint32) []uint64 {
	return []uint64{0, callExplicitType, w.globals[at].fields[funcType], w.number(uint64(nextValue)) - uint64(at)}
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
		for i := head; i < len(ops); i += 2 {
			if id, ok := w.nodeNumber(w.b, ops[i+1]); ok {
				kept = append(kept, ops[i], id)
			}
		}
		if len(kept) > head {
			records = append(records, kept)
		}
	}
	w.writeRecords(blockAttachments, mdAttachment, records)
}
