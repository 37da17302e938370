package resolve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// replacement returns the definition that stands in for an intrinsic or for a
// pass's need, or nil if it needs none.
func (r *resolver) replacement(name string, from *Definition) (d *Definition, err error) {
	if d, ok := r.replacements[name]; ok {
		return d, nil
	}
	switch stand, callee, ok := r.passes.Replace(name); {
	case !ok && strings.HasPrefix(name, "llvm.frem."):
		d = r.extern("fmodf128", from) // the one type of frem that has no replacement
	case !ok:
	case !stand.IsHelper():
		d, err = r.maths(stand.Calls[0], from)
	default:
		d = r.reachHelper(strings.ReplaceAll(strings.TrimPrefix(name, "llvm."), ".", "_"), stand, from)
		if callee.Module != nil {
			r.targets[Place{d.Module, 1}] = r.reach(callee, d)
		}
	}
	r.replacements[name] = d
	return d, err
}

func (r *resolver) reachHelper(name string, stand helper.Replacement, from *Definition) *Definition {
	m := &input.Module{Origin: input.Origin{File: "ptxlink", Searched: true}, Helper: &stand, Symbols: []input.Symbol{{Name: "__ptxlink_" + name, Binding: input.Strong}}}
	for _, callee := range stand.Calls {
		m.Symbols[0].Uses = append(m.Symbols[0].Uses, len(m.Symbols))
		m.Symbols = append(m.Symbols, input.Symbol{Name: callee})
	}
	d := r.reach(Place{m, 0}, from)
	if stand.Variable != nil {
		r.targets[Place{m, len(stand.Calls)}] = r.reachVariable(*stand.Variable, d)
	}
	return d
}

// reachVariable makes live the variable of a helper.
func (r *resolver) reachVariable(v helper.Variable, from *Definition) *Definition {
	symbol := input.Symbol{Name: v.Name, Binding: input.Local, Kind: input.Variable}
	if v.Name == "" {
		// The instance is the device crate's, so messages say more with the name of its first caller.
		user := cmp.Or(from.Parent.Parent, from.Parent)
		symbol.Name, symbol.Marker = user.Name+".shared", &marker.Marker{Space: llvmir.SharedMemory}
	}
	return r.reach(Place{&input.Module{Origin: from.Module.Origin, Helper: new(v.Replacement()), Symbols: []input.Symbol{symbol}}, 0}, from)
}

// maths returns the function of C's library that an intrinsic becomes. A
// user's function of that name comes last: it may be a kernel that only
// happens to be called exp, or be written in terms of the intrinsic.
func (r *resolver) maths(name string, from *Definition) (*Definition, error) {
	if d, err := r.fromLibraries(name, from); d != nil || err != nil {
		return d, err
	}
	if at, ok := r.table.winners[name]; ok && at.Symbol().Kind == input.Function {
		return r.reach(at, from), nil
	}
	return r.extern(name, from), nil
}

// fromLibraries returns a function of the device crate, or a maths function from
// libdevice, from compiler_builtins, or of our own, in that order. It returns nil
// for any other name.
func (r *resolver) fromLibraries(name string, from *Definition) (*Definition, error) {
	if stand, ok := device.Function(name, r.Arch.SM); ok && from.Module.IsIR() {
		if r.replacements[name] == nil {
			r.replacements[name] = r.reachHelper(strings.TrimPrefix(name, device.Prefix), stand, from)
		}
		return r.replacements[name], nil
	}
	if d, err := r.fromLibdevice(name, from); d != nil || err != nil || !from.Module.IsIR() {
		return d, err
	}
	if name = helper.Maths(name); name == "" {
		return nil, nil
	}
	if err := r.addBuiltin(name); err != nil {
		return nil, err
	}
	for _, at := range append(slices.Clip(r.table.rivals[name]), r.table.winners[name]) {
		if at.Module != nil && at.Module.IsBuiltins() {
			return r.reach(at, from), nil
		}
	}
	if stand, ok := helper.ForMaths(name); ok && r.replacements[name] == nil {
		r.replacements[name] = r.reachHelper(name, stand, from)
	}
	return r.replacements[name], nil
}

// fromLibdevice returns libdevice's version of a function, or nil. Only
// bitcode can be made to call it under another name.
func (r *resolver) fromLibdevice(name string, from *Definition) (*Definition, error) {
	own := helper.Libdevice(name)
	if own == "" || own != name && !from.Module.IsIR() {
		return nil, nil
	}
	if at, ok := r.table.winners[own]; ok {
		return r.reach(at, from), nil
	}
	m, err := r.Providers.Libdevice()
	if m == nil {
		return nil, err
	}
	if i := slices.IndexFunc(m.Symbols, func(s input.Symbol) bool { return s.Name == own && s.Binding >= input.Weak }); i >= 0 {
		return r.reach(Place{m, i}, from), nil
	}
	return nil, nil
}

// addWrappers gives the externs that are cooperative-groups wrappers their definitions.
func (r *resolver) addWrappers(ctx context.Context) error {
	var names []string
	for _, d := range r.Missing() {
		names = append(names, d.Name)
	}
	if len(names) == 0 {
		return nil
	}
	m, err := r.Providers.Wrappers(ctx, r.Target, names)
	if m == nil {
		return err
	}
	r.table.add(m)
	r.Modules, r.Linked, r.isLinked[m] = append(slices.Clip(r.Modules), m), append(r.Linked, m), true
	r.Externs = slices.DeleteFunc(r.Externs, func(d *Definition) bool {
		at, ok := r.table.winners[d.Name]
		if ok {
			d.Place, d.Source, r.defined[at] = at, at.Index, d
			r.Live = append(r.Live, d)
		}
		return ok
	})
	return r.follow(ctx)
}
