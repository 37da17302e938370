package fatbin

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

const (
	sectionInfo = 0x70000000 // the type of .nv.info and .nv.info.FUNCTION

	attributeParam      = 0x17 // in .nv.info.KERNEL
	attributeLargeParam = 0x45 // the same, where the parameters pass 4 KiB
	attributeArchOnly   = 0x09 // in .nv.compat

	// The ELF header changed with this ABI version: CUDA 13, and sm_100 in 12.8.
	secondLayout = 8
)

func kernelParams(info []byte) []Param {
	var params []Param
	for attribute, value := range object.CubinAttributes(info) {
		if len(value) < 12 {
			continue
		}
		switch attribute {
		case attributeParam:
			params = append(params, Param{Offset: int(u16(value[6:])), Size: int(u32(value[8:]) >> 18)})
		case attributeLargeParam:
			params = append(params, Param{Offset: int(u16(value[6:])), Size: int(u16(value[8:]))})
		}
	}
	slices.SortFunc(params, func(a, b Param) int { return a.Offset - b.Offset })
	return params
}

func cubinArch(f *object.ELF) string {
	sm, archOnly := f.Flags&0xff, f.Flags&0x800 != 0
	if f.ABIVersion >= secondLayout {
		sm, archOnly = f.Flags>>8&0xff, f.Flags&0x8 != 0
	}
	compat, _ := f.Section(".nv.compat")
	for attribute, value := range object.CubinAttributes(compat) {
		if attribute == attributeArchOnly && len(value) > 0 && value[0] != 0 {
			archOnly = true
		}
	}
	if archOnly {
		return archName(uint64(sm), flagArchOnly)
	}
	return archName(uint64(sm), 0)
}

func cubinVirtualSM(f *object.ELF) int {
	if f.ABIVersion < secondLayout {
		return int(f.Flags >> 16 & 0xff)
	} else if note, _ := f.Section(".note.nv.cuinfo"); len(note) >= 28 { // see cubinToolkit
		return int(u16(note[26:]))
	}
	return 0
}

// cubinToolkit reads the release, which is written as 130 for 13.0.
func cubinToolkit(f *object.ELF) Version {
	release := uint64(f.Version)
	if f.ABIVersion >= secondLayout {
		release = 0
		// A note's 12-byte header, "NVIDIA Corp", u16 version, u16 SM, u16 release.
		if note, _ := f.Section(".note.nv.cuinfo"); len(note) >= 30 {
			release = u16(note[28:])
		}
	}
	if release < 10 {
		return Version{}
	}
	return Version{Major: int(release / 10), Minor: int(release % 10)}
}
