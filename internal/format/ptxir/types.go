package ptxir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Type is that of a register, a variable or an operation, such as ".u32".
type Type string

// The types that passes name.
const (
	Pred Type = ".pred"
	B16  Type = ".b16"
	B32  Type = ".b32"
	B64  Type = ".b64"
	U32  Type = ".u32"
	F32  Type = ".f32"
	F64  Type = ".f64"
)

// Untyped returns the type of so many bits that may hold anything.
func Untyped(bits int) Type {
	for _, t := range [...]Type{B32, B64, B16} {
		if t.Bits() == bits {
			return t // with no allocation
		}
	}
	return Type(".b" + strconv.Itoa(bits))
}

// Bits is 0 for a predicate, an opaque type or an unknown one.
func (t Type) Bits() int {
	switch t {
	case ".b8", ".u8", ".s8":
		return 8
	case ".b16", ".u16", ".s16", ".f16", ".bf16":
		return 16
	case ".b32", ".u32", ".s32", ".f32", ".f16x2", ".bf16x2", ".u16x2", ".s16x2", ".tf32":
		return 32
	case ".b64", ".u64", ".s64", ".f64", ".f32x2":
		return 64
	case ".b128":
		return 128
	}
	return 0
}

// Size is in bytes.
func (t Type) Size() int64 { return int64(t.Bits() / 8) }

// IsFloat includes pairs of floats.
func (t Type) IsFloat() bool {
	return len(t) > 2 && (t[1] == 'f' || t[2] == 'f' || t[1] == 'e')
}

// IsSigned reports whether t is a signed integer.
func (t Type) IsSigned() bool { return len(t) > 2 && t[1] == 's' }

// IsUntyped reports whether t is only a width, as ".b32" is.
func (t Type) IsUntyped() bool { return len(t) > 2 && t[1] == 'b' && t[2] != 'f' }

// IsInteger reports whether t is one integer, or untyped.
func (t Type) IsInteger() bool {
	return t.Bits() > 0 && !t.IsFloat() && !strings.HasSuffix(string(t), "x2")
}

// isType reports whether a modifier of an opcode names a type.
func isType(modifier string) bool {
	switch t := Type(strings.TrimSuffix(strings.TrimSuffix(modifier, "x2"), "x4")); t {
	case Pred, ".b1", ".u2", ".s2", ".u4", ".s4", ".e4m3", ".e5m2", ".e2m1", ".e2m3", ".e3m2", ".ue8m0":
		return true
	default:
		return t.Bits() > 0
	}
}

// A Space is a state space: a kind of storage.
type Space string

// The spaces.
const (
	// Generic is that of an access whose address says which space it is in.
	Generic       Space = ""
	RegisterSpace Space = ".reg"
	ParamSpace    Space = ".param"
	LocalSpace    Space = ".local"
	SharedSpace   Space = ".shared"
	GlobalSpace   Space = ".global"
	ConstSpace    Space = ".const"
)

// spaceOf returns the space that a word such as ".shared::cta" names, or Generic.
func spaceOf(word string) Space {
	switch space := Space(word[:nameEnd(word, min(len(word), 1))]); space {
	case RegisterSpace, ParamSpace, LocalSpace, SharedSpace, GlobalSpace, ConstSpace, ".tex":
		return space
	}
	return Generic
}

// A Param is a parameter or result.
type Param struct {
	Name  string
	Type  Type // an aggregate is an array of ".b8"
	Array bool
	Size  int64 // in bytes
	Align int   // in bytes
	// Empty is set for an array of no elements, which PTX forbids. One whose length is left open has no Size either.
	Empty bool
	// InRegister is set if it is passed in .reg, and not in .param.
	InRegister bool
}

// String returns the parameter's type, such as ".u64" or ".align 8 .b8[24]".
func (p Param) String() string {
	if !p.Array {
		return string(p.Type)
	}
	return fmt.Sprintf(".align %d %s[%d]", p.Align, p.Type, p.Size/max(p.Type.Size(), 1))
}

// sameLayout ignores types, which compilers spell differently: .b32, .u32, .f32.
func sameLayout(a, b Param) bool {
	return a.Size == b.Size && a.Array == b.Array && (!a.Array || a.Align == b.Align)
}

// A Signature is what a function takes and returns.
type Signature struct{ Results, Params []Param }

// Matches reports whether a call that is written for one can reach a function that has the other.
func (s Signature) Matches(other Signature) bool {
	return slices.EqualFunc(s.Params, other.Params, sameLayout) && slices.EqualFunc(s.Results, other.Results, sameLayout)
}

// HasEmptyParam includes the results.
func (s Signature) HasEmptyParam() bool { return s.has(func(p Param) bool { return p.Empty }) }

// IsInParamSpace reports whether all parameters and results are variables of a known size, as compilers make them.
func (s Signature) IsInParamSpace() bool {
	return !s.has(func(p Param) bool { return p.InRegister || p.Size == 0 })
}

func (s Signature) has(is func(Param) bool) bool {
	return slices.ContainsFunc(s.Params, is) || slices.ContainsFunc(s.Results, is)
}

// A Layout is the same for two signatures just if they match.
type Layout string

// Layout returns s as a key.
func (s Signature) Layout() Layout {
	var key []byte
	for _, params := range [...][]Param{s.Results, s.Params} {
		for _, p := range params {
			if key = strconv.AppendInt(key, p.Size, 10); p.Array {
				key = strconv.AppendInt(append(key, '@'), int64(p.Align), 10)
			}
			key = append(key, ',')
		}
		key = append(key, ';')
	}
	return Layout(key)
}
