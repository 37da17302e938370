package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

const helpBuildForGPU = "build it with rustc --target nvptx64-nvidia-cuda, clang --cuda-device-only or nvcc -dc"

// bitcode reads bitcode in any of the forms that it is stored in.
func (o *opener) bitcode(where origin, data []byte) error {
	raw, err := bitcode.Unpack(data, o.MaxUnpacked-o.unpacked)
	if errors.Is(err, bitcode.ErrTooLarge) {
		return o.tooLarge(where)
	} else if err != nil {
		return damaged(where, err)
	}
	packed := object.Sniff(data) == object.RustObject
	if packed {
		o.unpacked += int64(len(raw))
	}
	code, err := ir.Parse(raw)
	if err != nil {
		return damaged(where, err)
	}
	if !isForGPU(code) {
		o.foundHostCode(where, "bitcode for "+code.Triple)
		return nil
	}
	m := bitcodeModule(where, code)
	m.packed = packed
	o.modules = append(o.modules, m)
	if !where.lazy {
		// Loading LLVM takes longer than opening and resolving everything else.
		o.engines.prepare(o.linker, m)
	}
	return nil
}

// isForGPU takes a module with no triple, as hand-written IR often is, to be for any target.
func isForGPU(code *ir.Module) bool {
	return code.Triple == "" || strings.HasPrefix(code.Triple, "nvptx64")
}

func (l *linker) tooLarge(where origin) *Error {
	return &Error{
		Message: fmt.Sprintf("%s: the inputs unpack to more than %d bytes", where, l.MaxUnpacked),
		Help:    "raise --max-unpacked if they really are that large",
	}
}

// foundHostCode notes code that is not for a GPU. It is an error if its input has no other.
func (o *opener) foundHostCode(where origin, what string) {
	e := &Error{Message: fmt.Sprintf("%s: this is %s, not code for a 64-bit NVIDIA GPU", where, what), Help: helpBuildForGPU}
	if o.Emit.isHost() && !where.searched {
		// It is host bitcode, which may hide device code and cannot be indexed.
		e.Help = "compile it without -flto, or give it to the host linker alone"
		o.hostOnly = append(o.hostOnly, e)
	} else if o.host == nil && !o.Emit.isHost() {
		o.host = e
	}
}

// llvmText has LLVM turn its assembly language into bitcode.
func (o *opener) llvmText(ctx context.Context, where origin, data []byte) error {
	engine, err := o.engines.forText(o.linker)
	if err != nil {
		return err
	}
	// Loads and stores that name no alignment get theirs from the layout as they
	// are parsed. A layout of the file's own overrides this one.
	layout := fmt.Appendf(nil, "target datalayout = %q\n", llvm.DataLayout(engine.Version))
	result, err := engine.Run(ctx, &llvm.Job{Name: "text", Modules: [][]byte{append(layout, repair.Source(text.Decode(data))...)}, KeepAll: true, Output: llvm.Bitcode})
	var failure *llvm.Failure
	if errors.As(err, &failure) {
		var line int
		if n, _ := fmt.Sscanf(failure.Message, "line %d,", &line); n == 1 {
			failure.Message = strings.Replace(failure.Message, strconv.Itoa(line), strconv.Itoa(line-1), 1)
		}
		return &Error{
			Message: fmt.Sprintf("%s: %s", where, failure.Message), Notes: failure.Detail,
			Help: fmt.Sprintf("correct it; if it is for an LLVM other than %d, name that one with --llvm", engine.Version),
		}
	} else if err != nil {
		return engineError(err)
	}
	return o.bitcode(where, result.Data)
}

// withoutTwins drops each RUST_OBJECT payload whose module the archive also
// holds as plain bitcode, as rlibs of some versions of Rust do.
func withoutTwins(modules []*module) []*module {
	if !slices.ContainsFunc(modules, func(m *module) bool { return m.packed }) {
		return modules
	}
	plain := map[string]bool{}
	for _, m := range modules {
		if m.bitcode != nil && !m.packed {
			plain[m.identity()] = true
		}
	}
	return slices.DeleteFunc(modules, func(m *module) bool { return m.packed && plain[m.identity()] })
}

// identity is the same for two modules that were compiled from one codegen unit.
func (m *module) identity() string {
	var names []string
	for _, s := range m.symbols {
		if s.binding >= weak {
			names = append(names, s.name)
		}
	}
	slices.Sort(names)
	return m.bitcode.Source + "\x00" + strings.Join(names, "\x00")
}
