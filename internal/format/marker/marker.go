// Package marker reads the section names by which a compiler that knows nothing
// of GPUs, such as stable rustc, asks for a kernel or for a kind of memory:
//
//	.kernel[,OPTION=VALUE...]
//	.shared
//	.constant or .const
//	.options,NAME[,OPTION=VALUE...]
//
// Published crates write these, so a spelling that has once been accepted always is.
package marker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Marker is what a section's name asks for.
type Marker struct {
	// Space is where a variable is to be. For a kernel it is llvmir.Generic.
	Space llvmir.Space
	Bounds
	Floats target.Floats

	options string // as written
}

const kernel = ".kernel"

// PanicLocation is the section by which a #[panic_handler] promises to read only the panic's location.
const PanicLocation = ".panic_location"

// PanicReport is the section of a function that such a handler ends by calling. A link may call it in the handler's place, with
// the location, an index and a length, and the hash of the kernel's name or 0. The index is the less unless it was out of bounds.
const PanicReport = ".panic_report"

// SharedInstance is the section of a function that returns an array in shared memory, of which each instance has its own.
const SharedInstance = ".shared_instance"

var names = []string{kernel, ".shared", ".constant", ".const"}

// Parse returns the marker that a section is, or nil if it is none. The error's
// message goes after the name of the item. For .options there is [ParseOptions].
func Parse(section string) (*Marker, *diag.Error) {
	name, options, hasOptions := strings.Cut(section, ",")
	switch {
	case name == kernel && hasOptions:
		return parseOptions(options)
	case name == kernel:
		return &Marker{}, nil
	case name == attached, section == SharedInstance:
		return nil, nil
	case !slices.Contains(names, name):
		return nil, misspelt(name)
	case hasOptions:
		return nil, &diag.Error{Message: name + " takes no options", Help: fmt.Sprintf("use the section %q alone", name)}
	case name == ".shared":
		return &Marker{Space: llvmir.SharedMemory}, nil
	}
	return &Marker{Space: llvmir.ConstantMemory}, nil
}

// misspelt returns an error if a name is close to a marker's, or starts with one.
func misspelt(section string) *diag.Error {
	word := strings.Trim(strings.ToLower(section), "._ ")
	if word == attached[1:] || word+"s" == attached[1:] { // what is only close to this one, such as .actions, is an ordinary section
		return notMarker(section, attached)
	}
	for _, name := range names {
		slips := min(len(name)/3, 2)
		if len(name) < len(kernel) {
			slips = 1
		}
		if strings.HasPrefix(word, name[1:]) || len(word) <= len(name)+slips && levenshtein.ComputeDistance(word, name[1:]) <= slips {
			return notMarker(section, name)
		}
	}
	return nil
}

func notMarker(section, meant string) *diag.Error {
	return &diag.Error{Message: fmt.Sprintf("the section %q is no marker", section), Help: fmt.Sprintf("did you mean %q?", meant)}
}

// otherMemory returns an error if a section names a kind of memory that global memory cannot stand in for.
func otherMemory(section string) *diag.Error {
	word, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimLeft(strings.ToLower(section), "._"), "nv."), ".")
	var help string
	switch strings.TrimRight(word, "_") {
	case "shared", "smem", "lds", "workgroup":
		help = `for one copy in each block, use the section ".shared"`
	case "local", "tdata", "tbss":
		help = `for one copy in each thread, use a local variable; for one in each block, the section ".shared"`
	case "managed":
		help = "drop the section, and pass the kernel a pointer from cuMemAllocManaged"
	default:
		return nil
	}
	return &diag.Error{Message: fmt.Sprintf("the section %q is no marker, so it would be in global memory, with one copy for all threads", section), Help: help}
}

// IsOrdinary reports whether a section is one that compilers use for any target, or
// otherwise says nothing of where its user wants an item on a GPU.
func IsOrdinary(section string) bool {
	return section == PanicLocation || section == PanicReport || section == SharedInstance || slices.ContainsFunc([]string{".text", ".data", ".rodata", ".bss", ".preinit_array", ".init_array", ".fini_array", ".ctors", ".dtors", ".debug", ".llvm", "llvm."},
		func(prefix string) bool { return strings.HasPrefix(section, prefix) })
}

// Of returns the marker of a definition, or nil, and checks that it suits the definition.
func Of(code *llvmir.Module, global int) (*Marker, *diag.Error) {
	m, err := Parse(code.Section(global))
	switch {
	case m == nil && err == nil && code.Globals[global].Kind == llvmir.Variable && code.Globals[global].Space() <= llvmir.GlobalMemory:
		return nil, otherMemory(code.Section(global))
	case m == nil:
		return nil, err
	case m.Space == llvmir.Generic:
		err = checkKernel(code, global)
	default:
		err = checkVariable(&code.Globals[global], m.Space)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func checkKernel(code *llvmir.Module, global int) *diag.Error {
	switch g, t := &code.Globals[global], code.TypeOf(global); {
	case g.Kind != llvmir.Function || t.Kind != llvmir.FunctionType:
		return &diag.Error{Message: "it is a variable, and .kernel marks a function", Help: `use the section ".shared" or ".constant", or none`}
	case g.Linkage.Local() && !g.Kernel:
		// The compiler is free to change the parameters of such a function.
		return &diag.Error{Message: "it is marked .kernel, but is private", Help: `declare it #[unsafe(no_mangle)] pub extern "C"`}
	case t.Result().Kind != llvmir.VoidType || code.ReturnsInMemory(global):
		return &diag.Error{Message: "it is marked .kernel, but returns a value", Help: "write the result through a parameter"}
	case t.Variadic:
		return &diag.Error{Message: "it is marked .kernel, but is variadic", Help: "give it a fixed list of parameters"}
	}
	return nil
}

func checkVariable(g *llvmir.Global, space llvmir.Space) *diag.Error {
	switch {
	case g.Kind != llvmir.Variable:
		return &diag.Error{Message: "it is a function, and its section marks a variable", Help: `use the section ".kernel", or none`}
	case g.Space() > llvmir.GlobalMemory && g.Space() != space:
		return &diag.Error{Message: "its section and its address space name different kinds of memory", Help: "drop one of the two"}
	case space == llvmir.SharedMemory && g.Constant && !g.Linkage.Local():
		return &diag.Error{
			Message: "it is marked .shared, but is immutable, so the compiler takes it never to change",
			Help:    "make it a static mut of MaybeUninit, or use ptxlink_device::shared!",
		}
	}
	return nil
}
