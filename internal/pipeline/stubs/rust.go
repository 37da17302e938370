package stubs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// This file knows how rustc describes the types of core and of the device crate.

const deviceCrate = "ptxlink_device"

// mostDepth bounds each walk into a type, which only damaged debug information could make endless.
const mostDepth = 64

func crateOf(t *llvmir.DebugType) string {
	if len(t.Scope) == 0 {
		return ""
	}
	return t.Scope[0]
}

// nameIn returns the name of one of a crate's types without its generic arguments, and "" for any other type.
func nameIn(crate string, t *llvmir.DebugType) string {
	if crateOf(t) != crate {
		return ""
	}
	name, _, _ := strings.Cut(t.Name, "<")
	return name
}

// fields returns those of a struct or a union that have a size.
func fields(t *llvmir.DebugType) []llvmir.DebugMember {
	return slices.DeleteFunc(slices.Clone(t.Members), func(m llvmir.DebugMember) bool { return m.Type == nil || m.Type.Size == 0 })
}

// onlyField returns the type of a field that is all of a struct or a union, or nil.
func onlyField(t *llvmir.DebugType) *llvmir.DebugType {
	if t.Kind != llvmir.DebugStruct && t.Kind != llvmir.DebugUnion {
		return nil
	}
	if all := fields(t); len(all) == 1 && all[0].Type.Size == t.Size && all[0].Type.Align == t.Align {
		return all[0].Type
	}
	return nil
}

// unwrap looks through cells, atomics, MaybeUninit, an Option of a pointer and the like, which mean nothing to C++.
func unwrap(t *llvmir.DebugType) *llvmir.DebugType {
	for range mostDepth {
		var inner *llvmir.DebugType
		switch core := nameIn("core", t); {
		case core == "Option" && t.Kind == llvmir.DebugVariants && len(t.Members) == 2 && t.Members[0].HasValue && t.Members[0].Value == 0 && t.Members[1].Type != nil &&
			t.Base != nil && t.Base.Size == t.Size:
			inner = onlyField(t.Members[1].Type) // None is null, or zero
		case core == "NonNull" && onlyField(t) != nil:
			pointer := *onlyField(t)
			pointer.Name = strings.Replace(pointer.Name, "*const ", "*mut ", 1)
			inner = &pointer
		case core != "", slices.Contains([]string{"Atomic", "Constant", "InPlace"}, nameIn(deviceCrate, t)):
			inner = onlyField(t)
		}
		if inner == nil {
			break
		}
		t = inner
	}
	return t
}

func isScalar(t *llvmir.DebugType) bool {
	kind := unwrap(t).Kind
	return kind == llvmir.DebugBasic || kind == llvmir.DebugPointer || kind == llvmir.DebugEnum
}

// holds reports whether t is a type that matches, or has one within it.
func holds(t *llvmir.DebugType, matches func(*llvmir.DebugType) bool) bool {
	seen := map[*llvmir.DebugType]bool{}
	var visit func(t *llvmir.DebugType) bool
	visit = func(t *llvmir.DebugType) bool {
		if t == nil || seen[t] {
			return false
		}
		seen[t] = true
		return matches(t) || t.Kind == llvmir.DebugArray && visit(t.Base) || slices.ContainsFunc(t.Members, func(m llvmir.DebugMember) bool { return visit(m.Type) })
	}
	return visit(t)
}

// An access is what a kernel may do with memory. Each is the name of a constant in launch.h.
type access string

const (
	reads     access = "reads"
	shares    access = "shares" // through atomics
	owns      access = "owns"
	rawReads  access = "raw_reads"
	rawWrites access = "raw_writes"
)

// A buffer is what a reference, a pointer, a slice or an Out leads to.
type buffer struct {
	element *llvmir.DebugType
	access  access
	// shape is "slice", "matrix", or "" for a pointer alone.
	shape string
	// partition is that of an Out, as in Tiles<2, 1>.
	partition *llvmir.DebugType
}

var slicePattern = regexp.MustCompile(`^(&|&mut |\*const |\*mut )(\[.*\]|str)$`)

// bufferOf returns nil if t leads to none.
func bufferOf(t *llvmir.DebugType) *buffer {
	t = unwrap(t)
	b := &buffer{}
	switch all := fields(t); {
	case nameIn(deviceCrate, t) == "Out" && len(t.Arguments) == 2:
		b = &buffer{element: t.Arguments[0], access: owns, shape: "slice", partition: t.Arguments[1]}
		if t.Size > 16 {
			b.shape = "matrix"
		}
		return b
	case t.Kind == llvmir.DebugPointer:
		b.element = t.Base
	case t.Kind == llvmir.DebugStruct && slicePattern.MatchString(t.Name) && len(all) == 2 && all[0].Type.Kind == llvmir.DebugPointer:
		if b.element, b.shape = all[0].Type.Base, "slice"; strings.HasSuffix(t.Name, "str") {
			b.element = &llvmir.DebugType{Kind: llvmir.DebugBasic, Name: "str", Size: 1, Align: 1}
		}
	default:
		return nil
	}
	switch {
	case strings.HasPrefix(t.Name, "*mut "):
		b.access = rawWrites
	case !strings.HasPrefix(t.Name, "&"):
		b.access = rawReads
	case strings.HasPrefix(t.Name, "&mut "):
		b.access = owns
	case holds(b.element, func(t *llvmir.DebugType) bool { return nameIn("core", t) == "UnsafeCell" }):
		b.access = shares
	default:
		b.access = reads
	}
	return b
}

// genericArguments returns those of a generic kernel's instance, if t is the type in which #[kernel] lists them.
func genericArguments(t *llvmir.DebugType) []llvmir.DebugMember {
	if nameIn(deviceCrate, t) != "Arguments" || len(t.Arguments) != 1 {
		return nil
	}
	return t.Arguments[0].Members
}

var numberPattern = regexp.MustCompile(`-?\d+`)

// constArguments returns the numbers in a name such as Tiles<2, 1>. Debug information has them nowhere else.
func constArguments(t *llvmir.DebugType) (numbers []int64) {
	for _, digits := range numberPattern.FindAllString(t.Name, -1) {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// basicTypes are C++'s names for Rust's.
var basicTypes = map[string]string{
	"u8": "uint8_t", "u16": "uint16_t", "u32": "uint32_t", "u64": "uint64_t", "u128": "__uint128_t", "usize": "size_t",
	"i8": "int8_t", "i16": "int16_t", "i32": "int32_t", "i64": "int64_t", "i128": "__int128_t", "isize": "ptrdiff_t",
	"f32": "float", "f64": "double", "bool": "bool", "char": "char32_t", "str": "char",
}

// A cudaType is CUDA's own name for one of the device crate's.
type cudaType struct{ name, header string }

var cudaTypes = map[string]cudaType{
	"F16": {"__half", "cuda_fp16.h"}, "F16x2": {"__half2", "cuda_fp16.h"},
	"Bf16": {"__nv_bfloat16", "cuda_bf16.h"}, "Bf16x2": {"__nv_bfloat162", "cuda_bf16.h"},
	"F8E4M3": {"__nv_fp8_e4m3", "cuda_fp8.h"}, "F8E4M3x2": {"__nv_fp8x2_e4m3", "cuda_fp8.h"},
	"F8E5M2": {"__nv_fp8_e5m2", "cuda_fp8.h"}, "F8E5M2x2": {"__nv_fp8x2_e5m2", "cuda_fp8.h"},
	"TensorMap": {"CUtensorMap", "cuda.h"}, "TensorMapMut": {"CUtensorMap", "cuda.h"},
	"F32x2": {name: "float2"}, "F32x4": {name: "float4"}, "F64x2": {name: "double2"}, "I32x2": {name: "int2"}, "I32x4": {name: "int4"},
	"U8x4": {name: "uchar4"}, "U32x2": {name: "uint2"}, "U32x4": {name: "uint4"}, "U64x2": {name: "ulonglong2"},
}

// hasCopyConstructor reports the types of CUDA's that C++ does not copy as plain bytes.
func hasCopyConstructor(t *llvmir.DebugType) bool {
	name := nameIn(deviceCrate, t)
	return name == "F16x2" || name == "Bf16x2"
}
