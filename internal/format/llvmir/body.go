package llvmir

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// A body is a decoded function. Its values are numbered after the module's:
// the parameters, its own constants, then each instruction that has a result.
type body struct {
	params      int
	hasDebug    bool // its debug information was kept
	constants   []constant
	insts       []inst
	ops         []uint64
	uses        []use
	metadata    metadata
	attachments [][]uint64
	edits       map[int]*edit // by instruction
	flow        *flow         // nil until it is asked for
	shared      bool          // see Definition.Fork
	entry       *entry        // if the parameters have been changed
	hints       []loopHint
	// keepsVariables is set by Definition.KeepVariables.
	keepsVariables bool
	// keptCalls are the globals given to KeepCalls.
	keptCalls []int
}

// An inst is a record of a function block. It owns the operands and the uses
// from its own indexes up to those of the next.
type inst struct {
	code   uint8
	class  class
	result bool
	edited bool // see body.edits
	op     uint32
	use    uint32
	value  uint32 // the next value number here, from which operands count back
	typ    typeID // of the result
}

type class uint8

const (
	ordinary    class = iota
	marker            // a record that is no instruction
	location          // the place in the source of the instruction before it
	debugRecord       // where a variable of the source is kept
	debugCall         // a call of llvm.dbg.*, the older form of a debug record
	opaqueCall        // a call of inline assembly or through a pointer
)

func (c class) isDebug() bool { return c == location || c == debugRecord || c == debugCall }

// A use is an operand that numbers a value or a metadata node.
type use struct {
	op       uint32 // within its instruction
	id       uint32
	typ      typeID // if it is known
	encoding encoding
}

// end returns the place after the operand, and after its type if that follows it.
func (u use) end(in inst) int {
	if u.id >= in.value && u.typ != noType {
		return int(u.op) + 2
	}
	return int(u.op) + 1
}

// An encoding is how an operand numbers what it stands for.
type encoding uint8

const (
	relative encoding = iota
	callee            // relative, and called
	signed            // relative, with its sign in the low bit
	absolute
	relativeNode
)

func (b *body) operands(i int) []uint64 {
	if i+1 < len(b.insts) {
		return b.ops[b.insts[i].op:b.insts[i+1].op]
	}
	return b.ops[b.insts[i].op:]
}

func (b *body) usesOf(i int) []use {
	if i+1 < len(b.insts) {
		return b.uses[b.insts[i].use:b.insts[i+1].use]
	}
	return b.uses[b.insts[i].use:]
}

// A decoder reads one function block.
type decoder struct {
	*body
	m     *Module
	c     *bitstream.Cursor
	base  uint32   // the number of the function's first value
	types []typeID // of the function's values
	spare []node   // a buffer to grow its metadata in
	next  int      // the operand to read
}

var buffers = sync.Pool{New: func() any { return new(body) }}

// decodeBody reads the body of g. Debug records are half of a typical body, so
// they are kept only if asked for.
func decodeBody(m *Module, g *Global, keepDebug bool) (*body, error) {
	_, params, ok := m.signature(typeID(g.fields[funcType]))
	if !ok {
		return nil, errors.New("its type is no function type: the bitcode is damaged, or older than LLVM 3.7")
	}
	// Growing in buffers that are reused, and copying once, wastes least.
	room := buffers.Get().(*body) //nolint:forcetypeassert // the pool holds nothing else
	defer buffers.Put(room)
	if size := g.block.Size(); cap(room.ops) < size { // which is about as many as it has
		room.insts, room.ops, room.uses = make([]inst, 0, size/4), make([]uint64, 0, size), make([]use, 0, size/2)
	}
	d := decoder{m: m, c: g.block.Open(), base: m.valueCount(), spare: room.metadata.nodes, body: &body{
		hasDebug: keepDebug, params: len(params), insts: room.insts[:0], ops: room.ops[:0], uses: room.uses[:0],
	}}
	for _, p := range params {
		d.types = append(d.types, typeID(p))
	}
	var store arena
	for d.c.Next() {
		var err error
		switch {
		case d.c.IsBlock:
			err = d.subBlock(&store)
		case keepDebug || !isDebugRecord(d.c.Code):
			err = d.instruction()
		}
		if err != nil {
			return nil, err
		}
	}
	if len(d.insts) == 0 || d.insts[0].code != instDeclareBlocks {
		d.c.Fail("a function has no blocks")
	}
	room.insts, room.ops, room.uses, room.metadata.nodes = d.insts, d.ops, d.uses, d.spare
	d.insts, d.ops, d.uses = slices.Clone(d.insts), slices.Clone(d.ops), slices.Clone(d.uses)
	return d.body, d.c.Err()
}

func isDebugRecord(code uint32) bool {
	return code == instLocation || code == instLocationAgain || code >= instDebugFirst && code <= instDebugLast
}

func (d *decoder) subBlock(store *arena) (err error) {
	switch d.c.Sub.ID {
	case blockConstants:
		if len(d.types) != d.params {
			d.c.Fail("a function's constants are out of place")
		}
		d.constants, err = readConstants(d.c.Sub, store)
		for _, c := range d.constants {
			d.types = append(d.types, c.typ)
		}
	case blockMetadata:
		err = d.readMetadata(store)
	case blockAttachments:
		var records []record
		records, err = readRecords(d.c.Sub, store)
		for _, r := range records {
			d.attachments = append(d.attachments, r.ops)
		}
	}
	return err
}

func (d *decoder) readMetadata(store *arena) error {
	md := &d.metadata
	md.nodes = append(d.spare[:0], md.nodes...)
	err := md.read(d.c.Sub, store, d.hasDebug)
	// A node that is missing counts as debug information, so those at the end need no room.
	end := len(md.nodes)
	for !d.hasDebug && end > 0 && md.nodes[end-1].isDebug() {
		end--
	}
	d.spare, md.nodes = md.nodes, append([]node(nil), md.nodes[:end]...)
	clear(d.spare)
	return err
}

func (d *decoder) instruction() error {
	in := inst{code: uint8(d.c.Code), op: uint32(len(d.ops)), use: uint32(len(d.uses)), value: d.value(), typ: noType}
	d.next = 0
	if !d.computation(&in) && !d.memoryAccess(&in) && !d.control(&in) {
		switch d.c.Code {
		case instInvoke, instLandingPad, instResume:
			return errors.New("it throws or catches exceptions, which a GPU cannot; compile it with -fno-exceptions or panic=abort")
		case instIndirectBr, instCallBr:
			return errors.New("it jumps to a computed label, which PTX cannot")
		}
		return fmt.Errorf("it has an instruction (record %d) that is damaged, or newer than this ptxlink", d.c.Code)
	}
	if d.next > len(d.c.Ops) {
		d.c.Fail("an instruction has too few operands")
	}
	if in.result {
		d.types = append(d.types, in.typ)
	}
	d.insts = append(d.insts, in)
	d.ops = append(d.ops, d.c.Ops...)
	return nil
}

// computation reads an instruction that only makes a value from others.
func (d *decoder) computation(in *inst) bool {
	switch d.c.Code {
	case instBinary:
		in.typ = d.typed()
		d.untyped()
		d.plain()
	case instUnary, instFreeze:
		in.typ = d.typed()
	case instCast:
		d.typed()
		in.typ = typeID(d.plain())
	case instCompare:
		d.typed()
		d.untyped()
	case instSelect, instInsertElt:
		in.typ = d.typed()
		d.untyped()
		d.typed()
	case instShuffle:
		element := d.m.element(d.typed(), 0)
		d.untyped()
		in.typ = d.m.findType(typeVector, field(d.m.typ(d.typed()).ops, 0), uint64(element))
	case instExtractElt:
		in.typ = d.m.element(d.typed(), 0)
		d.typed()
	case instExtractValue:
		for in.typ = d.typed(); d.more(); {
			in.typ = d.m.element(in.typ, d.plain())
		}
	case instInsertValue:
		in.typ = d.typed()
		d.typed()
	case instGEP:
		for d.next = 2; d.more(); {
			d.typed()
		}
	case instPhi:
		// Pairs of value and block, then perhaps flags.
		for in.typ = typeID(d.plain()); d.next+1 < len(d.c.Ops); d.next++ {
			d.operand(signed, d.value()-uint32(unsign(d.c.Ops[d.next])))
		}
	default:
		return false
	}
	in.result = true
	return true
}

func (d *decoder) memoryAccess(in *inst) bool {
	in.result = true
	switch d.c.Code {
	case instAlloca:
		d.next = 2
		d.absolute()
	case instLoad, instLoadAtomic:
		d.typed()
		in.typ = typeID(d.plain())
	case instStore, instStoreAtomic:
		d.typed()
		d.typed()
		in.result = false
	case instRMWOld:
		d.typed()
		in.typ = d.untyped()
	case instRMW:
		d.typed()
		in.typ = d.typed()
	case instCmpXchg:
		d.typed()
		d.typed()
		d.untyped()
	case instVAArg:
		d.next = 1
		d.untyped()
		in.typ = typeID(d.plain())
	default:
		in.result = false
		return false
	}
	return true
}

// control reads calls, terminators, and the records between instructions.
func (d *decoder) control(in *inst) bool {
	switch code := d.c.Code; {
	case code == instCall:
		d.call(in)
	case code == instUnreachable, code == instFence:
	case code == instReturn:
		if d.more() {
			d.typed()
		}
	case code == instBranch:
		if len(d.c.Ops) > 2 {
			d.next = 2
			d.untyped()
		}
	case code == instSwitch:
		d.next = 1
		d.untyped()
		for d.next++; d.more(); d.next++ {
			d.absolute()
		}
	case code == instDeclareBlocks:
		in.class = marker
	case code == instBundle:
		in.class = marker
		d.bundle()
	case code == instLocation, code == instLocationAgain:
		in.class = location
	case isDebugRecord(code):
		if in.class = debugRecord; code == instDebugSimple {
			d.next = 3
			d.typed()
		}
	default:
		return false
	}
	return true
}

func (d *decoder) call(in *inst) {
	d.next = 1
	flags := d.plain()
	if flags&callHasFlags != 0 {
		d.next++
	}
	result, params, ok := d.m.signature(typeID(d.plain()))
	if !ok || flags&callExplicitType == 0 {
		d.c.Fail("a call has no function type")
		return
	}
	d.typed()
	target := &d.uses[len(d.uses)-1]
	target.encoding = callee
	if int64(target.id) >= int64(len(d.m.Globals)) {
		in.class = opaqueCall
	} else if strings.HasPrefix(d.m.Globals[target.id].Name, "llvm.dbg.") {
		in.class = debugCall
	}
	for _, p := range params {
		switch d.m.typ(typeID(p)).code {
		case typeLabel:
			d.next++
		case typeMetadata:
			d.node()
		default:
			d.untyped()
		}
	}
	for d.more() {
		d.typed()
	}
	in.typ, in.result = result, d.m.typ(result).code != typeVoid
}

func (d *decoder) bundle() {
	for d.next = 1; d.more(); {
		if d.c.Ops[d.next] == bundleMetadata {
			d.next++
			d.node()
		} else {
			d.typed()
		}
	}
}

func (d *decoder) value() uint32 { return d.base + uint32(len(d.types)) }

func (d *decoder) more() bool { return d.next < len(d.c.Ops) }

func (d *decoder) plain() uint64 {
	d.next++
	return field(d.c.Ops, d.next-1)
}

func (d *decoder) operand(f encoding, id uint32) {
	d.uses = append(d.uses, use{op: uint32(d.next), id: id, typ: noType, encoding: f})
	d.next++
}

func (d *decoder) absolute() { d.operand(absolute, uint32(field(d.c.Ops, d.next))) }

func (d *decoder) node() { d.operand(relativeNode, d.value()-uint32(field(d.c.Ops, d.next))) }

// untyped reads a value whose type follows from the instruction.
func (d *decoder) untyped() typeID {
	id := d.value() - uint32(field(d.c.Ops, d.next))
	d.operand(relative, id)
	u := &d.uses[len(d.uses)-1]
	switch globals := uint32(len(d.m.Globals)); {
	case id < globals || id >= d.value():
	case id < d.base:
		u.typ = d.m.constants[id-globals].typ
	default:
		u.typ = d.types[id-d.base]
	}
	return u.typ
}

// typed reads a value that is followed by its type if it is defined further on.
func (d *decoder) typed() typeID {
	t := d.untyped()
	if u := &d.uses[len(d.uses)-1]; u.id >= d.value() {
		u.typ = typeID(d.plain())
		return u.typ
	}
	return t
}

func unsign(v uint64) int64 {
	if v&1 != 0 {
		return -int64(v >> 1)
	}
	return int64(v >> 1)
}

func sign(v int64) uint64 {
	if v < 0 {
		return uint64(-v)<<1 | 1
	}
	return uint64(v) << 1
}
