package object

import (
	"bytes"
	"encoding/binary"
)

// EmbeddedBitcode returns the bitcode that a compiler left beside the machine
// code of an ELF, COFF or Mach-O object, or nil.
func EmbeddedBitcode(data []byte) []byte {
	name := ".llvmbc"
	if isMachO(data) {
		name = "__bitcode"
	}
	// -fembed-bitcode=marker leaves the section with no bitcode in it.
	if section, _ := HostSection(data, name); isBitcode(section) {
		return section
	}
	return nil
}

// HostSection returns the data of the first section of that name in an ELF,
// COFF, PE or 64-bit Mach-O file. A damaged file has no sections.
func HostSection(data []byte, name string) (section []byte, ok bool) {
	switch {
	case hasPrefix(data, elfMagic):
		if f, err := ParseELF(data); err == nil {
			return f.Section(name)
		}
	case hasPrefix(data, machO64Magic):
		return machOSection(data, name)
	case isCOFF(data):
		return coffSection(data, name)
	}
	return nil, false
}

const machO64Magic = "\xcf\xfa\xed\xfe"

func isMachO(data []byte) bool {
	switch string(data[:min(4, len(data))]) {
	case machO64Magic, "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xcf", "\xfe\xed\xfa\xce", "\xca\xfe\xba\xbe":
		return true
	}
	return false
}

func machOSection(data []byte, name string) ([]byte, bool) {
	const headerSize, segment64, segmentSize, sectionSize = 32, 0x19, 72, 80
	if len(data) < headerSize {
		return nil, false
	}
	commands, _ := slice(data, headerSize, le32(data[20:]))
	for len(commands) >= 8 {
		command, ok := slice(commands, 0, le32(commands[4:]))
		if !ok || len(command) < 8 {
			break
		}
		commands = commands[len(command):]
		if le32(command) != segment64 || len(command) < segmentSize {
			continue
		}
		for s := command[segmentSize:]; len(s) >= sectionSize; s = s[sectionSize:] {
			if string(stringAt(s, 0, 16)) == name {
				return slice(data, le32(s[48:]), binary.LittleEndian.Uint64(s[40:]))
			}
		}
	}
	return nil, false
}

func isCOFF(data []byte) bool {
	_, ok := coffHeader(data)
	return ok
}

// coffTables says where a COFF file's tables are.
type coffTables struct{ sections, count, strings uint64 }

// coffHeader reads the three kinds of header: a plain object's, which has no
// magic but its machine, a "big" object's, and the one inside a PE image.
func coffHeader(data []byte) (t coffTables, ok bool) {
	if len(data) < 20 {
		return t, false
	}
	if hasPrefix(data, "\x00\x00\xff\xff") {
		// Version 0 is an import library's member, which has no sections.
		if len(data) >= 56 && data[4] >= 2 {
			t = coffTables{sections: 56, count: le32(data[44:]), strings: le32(data[48:]) + 20*le32(data[52:])}
		}
		return t, true
	}
	var at uint64
	if hasPrefix(data, "MZ") && len(data) >= 64 {
		at = le32(data[60:]) + 4
		if pe, ok := slice(data, at-4, 24); !ok || !hasPrefix(pe, "PE\x00\x00") {
			return t, false
		}
	}
	h := data[at:]
	t = coffTables{sections: at + 20 + le16(h[16:]), count: le16(h[2:]), strings: le32(h[8:]) + 18*le32(h[12:])}
	switch le16(h) {
	case 0x8664, 0xaa64, 0xa641, 0x14c, 0x1c4: // x86-64, ARM64, ARM64EC, x86, ARM
		return t, at != 0 || le16(h[16:]) == 0
	}
	return t, at != 0
}

func coffSection(data []byte, name string) ([]byte, bool) {
	const sectionSize = 40
	t, _ := coffHeader(data)
	sections, _ := slice(data, t.sections, t.count*sectionSize)
	strings := data[min(t.strings, uint64(len(data))):]
	for s := sections; len(s) >= sectionSize; s = s[sectionSize:] {
		if string(coffName(stringAt(s, 0, 8), strings)) == name {
			return slice(data, le32(s[20:]), le32(s[16:]))
		}
	}
	return nil, false
}

// coffName resolves "/N", an offset into the string table.
func coffName(field, strings []byte) []byte {
	digits, long := bytes.CutPrefix(field, []byte("/"))
	if !long {
		return field
	}
	var offset uint32
	for _, c := range digits {
		offset = offset*10 + uint32(c-'0')
	}
	return stringAt(strings, offset, maxSectionName)
}

func le16(b []byte) uint64 { return uint64(binary.LittleEndian.Uint16(b)) }
func le32(b []byte) uint64 { return uint64(binary.LittleEndian.Uint32(b)) }
