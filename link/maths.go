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
	switch r, ok := repair.Intrinsic(intrinsic); {
	case !ok:
	case r.Helper == nil:
		d, err = p.maths(r.Calls[0], from)
	default:
		d = p.reach(place{helperModule(intrinsic, &r), 0}, from)
	}
	p.byName[intrinsic] = d
	return d, err
}

func helperModule(intrinsic string, r *repair.Replacement) *module {
	name := "__ptxlink" + strings.ReplaceAll(strings.TrimPrefix(intrinsic, "llvm"), ".", "_")
	m := &module{origin: origin{file: "ptxlink", searched: true}, helper: r, symbols: []symbol{{name: name, binding: strong}}}
	for _, callee := range r.Calls {
		m.symbols[0].uses = append(m.symbols[0].uses, len(m.symbols))
		m.symbols = append(m.symbols, symbol{name: callee})
	}
	return m
}

func (p *program) useOperations(from *definition, operations []ir.Operation) error {
	for _, op := range operations {
		name := string(op)
		d, err := p.replacement(name, from)
		if err != nil {
			return err
		}
		if d == nil {
			d = p.extern("fmodf128", from) // the one type that has no replacement
			p.byName[name] = d
		}
		from.uses = append(from.uses, d)
	}
	return nil
}

// maths returns the function of C's library that an intrinsic becomes. A
// user's function of that name comes last: it may be a kernel that only
// happens to be called exp, or be written in terms of the intrinsic.
func (p *program) maths(name string, from *definition) (*definition, error) {
	if d, err := p.fromLibdevice(name, from); d != nil || err != nil {
		return d, err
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
		return nil, nil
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
	l.say("using " + path)
	return bitcodeModule(where, code), nil
}
