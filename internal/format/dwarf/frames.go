package dwarf

import (
	"encoding/binary"
	"math"
)

// PairFrames has each function's entry (FDE) in a .debug_frame of ptxas's cite the common entry (CIE) before it, which is its own.
// It stops at anything but 64-bit DWARF.
func PairFrames(section []byte) {
	const header = 4 + 8 // a mark of that format, and the length of the rest
	common := uint64(math.MaxUint64)
	for rest := section; len(rest) >= header+8 && binary.LittleEndian.Uint32(rest) == math.MaxUint32; {
		length, cited := binary.LittleEndian.Uint64(rest[4:]), rest[header:]
		switch {
		case length < 8 || length > uint64(len(cited)):
			return
		case binary.LittleEndian.Uint64(cited) == math.MaxUint64:
			common = uint64(len(section) - len(rest))
		case common != math.MaxUint64:
			binary.LittleEndian.PutUint64(cited, common)
		}
		rest = cited[length:]
	}
}
