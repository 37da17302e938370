package hostobj

import (
	"fmt"
	"hash/fnv"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// A Link is the result of a device link, and what it must register.
type Link struct {
	Machine uint16
	Fatbin  []byte
	Modules []string // distinct
	Records []Record // in any order; a template's comes from every object that uses it
	// HasPTX is set if Fatbin has the whole program as PTX, so that the driver is not to link the modules' own.
	HasPTX bool
	// Flags are more symbols to define, whose being there is all that they say.
	Flags []string
}

// A machine is the code for one host, from asm/.
type machine struct {
	absolute    uint32 // the relocation type of a 64-bit address
	code, thunk routine
	count       uint64 // the offset in code of the entry for a constructor with no module
}

type routine struct {
	bytes       string
	relocations []relocation
}

// Supported reports whether Write knows the ELF machine.
func Supported(machine uint16) bool {
	return machine == object.MachineAMD64 || machine == object.MachineARM64
}

// Anchor returns a symbol of l's object that nothing else defines. Objects of
// clang's new offload driver must be made to refer to it, or a host linker will
// leave l's object in its archive; see Require.
func (l *Link) Anchor() string {
	h := fnv.New64a()
	for _, id := range l.Modules {
		_, _ = h.Write([]byte(id))
	}
	for _, r := range l.Records {
		_, _ = h.Write([]byte(r.Symbol))
	}
	return fmt.Sprintf("%s%016x", anchorPrefix, h.Sum64())
}

// Write returns the device-link object, and the symbols that it defines.
//
// Its code is fixed, and walks these tables in .data:
//
//	state      handle, constructors still to come, &wrapper, and the ends of
//	           the next three tables
//	modules    for each: callback, &its wrapper, &its slot in prelinked
//	kernels    for each: &record, 0
//	variables  for each: &record, u32 extern, u32 constant
//	prelinked  each module's own fatbin, then null. The driver links these
//	           again on a GPU that the linked fatbin has no code for.
func (l *Link) Write() (data []byte, defines []string, err error) {
	if !Supported(l.Machine) {
		return nil, nil, fmt.Errorf("cannot write a device-link object for ELF machine %d", l.Machine)
	}
	m := &amd64
	if l.Machine == object.MachineARM64 {
		m = &arm64
	}
	b := newBuilder(l.Machine, m.absolute)
	text := b.section(".text", object.SectionProgBits, flagAlloc|flagExecute, 16)
	state := b.section(".data", object.SectionProgBits, flagAlloc|flagWrite, 8)
	wrapper := b.section(".nvFatBinSegment", object.SectionProgBits, flagAlloc|flagWrite, 8)
	fatbin := b.section(".nv_fatbin", object.SectionProgBits, flagAlloc, 8)
	ids := b.section("__nv_module_id", object.SectionProgBits, flagAlloc, 1)
	b.section(".note.GNU-stack", object.SectionProgBits, 0, 1)

	fatbin.data = l.Fatbin
	prelinked := l.writeTables(b, state, wrapper)
	l.writeWrapper(wrapper, fatbin.at(0), prelinked)
	b.code(text, m.code, map[string]address{"state": state.at(0)})
	for i, id := range l.Modules {
		b.define(registerPrefix+id, text.at(len(text.data)), len(m.thunk.bytes))
		b.code(text, m.thunk, map[string]address{"code": text.at(0), "module": state.at(stateSize + i*moduleSize)})
		// This tells a later nvlink that the module is taken care of.
		ids.data = append(ids.data, "def "+id+"\x00"...)
	}
	if len(l.Records) > 0 {
		// The earliest priority that is not the C library's: kernels must be
		// known before the program's own constructors launch them.
		b.section(".init_array.00101", sectionInitArray, flagAlloc|flagWrite, 8).pointer(text.at(int(m.count)))
		b.define(l.Anchor(), text.at(int(m.count)), 0)
	}
	for _, flag := range l.Flags {
		b.define(flag, text.at(0), 0)
	}
	return b.bytes(), b.defined, nil
}

// WriteRelocatable returns an object that brings l's fatbin to a later device link. It asks
// that link to register l's modules, whose own objects then go to the host linker alone.
func (l *Link) WriteRelocatable() []byte {
	m := &amd64
	if l.Machine == object.MachineARM64 {
		m = &arm64
	}
	b := newBuilder(l.Machine, m.absolute)
	fatbin := b.section("__nv_relfatbin", object.SectionProgBits, flagAlloc, 8)
	ids := b.section("__nv_module_id", object.SectionProgBits, flagAlloc, 1)
	(&Link{}).writeWrapper(b.section(".nvFatBinSegment", object.SectionProgBits, flagAlloc|flagWrite, 8), fatbin.at(0), address{})
	b.section(".note.GNU-stack", object.SectionProgBits, 0, 1)
	fatbin.data = l.Fatbin
	for _, id := range l.Modules {
		ids.appendString(id)
		b.external(registerPrefix+id, 0)
	}
	return b.bytes()
}

const (
	stateSize  = 48
	moduleSize = 24
	recordSize = 16
)

// writeTables fills s and returns the address of the prelinked table.
func (l *Link) writeTables(b *builder, s, wrapper *section) address {
	kernels, variables := distinct(l.Records)
	modulesEnd := stateSize + len(l.Modules)*moduleSize
	kernelsEnd := modulesEnd + len(kernels)*recordSize
	variablesEnd := kernelsEnd + len(variables)*recordSize

	s.word(0)
	s.word(uint64(len(l.Modules) + min(len(l.Records), 1)))
	s.pointer(wrapper.at(0), s.at(modulesEnd), s.at(kernelsEnd), s.at(variablesEnd))
	for i, id := range l.Modules {
		s.word(0)
		s.pointer(b.external(wrapperPrefix+id, 0), s.at(variablesEnd+8*i))
	}
	for _, r := range append(kernels, variables...) {
		s.pointer(b.external(r.Symbol, r.Offset))
		s.word(bit(r.Extern) | bit(r.Constant)<<32)
	}
	for range len(l.Modules) + 1 {
		s.word(0)
	}
	return s.at(variablesEnd)
}

// writeWrapper writes what __cudaRegisterFatBinary takes: a magic, a version
// and the fatbin. Version 2 has the prelinked table too.
func (l *Link) writeWrapper(s *section, fatbin, prelinked address) {
	const magic = 0x466243b1
	if len(l.Modules) == 0 || l.HasPTX {
		s.word(1<<32 | magic)
		s.pointer(fatbin)
		s.word(0)
		return
	}
	s.word(2<<32 | magic)
	s.pointer(fatbin, prelinked)
}

func distinct(records []Record) (kernels, variables []Record) {
	seen := make(map[string]bool, len(records))
	for _, r := range records {
		switch {
		case seen[r.Symbol]:
		case r.Kernel:
			kernels = append(kernels, r)
		default:
			variables = append(variables, r)
		}
		seen[r.Symbol] = true
	}
	return kernels, variables
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
