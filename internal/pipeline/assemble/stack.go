package assemble

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// Attributes of a cubin's .nv.info sections.
const (
	frameSize = 0x11 // a symbol, and a size
	stackSize = 0x12 // likewise: what the driver must give a kernel
	callStack = 0x1e // a size, in a function's own section; GPUs since sm_70 have no such stack
)

const unknown = math.MaxUint32

// settleStacks gives a stack to each kernel of a linked cubin that has none, and returns their sizes.
//
// Where a kernel may recurse, as any that formats may, ptxas counts the frames that it is sure of. But
// nvlink counts none, not even the kernel's own, and the driver then gives it the default however large that frame is.
func settleStacks(cubin []byte, needs func(frames map[string]int64) map[string]int64) (map[string]int64, error) {
	f, err := object.ParseELF(cubin)
	if err != nil {
		return nil, err
	}
	symbols, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	frames, unsettled := map[string]int64{}, map[string][]byte{}
	info, _ := f.Section(".nv.info")
	for attribute, value := range object.CubinAttributes(info) {
		if len(value) != 8 || int64(binary.LittleEndian.Uint32(value)) >= int64(len(symbols)) {
			continue
		}
		name, size := symbols[binary.LittleEndian.Uint32(value)].Name, binary.LittleEndian.Uint32(value[4:])
		if attribute == frameSize {
			frames[string(name)] = int64(size)
		} else if attribute == stackSize && size == unknown {
			unsettled[string(name)] = value[4:]
		}
	}
	if len(unsettled) == 0 {
		return nil, nil
	}
	all, settled := needs(frames), map[string]int64{}
	for name, value := range unsettled {
		settled[name] = all[name]
		binary.LittleEndian.PutUint32(value, uint32(all[name]))
	}
	for s := range f.Sections() {
		if !strings.HasPrefix(string(s.Name), ".nv.info.") {
			continue
		}
		for attribute, value := range object.CubinAttributes(s.Data) {
			if attribute == callStack && len(value) == 4 && binary.LittleEndian.Uint32(value) == unknown {
				clear(value)
			}
		}
	}
	return settled, nil
}
