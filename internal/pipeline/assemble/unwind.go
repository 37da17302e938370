package assemble

import (
	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

// fixUnwindTables corrects those by which a debugger finds each function's frame, in a cubin that nvlink has made.
//
// For sm_90, ptxas -c works out where their entries are before it has settled their sizes, and nvlink believes it. cuda-gdb
// drops all from the first wrong entry on, and then cannot find those functions' variables.
func fixUnwindTables(cubin []byte) {
	if f, err := object.ParseELF(cubin); err == nil {
		frames, _ := f.Section(".debug_frame")
		dwarf.PairFrames(frames)
	}
}
