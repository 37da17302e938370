package link

import (
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/ptx"
)

// A form is a unit's code for one architecture.
type form struct {
	kind fatbin.Kind
	arch cuda.Arch
	// module unpacks the code: for nvlink, or else for our own PTX linker.
	module func(forNvlink bool) (*module, error)
}

// machineCode is a module that nvlink links.
type machineCode struct {
	// data is a cubin, or a container from which nvlink compiles PTX or LTO IR.
	data      []byte
	extension string // by which nvlink tells them apart
	// toolkit is the oldest release that can take it, if that is known.
	toolkit cuda.Version
	// finished is the architecture of a cubin that is past linking.
	finished string
	lto      bool
	opaque   bool // its symbols are not known
}

// newUnit lists the forms in a fatbin. Only those that a link picks are unpacked.
func (l *linker) newUnit(where origin, host *hostObject, container fatbin.Fatbin) *unit {
	u := &unit{origin: where, host: host}
	for i := range container.Entries {
		e := &container.Entries[i]
		arch, ok := cuda.ScanArch(e.Arch)
		// Given LTO IR in anything but a host object, nvlink can drop it without a word.
		if !ok || e.Kind == fatbin.Other || e.Kind == fatbin.LTO && host == nil {
			continue
		}
		open := sync.OnceValues(func() (*module, error) { return l.openEntry(u, e) })
		u.forms = append(u.forms, &form{kind: e.Kind, arch: arch, module: func(forNvlink bool) (*module, error) {
			m, err := open()
			if err != nil || m.ptx == nil || !forNvlink || container.Section == fatbin.OffloadSection {
				return m, err
			}
			// The host looks up a file's private kernels and variables by name,
			// so its PTX is assembled as it stands, and not merged with others.
			release := cuda.ReleaseFor(cuda.Version(m.ptx.Version))
			return &module{origin: m.origin, symbols: m.symbols, machine: &machineCode{data: container.Data, extension: ".fatbin", toolkit: release}}, nil
		}})
	}
	return u
}

func (l *linker) openEntry(u *unit, e *fatbin.Entry) (*module, error) {
	if e.Kind == fatbin.LTO {
		return u.ltoModule()
	}
	if e.Compression != fatbin.None && l.room.Add(-min(e.Size, l.MaxUnpacked+1)) < 0 {
		return nil, l.tooLarge(u.origin)
	}
	code, err := e.Unpack(l.MaxUnpacked)
	if err != nil {
		return nil, damaged(u.origin, err)
	}
	m, err := parseEntry(u.origin, e.Kind, code)
	if err != nil {
		return nil, err
	}
	// The host registers variables by name, whether or not a kernel uses them.
	m.keepVariables()
	return m, nil
}

func parseEntry(where origin, kind fatbin.Kind, code []byte) (*module, error) {
	switch kind {
	case fatbin.PTX:
		parsed, err := ptx.Parse(code)
		if err != nil {
			return nil, damaged(where, err)
		}
		return ptxModule(where, parsed), nil
	case fatbin.Bitcode:
		parsed, err := ir.Parse(code)
		if err != nil {
			return nil, damaged(where, err)
		}
		return bitcodeModule(where, parsed), nil
	default:
		info, err := fatbin.ParseCubin(code)
		if err != nil {
			return nil, damaged(where, err)
		}
		return cubinModule(where, code, info), nil
	}
}

// ltoModule learns the symbols of LTO IR, which we cannot read, from another
// form of the same code if there is one.
func (u *unit) ltoModule() (*module, error) {
	m := &module{origin: u.origin, machine: &machineCode{data: u.host.data, extension: ".o", lto: true, opaque: true}}
	if i := slices.IndexFunc(u.forms, func(f *form) bool { return f.kind != fatbin.LTO }); i >= 0 {
		twin, err := u.forms[i].module(true)
		if err != nil {
			return nil, err
		}
		if twin.machine != nil {
			m.symbols, m.machine.toolkit, m.machine.opaque = twin.symbols, twin.machine.toolkit, false
		}
	}
	return m, nil
}

func cubinModule(where origin, data []byte, info *fatbin.Module) *module {
	m := &module{origin: where, symbols: make([]symbol, len(info.Symbols))}
	m.machine = &machineCode{data: data, extension: ".cubin", toolkit: cuda.Version(info.Toolkit)}
	if !info.Relocatable {
		m.machine.finished = info.Arch
	}
	for i, s := range info.Symbols {
		kind := [...]symbolKind{fatbin.Function: function, fatbin.Kernel: kernel, fatbin.Variable: variable}[s.Kind]
		m.symbols[i] = symbol{name: s.Name, binding: cubinBinding(s), kind: kind, uses: s.Refs}
	}
	// nvlink drops the functions that nothing reaches, but no variable.
	m.keepVariables()
	return m
}

func cubinBinding(s fatbin.Symbol) binding {
	switch {
	case !s.Defined && s.Binding == fatbin.Weak:
		return weakUndefined
	case !s.Defined:
		return undefined
	}
	return [...]binding{fatbin.Local: local, fatbin.Global: strong, fatbin.Weak: weak}[s.Binding]
}

func (m *module) keepVariables() {
	for i := range m.symbols {
		s := &m.symbols[i]
		s.keep = s.keep || s.kind == variable && s.binding >= weak
	}
}
