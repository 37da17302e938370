// Package template reads the inline PTX of the macro ptx!. Stable Rust has no assembly for the GPU,
// so the macro calls a function that nothing defines, whose name holds these lines:
//
//	__ptxlink_asm
//	src/lib.rs:12:9
//	out:reg32: inout:[reg32]:sums const::
//	pure nomem
//	the template, in the syntax of Rust's asm!, on as many lines as it has
//
// The second line is where the macro is, the third gives each operand's direction, class and name,
// and the fourth the options. The call's first argument is the address of a core::panic::Location.
// Then, for each operand, come an array's length and the value of an input or a constant. It returns a
// lone output as it is, and any others in a C struct, each in a slot of its register's size.
//
// Published crates write these, so what has once been accepted always is.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Prefix starts the name of such a function.
const Prefix = "__ptxlink_asm\n"

// A Template is one use of ptx!.
type Template struct {
	Site     string
	Operands []Operand
	Options
	text string
}

// Options are those of asm! that change what the linker does.
type Options struct{ Pure, NoMemory, Raw bool }

// An Operand is one of a template's. A constant neither reads nor writes, and has no class.
type Operand struct {
	Name          string
	Reads, Writes bool
	// Late is set for an output that may share a register with an input.
	Late    bool
	Class   Class
	IsArray bool
}

// A Class is a kind of register.
type Class struct {
	Bits uint64
	// Constraint is LLVM's letter for it.
	Constraint string
}

var classes = map[string]Class{"pred": {1, "b"}, "reg16": {16, "h"}, "reg32": {32, "r"}, "reg64": {64, "l"}}

var directions = map[string]Operand{
	"const": {}, "in": {Reads: true}, "out": {Writes: true}, "lateout": {Writes: true, Late: true},
	"inout": {Reads: true, Writes: true}, "inlateout": {Reads: true, Writes: true, Late: true},
}

// IsConstant reports whether the operand is a number that is written into the text.
func (o Operand) IsConstant() bool { return !o.Reads && !o.Writes }

// ErrNewer is the error for a name that only a later version of the macro could have made.
var ErrNewer = errors.New("this ptx! is from a newer ptxlink-device than this ptxlink knows")

// Parse reads a function's name, which starts with Prefix. With an error, only the site may be known.
func Parse(name string) (t Template, err error) {
	lines := strings.SplitN(name, "\n", 5)
	if len(lines) < 5 {
		return t, ErrNewer
	}
	t.Site, t.text = lines[1], lines[4]
	for word := range strings.FieldsSeq(lines[2]) {
		direction, rest, _ := strings.Cut(word, ":")
		class, name, _ := strings.Cut(rest, ":")
		o, known := directions[direction]
		o.Name, o.Class, o.IsArray = name, classes[strings.Trim(class, "[]")], strings.HasPrefix(class, "[")
		if !known || o.IsConstant() != (o.Class == Class{}) || o.IsArray && o.Class.Bits < 8 {
			return t, ErrNewer
		}
		t.Operands = append(t.Operands, o)
	}
	for word := range strings.FieldsSeq(lines[3]) {
		switch word {
		case "pure":
			t.Pure = true
		case "nomem":
			t.NoMemory = true
		case "raw":
			t.Raw = true
		case "readonly": // pure assembly is already taken to read at most, and any other must stay in order
		default:
			return t, ErrNewer
		}
	}
	return t, nil
}

// Fill returns the text with a spelling in place of each operand, and with escape applied to the rest.
// The macro has checked a literal template, but cannot see one that another macro makes.
func (t Template) Fill(spellings []string, escape func(string) string) (string, error) {
	if t.Raw {
		return escape(t.text), nil
	}
	var out strings.Builder
	next := 0
	for rest := t.text; ; {
		at := strings.IndexAny(rest, "{}")
		if at < 0 {
			return out.String() + escape(rest), nil
		}
		out.WriteString(escape(rest[:at]))
		brace, after := rest[at:at+1], rest[at+1:]
		if strings.HasPrefix(after, brace) {
			out.WriteString(brace)
			rest = after[1:]
			continue
		}
		key, after, closed := strings.Cut(after, "}")
		if brace == "}" || !closed {
			return "", fmt.Errorf("the template has a lone %s, where a brace of PTX's is written %[1]s%[1]s", brace)
		}
		key = strings.TrimSpace(key)
		index, err := strconv.Atoi(key)
		if key == "" {
			index, next = next, next+1
		} else if err != nil {
			index = slices.IndexFunc(t.Operands, func(o Operand) bool { return o.Name == key })
		}
		if index < 0 || index >= len(spellings) {
			return "", fmt.Errorf("the template has {%s}, and there is no such operand", key)
		}
		out.WriteString(spellings[index])
		rest = after
	}
}
