package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

const helpBuildForGPU = "build it with rustc --target nvptx64-nvidia-cuda, clang --cuda-device-only or nvcc -dc"

// bitcode reads bitcode in any of the ways that it is stored.
func (o *opener) bitcode(where Origin, data []byte) error {
	raw, err := bitcode.Unpack(data, o.MaxUnpacked-o.unpacked)
	if errors.Is(err, bitcode.ErrTooLarge) {
		return o.tooLarge(where)
	} else if err != nil {
		return diag.Damaged(where, err)
	}
	packed := object.Sniff(data) == object.RustObject
	if packed {
		o.unpacked += int64(len(raw))
	}
	code, err := llvmir.Parse(raw)
	if err != nil {
		return diag.Damaged(where, err)
	}
	if !isForGPU(code) {
		o.foundHostCode(where, "bitcode for "+code.Triple)
		return nil
	}
	m := FromBitcode(where, code)
	m.packed = packed
	o.Modules = append(o.Modules, m)
	if !where.Lazy {
		o.Expect(m)
	}
	return nil
}

// isForGPU takes a module with no triple, as hand-written IR often is, to be for any target.
func isForGPU(code *llvmir.Module) bool {
	return code.Triple == "" || strings.HasPrefix(code.Triple, "nvptx64")
}

func (s *Set) tooLarge(where Origin) *diag.Error {
	return &diag.Error{
		Message: fmt.Sprintf("%s: the inputs unpack to more than %d bytes", where, s.maxUnpacked),
		Help:    "raise --max-unpacked if they really are that large",
	}
}

// foundHostCode notes code that is not for a GPU. It is an error if its input has no other.
func (o *opener) foundHostCode(where Origin, what string) {
	e := &diag.Error{Message: fmt.Sprintf("%s: this is %s, not code for a 64-bit NVIDIA GPU", where, what), Help: helpBuildForGPU}
	if o.Emit.IsHost() && !where.Searched {
		// It is host bitcode, which may hide device code and cannot be indexed.
		e.Help = "compile it without -flto, or give it to the host linker alone"
		o.hostOnly = append(o.hostOnly, e)
	} else if o.host == nil && !o.Emit.IsHost() {
		o.host = e
	}
}

// withoutTwins drops each RUST_OBJECT payload whose module the archive also
// holds as plain bitcode, as rlibs of some versions of Rust do.
func withoutTwins(modules []*Module) []*Module {
	if !slices.ContainsFunc(modules, func(m *Module) bool { return m.packed }) {
		return modules
	}
	plain := map[string]bool{}
	for _, m := range modules {
		if m.Bitcode != nil && !m.packed {
			plain[m.identity()] = true
		}
	}
	return slices.DeleteFunc(modules, func(m *Module) bool { return m.packed && plain[m.identity()] })
}

// identity is the same for two modules that were compiled from one codegen unit.
func (m *Module) identity() string {
	var names []string
	for _, s := range m.Symbols {
		if s.Binding >= Weak {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return m.Bitcode.Source + "\x00" + strings.Join(names, "\x00")
}
