// Package bitstream reads and writes LLVM's bitstream container: nested
// blocks of records, each a code and a list of integers, packed at bit
// granularity. It knows nothing of what the records mean.
package bitstream

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The abbreviation IDs that every block has.
const (
	idEndBlock = iota
	idEnterBlock
	idDefineAbbrev
	idUnabbreviated
	idFirstDefined
)

const (
	blockInfoID = 0
	codeSetBID  = 1
	topWidth    = 2
)

// An Error is damage at a place in the stream.
type Error struct {
	Offset int // in bytes, from the magic number
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("damaged bitcode at byte %d: %s", e.Offset, e.Reason)
}

// A Block is the place of a block in a stream. Its length is in its header,
// so a block that is never opened costs nothing.
type Block struct {
	ID         uint64
	data       []byte
	start, end uint64 // in bits
	width      uint
	info       blockInfo
}

// blockInfo holds the abbreviations that a BLOCKINFO block gives to all blocks
// of an ID.
type blockInfo map[uint64][]abbrev

// Size returns the length of the block's contents in bytes.
func (b Block) Size() int { return int((b.end - b.start) / 8) }

// Open returns a cursor before the block's first entry. The zero Block is empty.
func (b Block) Open() *Cursor {
	return &Cursor{block: b, pos: b.start, abbrevs: slices.Clip(b.info[b.ID]), done: b.data == nil}
}

// A Cursor steps through the records and sub-blocks of one block.
type Cursor struct {
	// IsBlock tells whether the current entry is Sub, or else a record.
	IsBlock bool
	Sub     Block
	// Code, Ops and Blob are the current record. Next reuses Ops.
	Code uint32
	Ops  []uint64
	Blob []byte
	// LongBytes, if set, is the length from which a record that is one array of bytes comes as a new Blob, in an eighth of the room.
	LongBytes uint64

	block   Block
	pos     uint64
	abbrevs []abbrev
	top     bool
	done    bool
	err     error
}

// Open returns a cursor on the top level of data, after its four-byte magic number.
func Open(data []byte) *Cursor {
	c := Block{data: data, start: 32, end: uint64(len(data)) * 8, width: topWidth}.Open()
	c.top = true
	return c
}

// Err returns the damage that stopped Next, if any.
func (c *Cursor) Err() error { return c.err }

// Fail stops the cursor with an error at its position. The first error stays.
func (c *Cursor) Fail(reason string) {
	if c.err == nil {
		c.err = &Error{Offset: int(min(c.pos, c.block.end) / 8), Reason: reason}
	}
	c.done = true
}

// Next moves to the next entry. It returns false at the block's end or at damage.
func (c *Cursor) Next() bool {
	for !c.done {
		// Archivers pad members, and no block fits in eight bytes.
		if c.top && c.pos+64 >= c.block.end {
			return false
		}
		switch id := c.fixed(c.block.width); {
		case c.top && id == idEndBlock:
			c.done = true
		case c.top && id != idEnterBlock:
			c.Fail("a record stands outside any block")
		case id >= idUnabbreviated:
			c.readRecord(id)
			return c.inBounds()
		case id == idEndBlock:
			c.inBounds()
			c.done = true
		case id == idDefineAbbrev:
			c.abbrevs = append(c.abbrevs, c.readAbbrev())
		default:
			if c.readBlockHeader(); c.err == nil && c.Sub.ID != blockInfoID {
				return true
			}
			c.readBlockInfo()
		}
	}
	return false
}

func (c *Cursor) inBounds() bool {
	if c.pos > c.block.end {
		c.Fail("a record runs past the end of its block")
	}
	return c.err == nil
}

func (c *Cursor) readBlockHeader() {
	id, width := c.vbr(8), c.vbr(4)
	c.align()
	size := c.fixed(32) * 32
	switch {
	case c.pos+size > c.block.end:
		c.Fail(fmt.Sprintf("a block of %d bytes is cut short", size/8))
	case width < 2 || width > 32:
		c.Fail(fmt.Sprintf("a block has abbreviation IDs of %d bits", width))
	default:
		c.IsBlock = true
		c.Sub = Block{ID: id, data: c.block.data, start: c.pos, end: c.pos + size, width: uint(width), info: c.block.info}
		c.pos += size
	}
}

func (c *Cursor) readBlockInfo() {
	if c.err != nil {
		return
	}
	in, info := c.Sub.Open(), blockInfo{}
	var target uint64
	for in.inBounds() {
		switch in.fixed(in.block.width) {
		case idEndBlock:
			c.block.info = info
			return
		case idDefineAbbrev:
			info[target] = append(info[target], in.readAbbrev())
		case idUnabbreviated:
			if in.readRecord(idUnabbreviated); in.Code == codeSetBID && len(in.Ops) > 0 {
				target = in.Ops[0]
			}
		default:
			in.Fail("the BLOCKINFO block holds an unexpected entry")
		}
	}
	c.err, c.done = in.err, true
}

func (c *Cursor) readRecord(id uint64) {
	c.IsBlock, c.Blob, c.Ops = false, nil, c.Ops[:0]
	if id == idUnabbreviated {
		c.Code = uint32(c.vbr(6))
		c.readOperands(c.count(6))
		return
	}
	if id -= idFirstDefined; id >= uint64(len(c.abbrevs)) {
		c.Fail(fmt.Sprintf("a record uses abbreviation %d, which is not defined", id+idFirstDefined))
		return
	}
	c.readAbbreviated(c.abbrevs[id])
}

// readOperands adds n numbers in chunks of six bits, as most of a module is. Few have more than three.
func (c *Cursor) readOperands(n uint64) {
	const more, digit = 1 << 5, 1<<5 - 1
	first := len(c.Ops)
	c.Ops = slices.Grow(c.Ops, int(n))[:first+int(n)]
	for i, ops := 0, c.Ops[first:]; i < len(ops); i++ {
		switch w := c.peek(); {
		case w&more == 0:
			ops[i], c.pos = w&digit, c.pos+6
		case w&(more<<6) == 0:
			ops[i], c.pos = w&digit|w>>1&(digit<<5), c.pos+12
		case w&(more<<12) == 0:
			ops[i], c.pos = w&digit|w>>1&(digit<<5)|w>>2&(digit<<10), c.pos+18
		default:
			ops[i] = c.vbr(6)
		}
	}
}

// count reads a length, and refuses one whose elements cannot fit in the block.
func (c *Cursor) count(elementBits uint64) uint64 {
	n := c.vbr(6)
	if !c.inBounds() || n > c.block.end || n*elementBits > c.block.end-c.pos {
		c.Fail(fmt.Sprintf("a record of %d elements does not fit in its block", n))
		return 0
	}
	return n
}

func (c *Cursor) align() { c.pos = (c.pos + 31) &^ 31 }

// peek returns the next 57 bits or more. Past the end they are zero.
func (c *Cursor) peek() uint64 {
	if at := c.pos >> 3; at+8 <= uint64(len(c.block.data)) {
		return binary.LittleEndian.Uint64(c.block.data[at:]) >> (c.pos & 7)
	}
	var tail [8]byte
	copy(tail[:], c.block.data[min(c.pos>>3, uint64(len(c.block.data))):])
	return binary.LittleEndian.Uint64(tail[:]) >> (c.pos & 7)
}

func (c *Cursor) fixed(width uint) uint64 {
	v := c.peek() & (1<<(width&63) - 1)
	c.pos += uint64(width)
	return v
}

// vbr reads chunks of width bits, each with "more follows" in its top bit.
func (c *Cursor) vbr(width uint) uint64 {
	more := uint64(1) << ((width - 1) & 63)
	var v, w uint64
	for shift, left := uint(0), uint(0); shift < 64; shift += width - 1 {
		if left < width {
			w, left = c.peek(), 57
		}
		chunk := w & (2*more - 1)
		w, left, c.pos = w>>(width&63), left-width, c.pos+uint64(width)
		v |= (chunk &^ more) << shift
		if chunk&more == 0 {
			return v
		}
	}
	c.Fail("a number is longer than 64 bits")
	return 0
}

// Lengths reads n six-bit variable-width numbers from data, the form in which
// a blob of strings holds their lengths. It reports whether all n were there.
func Lengths(data []byte, n uint64) ([]uint64, bool) {
	c := Block{data: data, end: uint64(len(data)) * 8}.Open()
	if n > c.block.end/6 {
		return nil, false
	}
	c.readOperands(n)
	return c.Ops, c.inBounds()
}
