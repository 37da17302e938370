package ptxir

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// A Datum is one element of a variable's initialiser.
type Datum struct {
	Offset int64 // in the variable, in bytes
	Size   int   // in bytes
	// Value is the element's bits, or what is added to the address of Symbol.
	Value  uint64
	Symbol string
	// Generic is set if the address is a generic one, and not that in the symbol's own space.
	Generic bool
	// Mask picks the bits of the sum that the element holds, as 0xFF00(name) does. It is 0 if it holds all.
	Mask uint64
}

// Bits returns what d holds, given the address of its symbol, or 0 if it has none.
func (d Datum) Bits(address uint64) uint64 {
	if d.Mask == 0 {
		return address + d.Value
	}
	return (address + d.Value) & d.Mask >> bits.TrailingZeros64(d.Mask)
}

// Initialiser returns the elements that a variable is given. The rest of it is zero.
func (s *Symbol) Initialiser() ([]Datum, error) {
	p := initialiserParser{parser: parser{scanner: scan(s.text)}}
	l := p.declarator(p.varType())
	if p.element = l.Type; p.accept("=") {
		p.value(0, strides(l))
		p.expect(";")
	}
	if p.err != nil {
		return nil, fmt.Errorf("the initialiser of %s: %w", s.Name, p.err)
	}
	for _, d := range p.data {
		if d.Offset+int64(d.Size) > s.DataSize {
			return nil, fmt.Errorf("the initialiser of %s is longer than its %d bytes", s.Name, s.DataSize)
		}
	}
	return p.data, nil
}

// strides returns the bytes between the elements of each level of braces, the outermost first.
func strides(l Local) []int64 {
	lengths := strings.Split(l.dimensions, "[")[1:]
	if l.Lanes > 1 {
		lengths = append(lengths, strconv.Itoa(l.Lanes))
	}
	out, size := make([]int64, len(lengths)), l.Type.Size()
	for i := len(lengths) - 1; i >= 0; i-- {
		n, _ := parseInteger(strings.Trim(lengths[i], "] \t\n")) // only the outermost may be open
		out[i], size = size, size*n
	}
	return out
}

type initialiserParser struct {
	parser
	element Type
	data    []Datum
}

func (p *initialiserParser) value(offset int64, strides []int64) {
	if len(strides) == 0 {
		d := Datum{Offset: offset, Size: int(p.element.Size())}
		p.scalar(&d)
		p.data = append(p.data, d)
		return
	}
	p.expect("{")
	if !p.is('{') { // a flat list may fill several dimensions
		strides = strides[len(strides)-1:]
	}
	for more := !p.is('}'); more; more = p.acceptByte(',') {
		p.value(offset, strides[1:])
		offset += strides[0]
	}
	p.expect("}")
}

func (p *initialiserParser) scalar(d *Datum) {
	var o Operand
	if p.kind == tokName {
		if d.Symbol = p.take(tokName, "a name").of(p.src); d.Symbol == "generic" && p.acceptByte('(') {
			d.Symbol, d.Generic = p.take(tokName, "a name").of(p.src), true
			p.expect(")")
		}
		if p.is('+') && !p.offset(&o) {
			p.expected("an offset")
		}
		d.Value = uint64(o.Value)
		return
	}
	ok := p.number(&o)
	if ok && d.Mask == 0 && o.Value != 0 && p.acceptByte('(') {
		d.Mask = uint64(o.Value)
		p.scalar(d)
		p.expect(")")
	} else if d.Value, ok = o.Constant(p.element); !ok {
		p.expected("a number or an address")
	}
}

// Constant returns the bits of a number as a value of a type. It reports false for any other operand.
func (o Operand) Constant(t Type) (uint64, bool) {
	var x float64
	switch text, negative := strings.CutPrefix(strings.ToLower(o.Text), "-"); {
	case o.Kind == Integer && t != F32 && t != F64:
		return uint64(o.Value), true
	case o.Kind == Integer:
		x = float64(o.Value)
	case o.Kind != Float:
		return 0, false
	case strings.HasPrefix(text, "0f"), strings.HasPrefix(text, "0d"):
		width := 32
		if text[1] == 'd' {
			width = 64
		}
		n, err := strconv.ParseUint(text[2:], 16, width)
		if negative {
			n ^= 1 << (width - 1)
		}
		if err != nil || width == t.Bits() { // with no conversion, which could change a NaN
			return n, err == nil
		}
		if x = math.Float64frombits(n); width == 32 {
			x = float64(math.Float32frombits(uint32(n)))
		}
	default:
		var err error
		if x, err = strconv.ParseFloat(o.Text, 64); err != nil {
			return 0, false
		}
	}
	if t.Bits() == 32 {
		return uint64(math.Float32bits(float32(x))), true
	}
	return math.Float64bits(x), t.Bits() == 64
}
