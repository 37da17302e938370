package ptxsim

import (
	"encoding/binary"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// No two spaces share an address, whether generic or not, so an address says where it belongs.
// Those of all but the global space fit in 32 bits.
const (
	spaceBytes = 0x1000_0000
	sharedBase = 0x1000_0000
	constBase  = 0x3000_0000
	localBase  = 0x5000_0000
	paramBase  = 0x7000_0000

	sharedWindow = 0x7a00 << 32
	constWindow  = 0x7b00 << 32
	localWindow  = 0x7c00 << 32
	paramWindow  = 0x7d00 << 32
	globalBase   = 0x7f00 << 32

	codeBase, codeStride = 0x0800_0000, 16

	mostSharedBytes     = 227 << 10
	reservedSharedBytes = 1 << 10
	mostVariableBytes   = 1 << 30
	pageBytes           = 1 << 12
)

// window returns what makes an address in a space generic.
func window(space ptxir.Space) uint64 {
	switch space {
	case ptxir.SharedSpace:
		return sharedWindow
	case ptxir.ConstSpace:
		return constWindow
	case ptxir.LocalSpace:
		return localWindow
	case ptxir.ParamSpace:
		return paramWindow
	}
	return 0
}

// spaceOf returns the space that a generic address is in, or Generic if it is in none.
func spaceOf(address uint64) ptxir.Space {
	switch address &^ (1<<32 - 1) {
	case sharedWindow:
		return ptxir.SharedSpace
	case constWindow:
		return ptxir.ConstSpace
	case localWindow:
		return ptxir.LocalSpace
	case paramWindow:
		return ptxir.ParamSpace
	}
	if address-globalBase < 1<<40 {
		return ptxir.GlobalSpace
	}
	return ptxir.Generic
}

// memory is bytes, each with its unset bits.
type memory struct {
	data, unset []byte
	// unsetBy says who last stored unset bits in each word of eight bytes. Only global memory has it.
	unsetBy map[int]Fault
}

func zeroed(size int) memory {
	return memory{data: make([]byte, size), unset: make([]byte, size), unsetBy: map[int]Fault{}}
}

func fill(b []byte, with byte) {
	if len(b) > 0 {
		b[0] = with
	}
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}

func (m *memory) load(at, size int) value {
	le := binary.LittleEndian
	switch size {
	case 8:
		return value{le.Uint64(m.data[at:]), le.Uint64(m.unset[at:])}
	case 4:
		return value{uint64(le.Uint32(m.data[at:])), uint64(le.Uint32(m.unset[at:]))}
	case 2:
		return value{uint64(le.Uint16(m.data[at:])), uint64(le.Uint16(m.unset[at:]))}
	}
	return value{uint64(m.data[at]), uint64(m.unset[at])}
}

func (m *memory) store(at, size int, v value) {
	le := binary.LittleEndian
	switch size {
	case 8:
		le.PutUint64(m.data[at:], v.bits)
		le.PutUint64(m.unset[at:], v.unset)
	case 4:
		le.PutUint32(m.data[at:], uint32(v.bits))
		le.PutUint32(m.unset[at:], uint32(v.unset))
	case 2:
		le.PutUint16(m.data[at:], uint16(v.bits))
		le.PutUint16(m.unset[at:], uint16(v.unset))
	default:
		m.data[at], m.unset[at] = byte(v.bits), byte(v.unset)
	}
}

// store also notes who is to blame if the host comes to read unset bits.
func (t *thread) store(m *memory, at, size int, v value) {
	if m.store(at, size, v); v.unset != 0 && m.unsetBy != nil {
		m.unsetBy[at/8] = t.fault()
	}
}

// A region is one variable or allocation. One in shared memory has its bytes in each block.
type region struct {
	memory
	name  string
	start uint64
	size  int
	heap  bool // it came from malloc
}

// allocate gives r whole words of four bytes. Compilers turn an atomic operation on fewer bytes
// into a load and an atomic operation on the word around them, so those two may reach all of it.
func (r *region) allocate() {
	r.memory = zeroed((r.lead() + r.size + 3) &^ 3)
}

// lead returns how many bytes of its first word come before r.
func (r *region) lead() int { return int(r.start % 4) }

// own returns r's part of its memory.
func (r *region) own() memory {
	return memory{data: r.data[r.lead():][:r.size], unset: r.unset[r.lead():][:r.size]}
}

func (r *region) holds(address uint64, size int, how access) bool {
	if size == 4 && how != writing {
		return address+4 > r.start && address < r.start+uint64(r.size)
	}
	return address >= r.start && address+uint64(size) <= r.start+uint64(r.size)
}

// An addressSpace keeps an empty page on each side of its regions.
type addressSpace struct {
	base  uint64
	pages []*region
}

// place gives a region just the alignment that it asks for, so that no access is aligned by luck.
func (s *addressSpace) place(name string, size, align int) *region {
	align = max(align, 1)
	free := s.base + uint64(len(s.pages)+1)*pageBytes
	r := &region{name: name, start: oddMultiple(free, uint64(align)), size: size}
	s.pages = append(s.pages, nil)
	for s.base+uint64(len(s.pages))*pageBytes <= r.start+uint64(size) {
		s.pages = append(s.pages, r)
	}
	return r
}

// oddMultiple returns the first of align that is at least from.
func oddMultiple(from, align uint64) uint64 { return ((from+align-1)/align | 1) * align }

func (s *addressSpace) near(address uint64) *region {
	if page := (address - s.base) / pageBytes; page < uint64(len(s.pages)) {
		return s.pages[page]
	}
	return nil
}

// An access says what is done to memory.
type access uint8

const (
	reading access = iota
	writing
	atomically
)

// locate checks an access, and returns the memory and the offset that it reaches.
// The address is generic, or else one of the space.
func (t *thread) locate(space ptxir.Space, address uint64, size int, how access) (*memory, int) {
	if address&uint64(size-1) != 0 {
		fail(ErrMisaligned, "%d bytes at %s", size, t.describe(address))
	}
	in, named := address, space
	if space == ptxir.Generic {
		space = spaceOf(address)
		in -= window(space)
	}
	m := t.block.launch.module
	var r *region
	switch {
	case in-localBase < spaceBytes && (space == ptxir.LocalSpace || named == ptxir.ParamSpace):
		if how == atomically {
			fail(ErrWrongSpace, "an atomic operation on local memory")
		}
		if at := int(in - localBase); t.stack.holds(at, size) {
			return &t.stack.memory, at
		}
	case space == ptxir.GlobalSpace && spaceOf(in) == space:
		r = m.global.near(in)
	case space == ptxir.SharedSpace && in-sharedBase < spaceBytes:
		if r = m.shared.near(in); r != nil {
			r = t.block.copyOf(r)
		}
	case space == ptxir.ConstSpace && in-constBase < spaceBytes:
		r = m.constant.near(in)
	case space == ptxir.ParamSpace && in-paramBase < spaceBytes:
		r = m.param.near(in)
	case spaceOf(address) != ptxir.Generic || ownSpace(address) != ptxir.Generic:
		fail(ErrWrongSpace, "a %s access to %s", spaceName(named), t.describe(address))
	}
	if r == nil || !r.holds(in, size, how) {
		fail(ErrOutOfBounds, "%d bytes at %s", size, t.describe(address))
	}
	if how != reading && (space == ptxir.ConstSpace || space == ptxir.ParamSpace) {
		fail(ErrWrongSpace, "a write to %s, which is read-only", t.describe(address))
	}
	return &r.memory, int(in - r.start&^3)
}

// ownSpace returns the space that an address belongs to if it is not generic.
func ownSpace(address uint64) ptxir.Space {
	switch address &^ (spaceBytes - 1) {
	case sharedBase:
		return ptxir.SharedSpace
	case constBase:
		return ptxir.ConstSpace
	case localBase:
		return ptxir.LocalSpace
	case paramBase:
		return ptxir.ParamSpace
	}
	return ptxir.Generic
}

func spaceName(space ptxir.Space) string {
	if space == ptxir.Generic {
		return "generic"
	}
	return string(space)
}

// describe says what an address of any space points to.
func (t *thread) describe(address uint64) string {
	space, in, kind := ownSpace(address), address, "an address in"
	if generic := spaceOf(address); generic != ptxir.Generic {
		space, in, kind = generic, address-window(generic), "a generic address of"
	} else if space == ptxir.Generic {
		return fmt.Sprintf("%#x, which is in no space", address)
	}
	text, m := fmt.Sprintf("%#x, %s %s", address, kind, space), t.block.launch.module
	for _, s := range [...]*addressSpace{&m.global, &m.constant, &m.shared, &m.param} {
		if r := s.near(in); r != nil {
			text += fmt.Sprintf(", at offset %d of %s", int64(in-r.start), r.name)
		}
	}
	return text
}
