package stubs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// A field is a member of a struct or a union of C++.
type field struct {
	name                string
	offset, size, align uint64
	// declare makes a declaration of its type. A constructor cannot take an array of C's.
	declare func(name string, mayBeArray bool) string
}

func (ts *types) fieldsOf(t *llvmir.DebugType, names scope) (all []field) {
	for _, m := range fields(t) {
		all = append(all, field{names.claim(plainName(m.Name)), m.Offset, m.Type.Size, m.Type.Align, func(name string, mayBeArray bool) string {
			if mayBeArray {
				return ts.declareField(m.Type, name)
			}
			return ts.declare(m.Type, name)
		}})
	}
	return all
}

// keyword returns how n is declared ahead of its definition, which an enum does not need.
func (n *named) keyword() string {
	switch {
	case n.isOpaque() || n.Kind == llvmir.DebugStruct:
		return "struct"
	case n.Kind == llvmir.DebugEnum:
		return "enum class"
	}
	return "union"
}

// isOpaque reports a type that C++ gets only the bytes of, such as an enum that keeps its tag in a field's spare values.
func (n *named) isOpaque() bool {
	switch n.Kind {
	case llvmir.DebugStruct:
		return false
	case llvmir.DebugEnum:
		return n.Size > 8
	case llvmir.DebugVariants:
		if n.Base == nil || n.Base.Size > 8 || n.TagOffset != 0 || slices.ContainsFunc(n.Members, func(m llvmir.DebugMember) bool { return !m.HasValue || m.Type == nil }) {
			return true
		}
	}
	return holds(n.DebugType, hasCopyConstructor)
}

// define returns n's definition, with assertions that the compiler lays it out as rustc did.
func (ts *types) define(n *named) string {
	var w strings.Builder
	switch {
	case n.isOpaque():
		fmt.Fprintf(&w, "struct alignas(%d) %s {\n  unsigned char bytes[%d];\n};\n", n.Align, n.name, n.Size)
	case n.Kind == llvmir.DebugEnum:
		ts.writeEnum(&w, n.name, n.DebugType)
	case n.Kind == llvmir.DebugVariants:
		ts.writeVariants(&w, n)
	default:
		writeRecord(&w, n.keyword(), n.name, n.DebugType, ts.fieldsOf(n.DebugType, scope{n.name: true}), "")
	}
	fmt.Fprintf(&w, "static_assert(sizeof(%s) == %d && alignof(%[1]s) == %[3]d, PTXLINK_DIFFERS);\n", n.name, n.Size, n.Align)
	return w.String()
}

// writeEnum returns the enumerators' names.
func (ts *types) writeEnum(w *strings.Builder, name string, t *llvmir.DebugType) (enumerators []string) {
	number, names := ts.spell(t.Base), scope{}
	fmt.Fprintf(w, "enum class %s : %s {\n", name, number)
	for i, m := range t.Members {
		// LLVM keeps a number's bits, and not its sign.
		spare := 64 - 8*min(t.Base.Size, 8)
		value := fmt.Sprint(uint64(m.Value) << spare >> spare)
		if signed := m.Value << spare >> spare; signed == -1<<63 && strings.HasPrefix(t.Base.Name, "i") {
			value = "INT64_MIN"
		} else if strings.HasPrefix(t.Base.Name, "i") {
			value = fmt.Sprint(signed)
		} else if m.Value < 0 && spare == 0 {
			value += "u"
		}
		enumerators = append(enumerators, names.claim(plainName(m.Name)))
		fmt.Fprintf(w, "  %s = %s,\n", enumerators[i], value)
	}
	w.WriteString("};\n")
	return enumerators
}

// writeVariants writes a union of structs that each start with the tag, and a function that makes each variant.
func (ts *types) writeVariants(w *strings.Builder, n *named) {
	tagType := n.name + "_Tag"
	enumerators := ts.writeEnum(w, tagType, n.DebugType)
	member := func(name, spelt string, t *llvmir.DebugType) field {
		return field{name, 0, t.Size, t.Align, func(name string, _ bool) string { return spelt + " " + name }}
	}
	tag := member("tag", tagType, n.Base)
	members, names := []field{tag}, scope{n.name: true, "tag": true}
	var makers strings.Builder
	for i, variant := range n.Members {
		own, holder := ts.fieldsOf(variant.Type, scope{"tag": true, "made": true}), "as_"+enumerators[i]
		if len(own) > 0 {
			record := n.name + "_" + holder
			writeRecord(w, "struct", record, n.DebugType, append([]field{tag}, own...), "")
			members = append(members, member(holder, record, n.DebugType))
		}
		value := "made.tag = " + tagType + "::" + enumerators[i]
		if len(own) > 0 {
			value = fmt.Sprintf("made.%s = {%s::%s", holder, tagType, enumerators[i])
			for _, f := range own {
				value += ", " + f.name
			}
			value += "}"
		}
		fmt.Fprintf(&makers, "  static PTXLINK_BOTH %s %s(%s) { %[1]s made{}; %[4]s; return made; }\n", n.name, names.claim(enumerators[i]), parameterList(own), value)
	}
	writeRecord(w, "union", n.name, n.DebugType, members, makers.String())
}

func parameterList(all []field) string {
	declared := make([]string, len(all))
	for i, f := range all {
		declared[i] = f.declare(f.name, false)
	}
	return strings.Join(declared, ", ")
}

// writeRecord writes a struct or a union that has t's size and alignment. Its fields are in Rust's order.
func writeRecord(w *strings.Builder, keyword, name string, t *llvmir.DebugType, all []field, methods string) {
	inMemory := slices.SortedStableFunc(slices.Values(all), func(a, b field) int { return cmp.Compare(a.offset, b.offset) })
	gaps, end, align, isPacked := map[string]uint64{}, uint64(0), uint64(1), false
	for _, f := range inMemory {
		own := min(f.align, t.Align)
		if keyword == "struct" && f.offset > (end+own-1)/own*own {
			gaps[f.name] = f.offset - end
		}
		end, align, isPacked = max(end, f.offset+f.size), max(align, own), isPacked || f.align > t.Align
	}
	// Braces would fill the fields in the order of memory, and the padding too.
	hasConstructor := keyword == "struct" && (len(gaps) > 0 || !slices.EqualFunc(all, inMemory, func(a, b field) bool { return a.name == b.name }))
	if isPacked {
		fmt.Fprintf(w, "#pragma pack(push, %d)\n", t.Align)
	}
	if w.WriteString(keyword); t.Align > align {
		fmt.Fprintf(w, " alignas(%d)", t.Align)
	}
	fmt.Fprintf(w, " %s {\n", name)
	var initialisers []string
	for _, f := range inMemory {
		if gap := gaps[f.name]; gap > 0 {
			fmt.Fprintf(w, "  unsigned char _before_%s[%d];\n", f.name, gap)
		}
		// A variant's fields are set from parameters.
		fmt.Fprintf(w, "  %s;\n", f.declare(f.name, !hasConstructor && t.Kind != llvmir.DebugVariants))
		initialisers = append(initialisers, fmt.Sprintf("%s(%[1]s)", f.name))
	}
	if hasConstructor {
		fmt.Fprintf(w, "  %s() = default;\n  PTXLINK_BOTH %[1]s(%s) : %s {}\n", name, parameterList(all), strings.Join(initialisers, ", "))
	}
	if w.WriteString(methods + "};\n"); isPacked {
		w.WriteString("#pragma pack(pop)\n")
	}
	for _, f := range inMemory {
		if keyword == "struct" {
			fmt.Fprintf(w, "static_assert(offsetof(%s, %s) == %d, PTXLINK_DIFFERS);\n", name, f.name, f.offset)
		}
	}
}
