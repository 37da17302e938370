// Package stubs lets C++ use Rust's GPU code. It writes a header that declares the kernels, the functions and the
// variables, and a source that holds the code for a device link, and launches and registers it as nvcc's stubs do.
//
// The types come from rustc's debug information, which has each field's offset as the GPU's compilation found it.
package stubs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/explain"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// An item is a kernel, a function or a variable that C++ can name.
type item struct {
	kind input.Kind
	// symbol is its name on the GPU, and name is that in its namespace.
	symbol, namespace, name string
	params                  []llvmir.DebugMember
	value                   *llvmir.DebugType // a variable's type, or a function's result

	// These are of a kernel.
	bounds      marker.Bounds
	cooperative bool
	generic     *llvmir.DebugMember // the variable that names an instance's function and arguments

	// These are of a variable.
	inConstantMemory, isImmutable bool
}

// Write returns the header and the source for a link that has made a relocatable object.
func Write(set *input.Set, programs []pack.Program, object []byte, log *diag.Log) (header, source []byte, err error) {
	if i := slices.IndexFunc(set.Hosts, (*input.Host).IsPending); i >= 0 {
		return nil, nil, &diag.Error{Message: fmt.Sprintf("%s has host stubs of its own, so it cannot go into C++ source", set.Hosts[i].Origin), Help: "leave it for the device link"}
	}
	found, err := fatbin.Find(object)
	if err != nil || len(found) != 1 {
		return nil, nil, cmp.Or(err, errors.New("the link has made no fatbin"))
	}
	items, err := gather(programs, log)
	if err != nil {
		return nil, nil, err
	}
	types := newTypes(items)
	header = writeHeader(items, types)
	return header, writeSource(header, items, types, found[0].Data), nil
}

func gather(programs []pack.Program, log *diag.Log) (items []*item, _ error) {
	var errs []error
	p := programs[0] // rustc compiles once for all architectures
	for _, d := range p.Live {
		if d.Module == nil || !d.Root || d.Symbol().Binding < input.Weak || !isIdentifier(d.Output) || p.Module == nil {
			continue
		}
		it, err := describe(d, p.Module.Lookup(d.Output))
		switch {
		case err != nil:
			errs = append(errs, err)
		case it != nil:
			it.cooperative = d.Kind == input.Kernel && slices.ContainsFunc(programs, func(p pack.Program) bool { return explain.IsCooperative(p, d.Output) })
			items = append(items, it)
		case d.Kind == input.Kernel && d.Module.Bitcode != nil && d.Module.Bitcode.FromRust():
			log.Warn(&diag.Error{
				Message: fmt.Sprintf("%s gets no host stub, since its parameters' types are not known", d),
				Notes:   []string{"defined in  " + d.Module.String()},
				Help:    "build its crate with ptxlink crate, or with -Cdebuginfo=2",
			})
		}
	}
	slices.SortFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.symbol, b.symbol))
	})
	return items, errors.Join(errs...)
}

// describe returns nil if C++ cannot be told of a definition.
func describe(d *resolve.Definition, compiled *ptxir.Symbol) (*item, error) {
	if d.Module.Bitcode == nil || !d.Module.Bitcode.FromRust() || compiled == nil {
		return nil, nil
	}
	described := d.Module.Bitcode.Describe(d.Source)
	if described == nil || len(described.Scope) == 0 {
		return nil, nil
	}
	it := &item{kind: d.Kind, symbol: d.Output, namespace: namespaceName(described.Scope[0]), name: plainName(d.Output), value: described.Type}
	it.params = slices.DeleteFunc(described.Params, func(p llvmir.DebugMember) bool { return p.Type.Size == 0 })
	switch {
	case d.Kind == input.Kernel:
		if m := d.Marker(); m != nil {
			it.bounds = m.Bounds
		}
		if i := slices.IndexFunc(described.Locals, func(v llvmir.DebugMember) bool { return len(genericArguments(v.Type)) > 0 }); i >= 0 {
			it.generic = &described.Locals[i]
		}
		if !it.fitKernel(compiled.Params) {
			return nil, d.Refusal("its parameters are not passed as their types are laid out, so C++ could not launch it", `declare it extern "C", or with #[kernel]`)
		}
	case it.name != it.symbol: // only a stub can have another name than its symbol
		return nil, nil
	case d.Kind == input.Variable:
		it.inConstantMemory, it.isImmutable = d.Space() == llvmir.ConstantMemory, d.Constant
		if it.value.Size == 0 || d.Space() == llvmir.SharedMemory {
			return nil, nil
		}
	case !it.fitFunction(compiled.Signature):
		return nil, nil
	}
	return it, nil
}

// fitKernel reports whether each parameter has the size that the driver will copy for it.
func (it *item) fitKernel(passed []ptxir.Param) bool {
	if len(passed) != len(it.params) {
		return false
	}
	for i := range it.params {
		p := &it.params[i]
		// The source has a pointer to a value that is aligned to over 16 bytes, and the link has put the value in its place.
		if t := unwrap(p.Type); t.Kind == llvmir.DebugPointer && passed[i].Array && passed[i].Align > 16 {
			p.Type = t.Base
		}
		if uint64(passed[i].Size) != p.Type.Size {
			return false
		}
	}
	return true
}

// fitFunction reports whether C++ would pass each value as the function takes it. One with Rust's own ABI may not.
func (it *item) fitFunction(passed ptxir.Signature) bool {
	fit := func(t **llvmir.DebugType, p ptxir.Param) bool {
		if holds(*t, hasCopyConstructor) { // C++ passes the address of a copy
			return false
		} else if p.Array {
			return uint64(p.Size) == (*t).Size && uint64(p.Align) == (*t).Align && (!isScalar(*t) || (*t).Size > 8)
		}
		// C++ has no repr(transparent), and passes any struct as an array.
		for range mostDepth {
			if field := onlyField(unwrap(*t)); field != nil {
				*t = field
			}
		}
		return isScalar(*t) && uint64(p.Size) == max((*t).Size, 4)
	}
	if it.value != nil && it.value.Size == 0 {
		it.value = nil
	}
	if len(passed.Params) != len(it.params) || (len(passed.Results) == 1) != (it.value != nil) || it.value != nil && !fit(&it.value, passed.Results[0]) {
		return false
	}
	for i := range it.params {
		if !fit(&it.params[i].Type, passed.Params[i]) {
			return false
		}
	}
	return true
}
