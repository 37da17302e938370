// Package inspect describes GPU artefacts, nested to the bottom, and takes the
// code out of them. It needs no LLVM and no CUDA.
package inspect

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/mapfile"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// Kind is what an item holds.
type Kind string

// The kinds. They appear in JSON and in extract's --kind, so none may change.
const (
	Archive     Kind = "archive"
	ThinArchive Kind = "thin-archive"
	Object      Kind = "object"
	Fatbin      Kind = "fatbin"
	Bitcode     Kind = "bitcode"
	LLVMText    Kind = "ll"
	PTX         Kind = "ptx"
	Cubin       Kind = "cubin"
	LTO         Kind = "lto-ir"
	Metadata    Kind = "metadata"
	Unknown     Kind = "unknown"
)

// An Item is a file, or something inside one. docs/reference/inspecting.md defines the
// JSON fields, which may gain company but never change.
type Item struct {
	Name         string   `json:"name"`
	Kind         Kind     `json:"kind"`
	Size         int64    `json:"size"`
	UnpackedSize int64    `json:"unpacked_size"`
	Compression  string   `json:"compression,omitempty"`
	Producer     string   `json:"producer,omitempty"`
	LLVMVersion  int      `json:"llvm_version,omitempty"`
	PTXVersion   string   `json:"ptx_version,omitempty"`
	CUDAVersion  string   `json:"cuda_version,omitempty"`
	Target       string   `json:"target,omitempty"`
	Archs        []string `json:"archs,omitempty"`
	Relocatable  bool     `json:"relocatable,omitempty"`
	Debug        bool     `json:"debug,omitempty"`
	Kernels      []Kernel `json:"kernels,omitempty"`
	Symbols      []Symbol `json:"symbols,omitempty"`
	Members      []*Item  `json:"members,omitempty"`
	Error        string   `json:"error,omitempty"`

	// Unresolved lists what PTX or a cubin uses, but neither it nor the driver defines.
	Unresolved []string `json:"unresolved,omitempty"`
	// Exports lists what it defines for other modules.
	Exports []string `json:"-"`

	// Sizes is set by Measure.
	Sizes *Sizes `json:"sizes,omitempty"`

	parent  *Item
	source  *mapfile.Set // holds the file that its bytes are in
	refused bool         // it is or holds a payload over the limit
	named   bool         // Name is that of a file or an archive member, not made up here
}

// A Kernel is an entry point.
type Kernel struct {
	Name      string   `json:"name"`
	Demangled string   `json:"demangled"`
	Params    []string `json:"params"`

	size int64 // of its own machine code or PTX
}

func newKernel(name string, params []string, size int64) Kernel {
	return Kernel{name, text.Demangle(name), append([]string{}, params...), size}
}

// A Symbol is a name that an item defines or needs.
type Symbol struct {
	Name      string `json:"name"`
	Demangled string `json:"demangled"`
	Kind      string `json:"kind"`    // kernel, function, variable or other
	Linkage   string `json:"linkage"` // global, weak, common or local
	Defined   bool   `json:"defined"`

	size int64
}

// All yields the item and all that it holds, outermost first.
func (it *Item) All() iter.Seq[*Item] {
	return func(yield func(*Item) bool) { it.visit(yield) }
}

func (it *Item) visit(yield func(*Item) bool) bool {
	return yield(it) && !slices.ContainsFunc(it.Members, func(m *Item) bool { return !m.visit(yield) })
}

// Path names the item for a message: "libk.a(k.o)(fatbin 1)".
func (it *Item) Path() string {
	if it.parent == nil {
		return clip(it.Name, 1024)
	}
	return it.parent.Path() + "(" + clip(it.Name, 120) + ")"
}

// clip makes a name from a file safe to print, and short enough to.
func clip(name string, limit int) string {
	if len(name) > limit {
		name = strings.ToValidUTF8(name[:limit], "") + "..."
	}
	return text.Printable(name)
}

// maxReported keeps the errors of a badly damaged archive to one screen.
const maxReported = 5

// Errors returns one line for each item in files that could not be read.
func Errors(files []*Item) []string {
	var lines []string
	count := 0
	for _, file := range files {
		for it := range file.All() {
			if it.Error == "" {
				continue
			}
			if count++; count <= maxReported {
				lines = append(lines, it.Path()+": "+clip(it.Error, 400))
			}
		}
	}
	if count > maxReported {
		lines = append(lines, fmt.Sprintf("and %d more that could not be read", count-maxReported))
	}
	return lines
}
