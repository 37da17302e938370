package link

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/cuda"
	"github.com/ptxlink/ptxlink/internal/ir"
	"github.com/ptxlink/ptxlink/internal/repair"
)

// replacement returns the definition that stands in for an intrinsic, or nil
// if the intrinsic needs none.
func (p *program) replacement(intrinsic string, from *definition) (d *definition, err error) {
	if d, ok := p.byName[intrinsic]; ok {
		return d, nil
	}
	if r, ok := repair.Intrinsic(intrinsic); ok {
		d, err = p.reachReplacement(strings.ReplaceAll(strings.TrimPrefix(intrinsic, "llvm."), ".", "_"), r, from)
	}
	p.byName[intrinsic] = d
	return d, err
}

func (p *program) reachReplacement(name string, r repair.Replacement, from *definition) (*definition, error) {
	if r.Helper == nil {
		return p.maths(r.Calls[0], from)
	}
	m := &module{origin: origin{file: "ptxlink", searched: true}, helper: &r, symbols: []symbol{{name: "__ptxlink_" + name, binding: strong}}}
	for _, callee := range r.Calls {
		m.symbols[0].uses = append(m.symbols[0].uses, len(m.symbols))
		m.symbols = append(m.symbols, symbol{name: callee})
	}
	return p.reach(place{m, 0}, from), nil
}

// useOperation reaches the function that stands in for an instruction.
func (p *program) useOperation(from *definition, op ir.Operation) (err error) {
	d, known := p.operations[op]
	if !known {
		switch r, ok := repair.Operation(op); {
		case !ok:
			d = p.extern("fmodf128", from) // the one type of frem that has no replacement
		case op.Kind != ir.Panic:
			d, err = p.reachReplacement(strings.TrimSuffix(op.Kind.String()+"_"+op.Type, "_"), r, from)
		case !p.panics.traps:
			d, _ = p.reachReplacement(op.Kind.String(), r, from) // a helper is always there
			p.targets[place{d.module, 1}] = p.reach(p.panics.handler, d)
		}
		p.operations[op] = d
	}
	if d != nil {
		from.link(d, reference{called: op.Kind != ir.Panic})
	}
	return err
}

// standIn returns the name of the function that an operation becomes a call of.
func (p *program) standIn(op ir.Operation) string {
	if d := p.operations[op]; d != nil {
		return d.output
	}
	return "llvm.trap"
}

// maths returns the function of C's library that an intrinsic becomes. A
// user's function of that name comes last: it may be a kernel that only
// happens to be called exp, or be written in terms of the intrinsic.
func (p *program) maths(name string, from *definition) (*definition, error) {
	if d, err := p.fromLibdevice(name, from); d != nil || err != nil {
		return d, err
	}
	if err := p.addBuiltin(name); err != nil {
		return nil, err
	}
	rivals := p.table.rivals[name]
	if i := slices.IndexFunc(rivals, func(at place) bool { return at.module.isBuiltins() }); i >= 0 {
		return p.reach(rivals[i], from), nil
	}
	if at, ok := p.table.winners[name]; ok && at.symbol().kind == function {
		return p.reach(at, from), nil
	}
	return p.extern(name, from), nil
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
