// Package device holds what the crate ptxlink-device cannot write in stable
// Rust: the functions named __ptxlink_*, in LLVM's assembly language.
//
// In the files of library, a blank line ends an entry. An entry is a definition
// and then all the declarations that it needs, so each is a module by itself.
// A declared function that is no intrinsic is one of C's maths library, or the driver's.
//
// Lines that start with "; each" make an entry stand for several. This one gives
// two, with $OP and $NAME replaced, and a second such line would multiply them:
//
//	; each OP NAME = fadd add, fsub sub
//
// An entry with a line such as "; from sm_80" or "; before sm_80" takes the place of
// an earlier one of its name, on those architectures.
//
// Published crates call these functions, so their names and signatures never
// change. testdata/abi.txt lists them.
package device

import (
	"embed"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// The crate's cooperative groups are the wrappers' bindings, and not in this library.
//go:generate go run ../../../cmd/ptxlink wrappers --emit rust -o ../../../crates/ptxlink-device/src/cg.rs
//go:generate go run ./emulated ../../../crates/ptxlink-device/src/emulate/cg.rs

// Prefix starts the name of each function.
const Prefix = "__ptxlink_"

// ReportPanic ends a launch that has panicked, and PanicState is its variable. library/panic.ll describes them.
const (
	ReportPanic = Prefix + "report_panic"
	PanicState  = Prefix + "panic_state"
)

//go:embed library/*.ll
var library embed.FS

// Function returns the function that a symbol names, for an architecture such as 90. It is
// quick for other symbols, so a linker may ask about every name it sees.
func Function(name string, sm int) (helper.Replacement, bool) {
	if !strings.HasPrefix(name, Prefix) {
		return helper.Replacement{}, false
	}
	text := textOf(name, sm)
	if text == "" {
		return helper.Replacement{}, false
	}
	var calls []string
	for _, match := range mathsDeclaration().FindAllStringSubmatch(text, -1) {
		calls = append(calls, match[1])
	}
	attributes := " alwaysinline nounwind {\n"
	if strings.Contains(text, " noinline {\n") {
		attributes = " nounwind {\n"
	}
	// The first brace that ends a line opens the body.
	function := helper.FromText(name, strings.Replace(text, " {\n", attributes, 1), calls)
	if name == ReportPanic {
		function = function.With(helper.Variable{Name: PanicState, Definition: "addrspace(1) externally_initialized global [1040 x i8] zeroinitializer, align 8"})
	}
	return function, true
}

// Inlined returns the text of a function that is inlined where it is called, or "".
func Inlined(name string, sm int) string {
	if text := textOf(name, sm); !strings.Contains(text, " noinline {\n") {
		return text
	}
	return ""
}

func textOf(name string, sm int) string {
	for _, f := range slices.Backward(functions()[name]) {
		if sm >= f.from && (f.before == 0 || sm < f.before) {
			return f.fill(f.template)
		}
	}
	return ""
}

// IsUnknown reports whether name is spelt as these functions are, but is none of them.
func IsUnknown(name string) bool {
	return strings.HasPrefix(name, Prefix) && functions()[name] == nil
}

var mathsDeclaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\ndeclare [^@]*@(\w+)\(`) })

// A function is an entry with one choice of values for its variables.
type function struct {
	template string   // from "define" on
	values   []string // $VARIABLE and its value, in turn
	// from and before bound the architectures that it is for, unless they are 0.
	from, before int
}

func (f function) fill(text string) string {
	for pair := range slices.Chunk(f.values, 2) {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// functions indexes the library on first use, and fills in only the names.
var functions = sync.OnceValue(func() map[string][]function {
	index := map[string][]function{}
	files, _ := fs.Glob(library, "library/*.ll") // embedded files can always be read
	for _, file := range files {
		text, _ := library.ReadFile(file)
		for entry := range strings.SplitSeq(string(text), "\n\n") {
			for _, f := range expand(entry) {
				_, name, _ := strings.Cut(f.template, "@")
				name, _, _ = strings.Cut(name, "(")
				name = f.fill(name)
				index[name] = append(index[name], f)
			}
		}
	}
	return index
})

// expand returns the functions that an entry stands for: none, if it is only a comment.
func expand(entry string) []function {
	comments, definition, ok := strings.Cut("\n"+entry, "\ndefine ")
	if !ok {
		return nil
	}
	all := []function{{template: "define " + definition + "\n"}}
	for line := range strings.Lines(comments) {
		if line, ok := strings.CutPrefix(line, "; each "); ok {
			all = multiply(all, line)
		}
	}
	for i, f := range all {
		all[i].from, all[i].before = f.bound(comments, "from"), f.bound(comments, "before")
	}
	return all
}

// bound returns the architecture on a line such as "; from sm_80", or 0.
func (f function) bound(comments, word string) int {
	_, rest, _ := strings.Cut(comments, "\n; "+word+" sm_")
	number, _, _ := strings.Cut(rest, "\n")
	sm, _ := strconv.Atoi(f.fill(number))
	return sm
}

// multiply returns each function with each row of "A B = a1 b1, a2 b2".
// The last variable takes the rest of a row, which may be empty or hold spaces.
func multiply(functions []function, each string) (product []function) {
	head, rows, _ := strings.Cut(each, " = ")
	variables := strings.Fields(head)
	for row := range strings.SplitSeq(rows, ",") {
		var values []string
		for i, variable := range variables {
			value := strings.TrimSpace(row)
			if i < len(variables)-1 {
				value, row, _ = strings.Cut(value, " ")
			}
			values = append(values, "$"+variable, value)
		}
		for _, f := range functions {
			product = append(product, function{template: f.template, values: slices.Concat(f.values, values)})
		}
	}
	return product
}
