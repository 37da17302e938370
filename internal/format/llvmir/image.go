package llvmir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// An Image is a variable's first value as it lies in memory: bytes and
// addresses, in order, with zeros between them.
type Image struct {
	Size, Align uint64
	Pieces      []Piece
	// Opaque keeps the optimiser from assuming that the variable holds this value.
	Opaque bool
	// Unset gives the variable no first value at all.
	Unset bool
}

// A Piece of an Image is some bytes, or else an address of 64 bits.
type Piece struct {
	At    uint64
	Bytes []byte
	Address
}

// An Address is a number of bytes from a global, or from zero if Global is -1.
type Address struct {
	Global int
	Offset int64
	Space  Space // that it is an address in
	// Variant, if set, is the Name of a Need that stands in for Global.
	Variant string
}

const (
	maxConstantDepth = 10000
	maxImageWork     = 1 << 32 // bytes and constants; shared constants could make it exponential
	// gapWorthAPiece is the fewest zeros between two runs of bytes that are left out.
	gapWorthAPiece = 256
)

var errComputed = errors.New("a value is computed from an address in a way that PTX cannot express: it allows a whole address plus a constant")

// An evaluator works out constants.
type evaluator struct {
	*Definition
	layout Layout
	image  Image
	work   uint64
}

// SetImage replaces a variable's type and initialiser.
func (d *Definition) SetImage(image *Image) { d.image = image }

// HasImage reports whether SetImage has been called.
func (d *Definition) HasImage() bool { return d.image != nil }

// Undefined reports whether a variable's definition gives it no first value.
func (d *Definition) Undefined() bool {
	c := d.constant(d.m.Globals[d.global].variableField(varInit) - 1)
	return c != nil && (c.code == constUndef || c.code == constPoison)
}

// Zeroed reports whether a variable's definition says that it is all zeros.
func (d *Definition) Zeroed() bool {
	c := d.constant(d.m.Globals[d.global].variableField(varInit) - 1)
	return c != nil && c.code == constNull
}

// AddressOf returns the constant address that v is, if it is one.
func (d *Definition) AddressOf(v Value) (Address, bool) {
	a, err := (&evaluator{Definition: d, layout: d.m.Layout()}).address(uint64(v.id), 0)
	return a, err == nil && v.isOriginal()
}

func (e *evaluator) put(id uint64, t *Type, at uint64, depth int) error {
	if e.work++; depth > maxConstantDepth || e.work > maxImageWork || e.image.Size > maxImageWork {
		return fmt.Errorf("its value is nested more than %d deep, or is over %d bytes long", maxConstantDepth, uint64(maxImageWork))
	}
	c := e.constant(id)
	switch {
	case c != nil && (c.code == constNull || c.code == constUndef || c.code == constPoison):
		return nil
	case c != nil && c.bytes != nil:
		if size := uint64(len(c.bytes)); size > e.layout.Size(t) || at+size > e.image.Size {
			return errors.New("damaged bitcode: a constant does not fit its type")
		}
		e.work += uint64(len(c.bytes))
		e.image.Pieces = append(e.image.Pieces, Piece{At: at, Bytes: slices.Clip(c.bytes)})
		return nil
	case c != nil && len(t.Elems) > 0 && t.Kind != FunctionType:
		return e.putAggregate(c, t, at, depth)
	case c != nil && c.isNumber():
		return e.putBytes(at, c.number(t.Bits))
	}
	a, err := e.address(id, depth)
	switch width := e.layout.Bits(t); {
	case err != nil:
		return err
	case a.Global < 0:
		return e.putBytes(at, lowBits([]uint64{uint64(a.Offset)}, min(width, 64)))
	case width < 64:
		return errComputed
	}
	e.image.Pieces = append(e.image.Pieces, Piece{At: at, Address: a})
	return nil
}

func (e *evaluator) putAggregate(c *constant, t *Type, at uint64, depth int) error {
	element, count := t.Elems[0], uint64(len(c.ops))
	width, stride := e.layout.Bits(element), 8*e.layout.Size(element)
	if t.Kind == VectorType {
		stride = width // with no padding, even between bits
	}
	if c.isNumber() {
		count = t.Count // all alike
	}
	if t.Kind == StructType && (c.code != constAggregate || count != uint64(len(t.Elems))) || t.Kind != StructType && count > t.Count {
		return errors.New("damaged bitcode: a constant does not have its type's members")
	}
	for i := range count {
		var err error
		switch bit := i * stride; {
		case t.Kind == StructType:
			err = e.put(c.ops[i], t.Elems[i], at+e.layout.measure(t).offsets[i], depth+1)
		case c.code == constAggregate && stride%8 == 0:
			err = e.put(c.ops[i], element, at+bit/8, depth+1)
		case c.code == constAggregate:
			err = e.putBits(at, bit, e.constant(c.ops[i]).number(width))
		case c.isNumber():
			err = e.putBits(at, bit, c.number(width))
		case c.code == constData || c.code == constString || c.code == constCString:
			err = e.putBytes(at+bit/8, lowBits(c.ops[i:i+1], width))
		default:
			err = errComputed
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *constant) isNumber() bool {
	return c.code == constInteger || c.code == constWideInteger || c.code == constFloat || c.code == constByte || c.code == constWideByte
}

// number returns the bytes of an integer or a float, and zeros for any other constant.
func (c *constant) number(width uint64) []byte {
	if c == nil || !c.isNumber() {
		return nil
	}
	words := append([]uint64(nil), c.ops...)
	switch {
	case c.code != constFloat:
		for i, word := range words {
			if words[i] = uint64(unsign(word)); word == 1 {
				words[i] = 1 << 63 // minus zero
			}
		}
	case width == 80 && len(words) == 2:
		words = []uint64{words[0]<<16 | words[1]&0xffff, words[0] >> 48}
	}
	return lowBits(words, width)
}

// lowBits returns the bytes of a number of some width, less any zeros beyond its words.
func lowBits(words []uint64, width uint64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	if width < 8*uint64(len(data)) {
		if data = data[:(width+7)/8]; width%8 != 0 {
			data[width/8] &= 1<<(width%8) - 1
		}
	}
	return data
}

// putBits writes a number that may start within a byte.
func (e *evaluator) putBits(at, bit uint64, data []byte) error {
	shifted := make([]byte, len(data)+1)
	for i, b := range data {
		shifted[i], shifted[i+1] = shifted[i]|b<<(bit%8), b>>(8-bit%8)
	}
	return e.putBytes(at+bit/8, shifted)
}

// putBytes adds bytes to the image. They may share their first with what is there.
func (e *evaluator) putBytes(at uint64, data []byte) error {
	for len(data) > 0 && data[len(data)-1] == 0 {
		data = data[:len(data)-1]
	}
	if e.work += uint64(len(data)) + 1; len(data) == 0 && e.work <= maxImageWork {
		return nil
	}
	pieces := e.image.Pieces
	if n := len(pieces); n == 0 || pieces[n-1].Bytes == nil || len(pieces[n-1].Bytes) >= longString && at >= pieces[n-1].At+uint64(len(pieces[n-1].Bytes)) || at > pieces[n-1].At+uint64(len(pieces[n-1].Bytes))+gapWorthAPiece {
		pieces = append(pieces, Piece{At: at})
	}
	last, end := &pieces[len(pieces)-1], at+uint64(len(data))
	if at < last.At || end < at || end > e.image.Size || e.work > maxImageWork {
		return errors.New("damaged bitcode: a constant does not fit its type")
	}
	for last.At+uint64(len(last.Bytes)) < end {
		last.Bytes = append(last.Bytes, 0)
	}
	for i, b := range data {
		last.Bytes[at-last.At+uint64(i)] |= b
	}
	e.image.Pieces = pieces
	return nil
}

// address works out a pointer, or an integer that may be made from one.
func (e *evaluator) address(id uint64, depth int) (Address, error) {
	if id < uint64(len(e.m.Globals)) {
		return Address{Global: int(id), Space: e.m.Globals[id].Space()}, nil
	}
	c := e.constant(id)
	if e.work += 1 << 10; c == nil || depth > maxConstantDepth || e.work > maxImageWork {
		return Address{}, errComputed
	}
	if c.isStep() {
		return e.step(c, depth)
	}
	switch c.code {
	case constNull, constUndef, constPoison:
		return Address{Global: -1}, nil
	case constInteger:
		return Address{Global: -1, Offset: unsign(field(c.ops, 0))}, nil
	case constCast:
		a, err := e.address(field(c.ops, 2), depth+1)
		to := e.m.typeAt(c.typ)
		if Cast(field(c.ops, 0)) == ChangeSpace {
			a.Space = to.Space
		}
		if a.Global >= 0 && to.Kind == IntegerType && to.Bits < 64 {
			err = errComputed
		}
		return a, err
	case constBinary:
		return e.arithmetic(c, depth)
	}
	return Address{}, errComputed
}

func (e *evaluator) arithmetic(c *constant, depth int) (Address, error) {
	a, err := e.address(field(c.ops, 1), depth+1)
	b, otherErr := e.address(field(c.ops, 2), depth+1)
	switch operator := field(c.ops, 0); {
	case err != nil || otherErr != nil:
	case operator == binaryAdd && a.Global < 0:
		b.Offset += a.Offset
		return b, nil
	case operator == binaryAdd && b.Global < 0:
		a.Offset += b.Offset
		return a, nil
	case operator == binarySub && b.Global < 0:
		a.Offset -= b.Offset
		return a, nil
	case operator == binarySub && b.Global == a.Global && b.Space == a.Space:
		return Address{Global: -1, Offset: a.Offset - b.Offset}, nil
	}
	return Address{}, errComputed
}

func (c *constant) isStep() bool {
	return c.code == constGEPOld || c.code == constInboundsGEP || c.code == constGEPWithFlags || c.code == constInrangeOld || c.code == constInrangeGEP
}

// step works out a getelementptr.
func (e *evaluator) step(c *constant, depth int) (a Address, err error) {
	t, n := e.m.typeAt(typeID(field(c.ops, 0))), 0
	_ = c.eachOperand(func(op int) { // it knows every kind of getelementptr
		if err != nil {
			return
		}
		var index Address
		index, err = e.address(c.ops[op], depth+1)
		switch n++; {
		case n == 1:
			a = index
		case index.Global >= 0:
			err = errComputed
		case n == 2:
			a.Offset += index.Offset * int64(e.layout.Size(t))
		case t.Kind == StructType && uint64(index.Offset) < uint64(len(t.Elems)):
			a.Offset, t = a.Offset+int64(e.layout.measure(t).offsets[index.Offset]), t.Elems[index.Offset]
		case t.Kind == ArrayType || t.Kind == VectorType:
			t = t.Elems[0]
			a.Offset += index.Offset * int64(e.layout.Size(t))
		default:
			err = errComputed
		}
	})
	if n == 0 {
		err = errComputed
	}
	return a, err
}
