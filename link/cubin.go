package link

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/cuda"
)

// A cubin is machine code for one architecture.
type cubin struct {
	*fatbin.Module
	data []byte
}

func (o *opener) cubin(where origin, data []byte) error {
	m, err := cubinModule(where, data)
	if err != nil {
		return err
	}
	o.modules = append(o.modules, m)
	return nil
}

func cubinModule(where origin, data []byte) (*module, error) {
	code, err := fatbin.ParseCubin(data)
	if err != nil {
		return nil, damaged(where, err)
	}
	m := &module{origin: where, cubin: &cubin{code, data}, symbols: make([]symbol, len(code.Symbols))}
	for i, s := range code.Symbols {
		m.symbols[i] = symbol{name: s.Name, binding: cubinBinding(s), uses: s.Refs}
		switch s.Kind {
		case fatbin.Kernel:
			m.symbols[i].kind = kernel
		case fatbin.Variable:
			m.symbols[i].kind = variable
		}
	}
	return m, nil
}

func cubinBinding(s fatbin.Symbol) binding {
	switch {
	case !s.Defined:
		return undefined
	case s.Binding == fatbin.Local:
		return local
	case s.Binding == fatbin.Weak:
		return weak
	}
	return strong
}

// cubins returns the machine code that takes part, in the order of the inputs.
func (p *program) cubins() []*module {
	return slices.DeleteFunc(slices.Clone(p.modules), func(m *module) bool { return m.cubin == nil || m.lazy && !p.isLinked[m] })
}

// usedByCubins returns the names in the PTX that nvlink must be able to see.
func (p *program) usedByCubins() (names []string) {
	for _, user := range p.live {
		if user.module.cubin == nil {
			continue
		}
		for _, d := range user.uses {
			if d.module != nil && d.module.cubin == nil {
				names = append(names, d.output)
			}
		}
	}
	return names
}

// checkCubin refuses what nvlink would leave out with only a warning, or refuse
// in terms of a temporary file.
func (p *program) checkCubin(m *module, toolkit *cuda.Toolkit) error {
	arch, _ := cuda.ScanArch(m.cubin.Arch)
	switch made := cuda.Version(m.cubin.Toolkit); {
	case !arch.CubinRunsOn(p.arch):
		return &Error{
			Message: fmt.Sprintf("%s: this cubin is for %s, and the link is for %s", m.origin, m.cubin.Arch, p.arch),
			Help:    fmt.Sprintf("compile it for %s, or link with --arch %s", p.arch, m.cubin.Arch),
		}
	case !m.cubin.Relocatable:
		return &Error{
			Message: m.String() + ": this cubin is already linked, and nothing can be added to it",
			Help:    "make it with nvcc -rdc=true, ptxas -c or ptxlink --relocatable",
		}
	case !toolkit.Version.IsZero() && made.Compare(toolkit.Version) > 0:
		return &Error{
			Message: fmt.Sprintf("%s: CUDA %s made this cubin, and the link uses %s", m.origin, made, toolkit),
			Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path", made),
		}
	}
	return nil
}
