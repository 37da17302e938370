package assemble

import (
	"bytes"
	"encoding/binary"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// reservedShared is what the system keeps at the start of a block's shared memory. From sm_90, a kernel's section counts it.
const reservedShared = 1024

// countReserved gives that size to each empty section of shared memory in a cubin that nvlink has linked, as ptxas does.
// For sm_90, nvlink leaves it out if a kernel from ptxas -ewp has dynamic shared memory and no other.
func (a *assembler) countReserved(cubin []byte) {
	f, err := object.ParseELF(cubin)
	if err != nil || a.gpu.SM != 90 || a.Relocatable {
		return
	}
	const headersAt, headerSize, sizeAt = 40, 64, 32
	for s := range f.Sections() {
		if kernel, ok := bytes.CutPrefix(s.Name, []byte(sharedPrefix)); ok && s.Size == 0 && s.Type == object.SectionNoBits && !bytes.HasPrefix(kernel, []byte("reserved.")) {
			binary.LittleEndian.PutUint64(cubin[binary.LittleEndian.Uint64(cubin[headersAt:])+uint64(s.Index)*headerSize+sizeAt:], reservedShared)
		}
	}
}
