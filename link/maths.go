package link

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// replacement returns the definition that stands in for an intrinsic or for a
// repair's need, or nil if it needs none.
func (p *program) replacement(name string, from *definition) (d *definition, err error) {
	if d, ok := p.replacements[name]; ok {
		return d, nil
	}
	switch r, ok := repair.Intrinsic(name); {
	case !ok && strings.HasPrefix(name, "llvm.frem."):
		d = p.extern("fmodf128", from) // the one type of frem that has no replacement
	case !ok, name == repair.Panic && p.panics.traps:
	case !r.IsHelper():
		d, err = p.maths(r.Calls[0], from)
	default:
		d = p.reachHelper(strings.ReplaceAll(strings.TrimPrefix(name, "llvm."), ".", "_"), r, from)
		if name == repair.Panic {
			p.targets[place{d.module, 1}] = p.reach(p.panics.handler, d)
		}
	}
	p.replacements[name] = d
	return d, err
}

func (p *program) reachHelper(name string, r repair.Replacement, from *definition) *definition {
	m := &module{origin: origin{file: "ptxlink", searched: true}, helper: &r, symbols: []symbol{{name: "__ptxlink_" + name, binding: strong}}}
	for _, callee := range r.Calls {
		m.symbols[0].uses = append(m.symbols[0].uses, len(m.symbols))
		m.symbols = append(m.symbols, symbol{name: callee})
	}
	return p.reach(place{m, 0}, from)
}

// maths returns the function of C's library that an intrinsic becomes. A
// user's function of that name comes last: it may be a kernel that only
// happens to be called exp, or be written in terms of the intrinsic.
func (p *program) maths(name string, from *definition) (*definition, error) {
	if d, err := p.fromLibraries(name, from); d != nil || err != nil {
		return d, err
	}
	if at, ok := p.table.winners[name]; ok && at.symbol().kind == function {
		return p.reach(at, from), nil
	}
	return p.extern(name, from), nil
}

// fromLibraries returns a maths function from libdevice, from compiler_builtins,
// or of our own, in that order. It returns nil for any other name.
func (p *program) fromLibraries(name string, from *definition) (*definition, error) {
	if d, err := p.fromLibdevice(name, from); d != nil || err != nil || !from.module.isIR() {
		return d, err
	}
	if name = repair.Maths(name); name == "" {
		return nil, nil
	}
	if err := p.addBuiltin(name); err != nil {
		return nil, err
	}
	for _, at := range append(slices.Clip(p.table.rivals[name]), p.table.winners[name]) {
		if at.module != nil && at.module.isBuiltins() {
			return p.reach(at, from), nil
		}
	}
	if r, ok := repair.MathsHelper(name); ok && p.replacements[name] == nil {
		p.replacements[name] = p.reachHelper(name, r, from)
	}
	return p.replacements[name], nil
}

// fromLibdevice returns libdevice's version of a function, or nil. Only
// bitcode can be made to call it under another name.
func (p *program) fromLibdevice(name string, from *definition) (*definition, error) {
	own := repair.Libdevice(name)
	if own == "" || own != name && !from.module.isIR() {
		return nil, nil
	}
	if at, ok := p.table.winners[own]; ok {
		return p.reach(at, from), nil
	}
	m, err := p.libdevice()
	if m == nil {
		return nil, err
	}
	if i := slices.IndexFunc(m.symbols, func(s symbol) bool { return s.name == own && s.binding >= weak }); i >= 0 {
		return p.reach(place{m, i}, from), nil
	}
	return nil, nil
}

func (l *linker) openLibdevice() (*module, error) {
	if l.NoLibdevice {
		return nil, nil
	}
	toolkit, err := l.toolkit()
	var path string
	if err == nil {
		path, err = toolkit.Libdevice()
	}
	if err != nil && l.CUDAPath != "" {
		return nil, &Error{Message: err.Error(), Help: cuda.InstallHelp}
	} else if err != nil {
		l.say("no libdevice, so maths comes from the inputs: " + err.Error())
		return nil, nil //nolint:nilerr // a toolkit that was not asked for may be missing
	}
	data, err := l.read(path)
	if err != nil {
		return nil, err
	}
	where := origin{file: path, lazy: true, searched: true}
	code, err := ir.Parse(data)
	if err != nil {
		return nil, damaged(where, err)
	}
	l.libdevicePath = path
	l.say("using " + path)
	return bitcodeModule(where, code), nil
}
