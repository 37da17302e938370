package object

import (
	"encoding/binary"
	"iter"
)

// CubinAttributes yields the records of a .nv.info or .nv.compat section. Each is a
// format byte, an attribute byte and two bytes that are the value or, in
// format 4, its size.
func CubinAttributes(data []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for rest := data; len(rest) >= 4; {
			value, size := rest[2:4], 4
			if rest[0] == 4 {
				var ok bool
				if value, ok = slice(rest, 4, uint64(binary.LittleEndian.Uint16(value))); !ok {
					return
				}
				size += len(value)
			}
			if !yield(rest[1], value) {
				return
			}
			rest = rest[size:]
		}
	}
}
