package bitstream

import "encoding/binary"

// blockWidth leaves room for the four IDs that Blob may define in one block.
const blockWidth = 3

// A Writer builds a bitstream. Its output is read once and thrown away, so it
// spends no time on abbreviations, except where a blob needs one.
type Writer struct {
	buf   []byte
	bits  uint64
	nbits uint
	open  []openBlock
}

type openBlock struct {
	start   int
	abbrevs uint64
}

// NewWriter starts a stream with its magic number, and room for size bytes.
func NewWriter(magic string, size int) *Writer {
	return &Writer{buf: append(make([]byte, 0, size), magic...)}
}

// NewPart starts a stretch of a block, for Append, with room for size bytes.
func NewPart(size int) *Writer { return &Writer{buf: make([]byte, 0, size), open: []openBlock{{}}} }

// Append adds a part that ends with a block and defines no blob outside one. A block must just have ended.
func (w *Writer) Append(part *Writer) { w.buf = append(w.buf, part.buf...) }

// Bytes returns the stream. All blocks must have ended.
func (w *Writer) Bytes() []byte { return w.buf }

// Enter starts a block.
func (w *Writer) Enter(id uint64) {
	w.id(idEnterBlock)
	w.vbr(id, 8)
	w.vbr(blockWidth, 4)
	w.align()
	w.fixed(0, 32)
	w.open = append(w.open, openBlock{start: len(w.buf)})
}

// End ends the innermost block.
func (w *Writer) End() {
	w.id(idEndBlock)
	w.align()
	start := w.open[len(w.open)-1].start
	w.open = w.open[:len(w.open)-1]
	binary.LittleEndian.PutUint32(w.buf[start-4:], uint32((len(w.buf)-start)/4))
}

// Record writes a record.
func (w *Writer) Record(code uint32, ops ...uint64) {
	w.header(code, len(ops))
	w.operands(ops)
}

// operands is vbr(6) for each, in one step for those of up to three chunks.
func (w *Writer) operands(ops []uint64) {
	const more, digit = 1 << 5, 1<<5 - 1
	for _, op := range ops {
		switch {
		case op < 1<<5:
			w.fixed(op, 6)
		case op < 1<<10:
			w.fixed(op&digit|more|op>>5<<6, 12)
		case op < 1<<15:
			w.fixed(op&digit|more|(op>>5&digit|more)<<6|op>>10<<12, 18)
		default:
			w.vbr(op, 6)
		}
	}
}

// Text writes a record with one operand for each byte of s.
func (w *Writer) Text(code uint32, s string) {
	w.header(code, len(s))
	for i := range len(s) {
		w.vbr(uint64(s[i]), 6)
	}
}

// Blob writes a record that ends in a blob. A block can hold four of them.
func (w *Writer) Blob(code uint32, ops []uint64, blob []byte) {
	w.id(idDefineAbbrev)
	w.vbr(uint64(len(ops)+2), 5)
	for _, literal := range append([]uint64{uint64(code)}, ops...) {
		w.fixed(1, 1)
		w.vbr(literal, 8)
	}
	w.fixed(uint64(encBlob)<<1, 4)

	block := &w.open[len(w.open)-1]
	w.id(idFirstDefined + block.abbrevs)
	block.abbrevs++
	w.vbr(uint64(len(blob)), 6)
	w.align()
	w.buf = append(w.buf, blob...)
	w.buf = append(w.buf, make([]byte, -len(blob)&3)...)
}

func (w *Writer) header(code uint32, n int) {
	w.id(idUnabbreviated)
	w.operands([]uint64{uint64(code), uint64(n)})
}

func (w *Writer) id(id uint64) {
	if len(w.open) == 0 {
		w.fixed(id, topWidth)
	} else {
		w.fixed(id, blockWidth)
	}
}

func (w *Writer) fixed(v uint64, width uint) {
	w.bits |= v << (w.nbits & 63)
	if w.nbits += width; w.nbits >= 32 {
		w.buf = binary.LittleEndian.AppendUint32(w.buf, uint32(w.bits))
		w.bits >>= 32
		w.nbits -= 32
	}
}

func (w *Writer) vbr(v uint64, width uint) {
	more := uint64(1) << ((width - 1) & 63)
	for ; v >= more; v >>= (width - 1) & 63 {
		w.fixed(v&(more-1)|more, width)
	}
	w.fixed(v, width)
}

func (w *Writer) align() {
	if w.nbits > 0 {
		w.fixed(0, 32-w.nbits)
	}
}

// PackLengths is the inverse of [Lengths].
func PackLengths(lengths []uint64) []byte {
	w := Writer{buf: make([]byte, 0, len(lengths)+8)}
	w.operands(lengths)
	w.align()
	return w.buf
}
