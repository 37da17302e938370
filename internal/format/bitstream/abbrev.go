package bitstream

import "slices"

// An abbrev says how each field of a record is packed, the code first.
type abbrev []field

type field struct {
	encoding encoding
	value    uint64 // a literal's value, or a width in bits
}

type encoding uint8

const (
	encLiteral encoding = iota
	encFixed
	encVBR
	encArray // its element type is the next, last field
	encChar6
	encBlob
)

// maxFields is several times LLVM's longest abbreviation. Literal fields take
// no bits, so without it a small file could stand for a vast one.
const maxFields = 128

const char6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"

func (c *Cursor) readAbbrev() abbrev {
	n := c.vbr(5)
	if n == 0 || n > maxFields {
		c.Fail("an abbreviation has no fields or too many")
		return nil
	}
	a := make(abbrev, n)
	for i := range a {
		a[i] = c.readField()
	}
	if !a.valid() {
		return nil // Zig defines such ones and never uses them, and LLVM objects only to a use
	}
	return a
}

func (c *Cursor) readField() field {
	if c.fixed(1) == 1 {
		return field{encLiteral, c.vbr(8)}
	}
	switch enc := encoding(c.fixed(3)); enc {
	case encFixed, encVBR:
		if width := c.vbr(5); width != 0 {
			return field{enc, width}
		}
		return field{encLiteral, 0}
	case encChar6:
		return field{enc, 6}
	case encArray, encBlob:
		return field{encoding: enc}
	default:
		c.Fail("an abbreviation has an unknown encoding")
		return field{}
	}
}

func (a abbrev) valid() bool {
	for i, f := range a {
		switch f.encoding {
		case encFixed, encVBR:
			if f.value > 32 || f.encoding == encVBR && f.value < 2 {
				return false
			}
		case encArray:
			if i == 0 || i != len(a)-2 || a[i+1].encoding == encBlob {
				return false
			}
		case encBlob:
			if i == 0 || i != len(a)-1 {
				return false
			}
		}
	}
	return true
}

func (c *Cursor) readAbbreviated(a abbrev) {
	if a == nil {
		c.Fail("a record's abbreviation is malformed")
		return
	}
	c.Code = uint32(c.scalar(a[0]))
	for i, f := range a[1:] {
		switch f.encoding {
		case encArray:
			element, n := a[i+2], c.count(1)
			if c.LongBytes > 0 && n >= c.LongBytes && i == 0 && (element.encoding == encChar6 || element.encoding == encFixed && element.value <= 8) {
				c.Blob = make([]byte, n)
				for i := range c.Blob {
					c.Blob[i] = byte(c.scalar(element))
				}
				return
			}
			c.readArray(element, n)
			return
		case encBlob:
			c.readBlob()
		default:
			c.Ops = append(c.Ops, c.scalar(f))
		}
	}
}

func (c *Cursor) readArray(element field, n uint64) {
	if element == (field{encVBR, 6}) {
		c.readOperands(n)
		return
	}
	for c.Ops = slices.Grow(c.Ops, int(n)); n > 0; n-- {
		c.Ops = append(c.Ops, c.scalar(element))
	}
}

func (c *Cursor) scalar(f field) uint64 {
	switch f.encoding {
	case encFixed:
		return c.fixed(uint(f.value))
	case encVBR:
		return c.vbr(uint(f.value))
	case encChar6:
		return uint64(char6[c.fixed(6)])
	default:
		return f.value
	}
}

func (c *Cursor) readBlob() {
	n := c.count(8)
	c.align()
	start := c.pos / 8
	c.pos += n * 8
	if c.align(); c.inBounds() {
		c.Blob = c.block.data[start : start+n : start+n]
	}
}
