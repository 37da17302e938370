// Package helper writes the functions, in LLVM's assembly language, that stand in for what the GPU
// lacks, and knows the names of C's maths library and of libdevice.
package helper

import (
	"fmt"
	"strconv"
	"strings"
)

// A Replacement stands in for an intrinsic: either a function of C's maths
// library with the same signature, or a helper written in IR.
type Replacement struct {
	// Calls are the maths functions that it needs, by their C names.
	Calls []string
	// helper returns the text of a function's definition, after its linkage.
	helper func(name string, calls []string) string
	// Variable, if set, is what the last of Calls stands for.
	Variable *Variable
	// isVariable is set if helper returns all of a variable's definition.
	isVariable bool
}

// FromText returns a helper from a module in LLVM's assembly language, which
// starts by defining the function called name, and declares each of calls.
func FromText(name, text string, calls []string) Replacement {
	return Replacement{Calls: calls, helper: func(linked string, linkedCalls []string) string {
		renames := []string{"@" + name + "(", fmt.Sprintf("@%q(", linked)}
		for i, call := range calls {
			renames = append(renames, "@"+call+"(", fmt.Sprintf("@%q(", linkedCalls[i]))
		}
		return strings.NewReplacer(renames...).Replace(strings.TrimPrefix(text, "define "))
	}}
}

// IsHelper reports false if Calls[0] itself is the replacement.
func (r Replacement) IsHelper() bool { return r.helper != nil }

// Text returns a helper in LLVM's assembly language, given its own name and the
// linked names of Calls. A copy is there only to be inlined.
func (r Replacement) Text(name string, calls []string, isCopy bool) string {
	if r.isVariable {
		return r.helper(name, calls)
	} else if isCopy {
		return "define available_externally " + r.helper(name, calls)
	}
	return "define " + r.helper(name, calls)
}

// A rule replaces one family of intrinsics. The emit function writes the
// operation on scalar arguments, in single or double precision.
type rule struct {
	floats int    // how many float arguments it has
	calls  string // the maths functions that it needs, in double precision
	shape  shape
	emit   func(b *builder, t string, args []string) []string
}

// A shape is what, besides its float arguments, an intrinsic takes and returns.
type shape int

const (
	toFloat   shape = iota // llvm.sin.f32
	withPower              // llvm.powi.f32.i32
	toInteger              // llvm.lround.i64.f32
	toWide                 // the same, replaced only for integers of over 64 bits
	toPair                 // llvm.sincos.f32, which returns two floats
)

func findRule(name string) (rule, bool) {
	switch name {
	case "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
		"exp", "exp2", "exp10", "log", "log2", "log10":
		// LLVM aborts on these, or for exp2 picks an approximation.
		return rule{1, name, toFloat, emitCall}, true
	case "pow", "atan2":
		return rule{2, name, toFloat, emitCall}, true
	case "frem": // no intrinsic: the pass remainder asks for it
		return rule{2, "fmod", toFloat, emitCall}, true
	case "powi":
		return rule{1, "", withPower, emitPower}, true
	case "lround", "llround":
		return rule{1, "", toInteger, emitRounding("round")}, true
	case "lrint", "llrint":
		return rule{1, "", toInteger, emitRounding("rint")}, true
	case "fptoui.sat":
		return rule{1, "", toWide, emitToUnsigned}, true
	case "fptosi.sat":
		return rule{1, "", toWide, emitToSigned}, true
	case "sincos":
		return rule{1, "sin cos", toPair, emitCall}, true
	case "sincospi":
		return rule{1, "sinpi cospi", toPair, emitCall}, true
	case "modf":
		return rule{1, "", toPair, emitModf}, true
	}
	return rule{}, false
}

// ForIntrinsic returns what stands in for one that LLVM cannot compile rightly.
func ForIntrinsic(name string) (Replacement, bool) {
	op, suffix, _ := strings.Cut(strings.TrimPrefix(name, "llvm."), ".")
	if rest, ok := strings.CutPrefix(suffix, "sat."); ok {
		op, suffix = op+".sat", rest
	}
	r, ok := findRule(op)
	if !ok {
		return Replacement{}, false
	}
	h, ok := r.instantiate(strings.Split(suffix, "."))
	if !ok {
		return Replacement{}, false
	}
	var calls []string
	for call := range strings.FieldsSeq(r.calls) {
		if h.float.working() == "float" {
			call += "f"
		}
		calls = append(calls, call)
	}
	if r.shape == toFloat && h.float.lanes == 0 && h.float.scalar == h.float.working() {
		return Replacement{Calls: calls}, true
	}
	return Replacement{Calls: calls, helper: h.write}, true
}

// instantiate reads the types in an intrinsic's name.
func (r rule) instantiate(types []string) (h instance, ok bool) {
	h.rule = r
	float, integer := types[0], types[len(types)-1]
	if r.shape == toInteger || r.shape == toWide {
		float, integer = integer, float
	}
	if h.float = parseType(float); h.float.working() == "" {
		return h, false
	}
	if r.shape == toFloat || r.shape == toPair {
		return h, len(types) == 1
	}
	h.integer = parseType(integer)
	bits, _ := strconv.Atoi(strings.TrimPrefix(h.integer.scalar, "i"))
	return h, bits > 0 && (r.shape != toWide || bits == 128)
}

// A valueType is a scalar, or a vector if lanes is not 0.
type valueType struct {
	scalar string
	lanes  int
}

// maxLanes is far above any vector that Rust or clang makes.
const maxLanes = 1024

func parseType(s string) (t valueType) {
	if rest, ok := strings.CutPrefix(s, "v"); ok {
		s = strings.TrimLeft(rest, "0123456789")
		if t.lanes, _ = strconv.Atoi(rest[:len(rest)-len(s)]); t.lanes > maxLanes {
			return valueType{}
		}
	}
	switch t.scalar = s; s {
	case "f16":
		t.scalar = "half"
	case "bf16":
		t.scalar = "bfloat"
	case "f32":
		t.scalar = "float"
	case "f64":
		t.scalar = "double"
	}
	return t
}

func (t valueType) String() string {
	if t.lanes == 0 {
		return t.scalar
	}
	return fmt.Sprintf("<%d x %s>", t.lanes, t.scalar)
}

// working returns the precision in which a float type is computed, or "" for other types.
func (t valueType) working() string {
	switch t.scalar {
	case "half", "bfloat", "float":
		return "float"
	case "double":
		return "double"
	}
	return ""
}
