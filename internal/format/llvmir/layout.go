package llvmir

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// A Layout says how types lie in the GPU's memory. It is not safe for concurrent use.
//
// It is an interface so that it has no zero value that works. A data layout with no entries is
// LLVM's default, which aligns an i64 to 4 bytes, and so is wrong for too few types to be noticed.
type Layout interface {
	// Size returns the distance between two elements of an array of t, in bytes.
	Size(t *Type) uint64
	// Align returns the alignment that t needs, in bytes.
	Align(t *Type) uint64
	// Bits returns the width of a scalar or a vector.
	Bits(t *Type) uint64
	// Offset returns where a member of an aggregate lies, in bytes.
	Offset(t *Type, indexes []uint64) uint64

	measure(t *Type) extent
}

// NewLayout returns NVPTX's layout in a major version of LLVM. The versions differ only in
// integers of over 128 bits, and in pointers to tensor memory.
func NewLayout(llvm int) Layout { return parseLayout(target.DataLayout(llvm)) }

// Layout returns NVPTX's layout in the LLVM that wrote m, for use before the link has chosen its own.
func (m *Module) Layout() Layout { return NewLayout(m.LLVMVersion()) }

// A dataLayout is a parsed "target datalayout".
type dataLayout struct {
	bigEndian bool
	// specs holds sizes and alignments in bits, by a letter and a number: {'i', 64}, {'p', 3}.
	specs    map[specKey]spec
	measured map[*Type]extent
}

type specKey struct {
	letter byte
	number uint64
}

type spec struct{ size, align uint64 }

// An extent is in bytes.
type extent struct {
	size, align uint64
	offsets     []uint64 // of a struct's members
}

// parseLayout reads a data layout. It passes over what has no bearing on sizes and offsets.
func parseLayout(text string) *dataLayout {
	l := &dataLayout{specs: map[specKey]spec{}, measured: map[*Type]extent{}}
	for item := range strings.SplitSeq(text, "-") {
		if item == "" {
			continue
		}
		var n [3]uint64
		for i, word := range strings.SplitN(item[1:], ":", 4) {
			if i < len(n) {
				n[i], _ = strconv.ParseUint(word, 10, 24)
			}
		}
		switch key := (specKey{item[0], n[0]}); key.letter {
		case 'E':
			l.bigEndian = true
		case 'p':
			l.specs[key] = spec{n[1], n[2]}
		case 'i', 'f', 'v', 'a':
			l.specs[key] = spec{n[0], n[1]}
		}
	}
	return l
}

func (l *dataLayout) Size(t *Type) uint64 { return l.measure(t).size }

func (l *dataLayout) Align(t *Type) uint64 { return l.measure(t).align }

func (l *dataLayout) Bits(t *Type) uint64 {
	switch t.Kind {
	case PointerType:
		return l.pointer(t.Space).size
	case VectorType:
		return t.Count * l.Bits(t.Elems[0])
	}
	return t.Bits
}

func (l *dataLayout) pointer(space Space) spec {
	for _, space := range [...]Space{space, Generic} {
		if s, ok := l.specs[specKey{'p', uint64(space)}]; ok {
			return s
		}
	}
	return spec{64, 64}
}

// integerAlign is that of the narrowest integer listed which is wide enough, or else of the widest.
func (l *dataLayout) integerAlign(width uint64) (align uint64) {
	for w := uint64(8); w <= 1<<10; w *= 2 {
		s, listed := l.specs[specKey{'i', w}]
		if !listed && w <= 64 {
			s, listed = spec{w, min(w, 32)}, true
		}
		if listed {
			if align = s.align; w >= width {
				break
			}
		}
	}
	return align
}

func (l *dataLayout) measure(t *Type) extent {
	e, known := l.measured[t]
	if known {
		return e
	}
	width := l.Bits(t)
	e.size, e.align = (width+7)/8, 1
	switch t.Kind {
	case IntegerType:
		e.align = l.integerAlign(width) / 8
	case PointerType:
		e.align = l.pointer(t.Space).align / 8
	case FloatType, VectorType:
		letter := byte('f')
		if t.Kind == VectorType {
			letter = 'v'
		}
		e.align = 1 << bits.Len64(max(e.size, 1)-1)
		if s, ok := l.specs[specKey{letter, width}]; ok {
			e.align = s.align / 8
		}
	case ArrayType:
		element := l.measure(t.Elems[0])
		e.size, e.align = t.Count*element.size, element.align
	case StructType:
		e = l.measureStruct(t)
	}
	e.align = max(e.align, 1)
	e.size = roundUp(e.size, e.align)
	l.measured[t] = e
	return e
}

func (l *dataLayout) measureStruct(t *Type) (e extent) {
	for _, member := range t.Elems {
		m := l.measure(member)
		if !t.Packed {
			e.size, e.align = roundUp(e.size, m.align), max(e.align, m.align, l.specs[specKey{letter: 'a'}].align/8)
		}
		e.offsets, e.size = append(e.offsets, e.size), e.size+m.size
	}
	return e
}

func roundUp(n, to uint64) uint64 { return (n + to - 1) / to * to }
