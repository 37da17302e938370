package link

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

// runtimeLibrary is the device side of the CUDA runtime, through which one
// kernel launches another.
const runtimeLibrary = "libcudadevrt.a"

// withRuntime adds cudadevrt to modules if they may call it. Like an archive's
// member, it is linked only if they do.
func (p *program) withRuntime(modules []*module) ([]*module, error) {
	if !p.makesMachineCode() || !p.opaque && !slices.ContainsFunc(modules, (*module).mayCallRuntime) {
		return modules, nil
	}
	u, err := p.runtime()
	if u == nil {
		return modules, err
	}
	f := u.pick(p.arch, p.Emit)
	if f == nil {
		return modules, nil
	}
	whole, err := f.module(true)
	if err != nil {
		return nil, err
	}
	m := *whole
	m.lazy, m.searched, m.whole, m.symbols = true, true, false, slices.Clone(whole.symbols)
	for i := range m.symbols {
		// Its own kernels must not bring it in, and the driver has all that it calls.
		if s := &m.symbols[i]; s.binding == undefined {
			s.binding = weakUndefined
		} else if s.kind == kernel {
			s.kind = function
		}
	}
	p.runtimeModule = &m
	return append(modules, &m), nil
}

// linksRuntime reports whether cudadevrt is in p's cubin.
func (p *program) linksRuntime() bool {
	if p.runtimeModule == nil || p.isLinked[p.runtimeModule] || !p.opaque {
		return p.isLinked[p.runtimeModule]
	}
	// nvlink has decided.
	linked, err := fatbin.ParseCubin(p.cubin)
	return err != nil || slices.ContainsFunc(linked.Symbols, func(s fatbin.Symbol) bool {
		return s.Defined && p.table.winners[s.Name].module == p.runtimeModule
	})
}

func (m *module) mayCallRuntime() bool {
	return slices.ContainsFunc(m.symbols, func(s symbol) bool { return s.binding == undefined && isRuntimeName(s.name) })
}

func isRuntimeName(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "__"), "cuda") && !isSupplied(name)
}

// openRuntime returns nil if there is no cudadevrt to be had.
func (l *linker) openRuntime() (*unit, error) {
	if l.namedRuntime != nil {
		return l.namedRuntime, nil
	}
	path := l.toolkitLibrary(runtimeLibrary)
	if path == "" {
		return nil, nil
	}
	data, err := l.read(path)
	if err != nil {
		return nil, err
	}
	where := origin{file: path}
	host, container, err := readRuntime(data)
	if err != nil {
		return nil, &Error{Message: fmt.Sprintf("%s: %v", where, err), Help: "install the CUDA toolkit again"}
	}
	host.origin = where
	return l.newUnit(where, host, container), nil
}

func readRuntime(library []byte) (*hostObject, fatbin.Fatbin, error) {
	archive, err := ar.Parse(library)
	if err != nil {
		return nil, fatbin.Fatbin{}, err
	}
	for member := range archive.Members() {
		found, _ := fatbin.Find(member.Data)
		if f, err := object.ParseELF(member.Data); err == nil && len(found) == 1 {
			if read, err := hostobj.Read(f); err == nil {
				return &hostObject{Object: *read, data: member.Data, relocatable: true}, found[0], nil
			}
		}
	}
	return nil, fatbin.Fatbin{}, errors.New("no member has readable device code")
}

// toolkitLibrary returns the path of one of the toolkit's libraries, or "".
func (l *linker) toolkitLibrary(name string) string {
	toolkit, err := l.toolkit()
	if err != nil {
		return ""
	}
	path, _ := toolkit.Library(name)
	return path
}
