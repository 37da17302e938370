package link

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// machineModules returns the modules to hand to nvlink. It settles weak
// definitions itself, and drops the functions that nothing reaches.
func (p *program) machineModules() []*module {
	return slices.DeleteFunc(slices.Clone(p.modules), func(m *module) bool {
		// LTO IR may call anything, and cudadevrt is linked in case it does.
		return m.machine == nil || m.lazy && !p.isLinked[m] && (!p.opaque || m != p.runtimeModule)
	})
}

// usedByMachineCode returns the names in the PTX that nvlink must be able to see.
func (p *program) usedByMachineCode() (names []string) {
	for _, user := range p.live {
		if user.module.machine == nil {
			continue
		}
		for _, d := range user.uses {
			if d.module != nil && d.module.machine == nil {
				names = append(names, d.output)
			}
		}
	}
	return names
}

// nvlinkInputs writes the machine code to loose files, since nvlink passes over
// an archive's cubins in silence. It also returns the flags that they need.
func (p *program) nvlinkInputs(modules []*module) (files, flags []string, err error) {
	lto := slices.ContainsFunc(modules, func(m *module) bool { return m.machine.lto })
	written := map[*byte]bool{}
	p.inputOf = map[string]*module{}
	for _, m := range modules {
		path, start := m.file, &m.machine.data[0]
		switch {
		case m.machine.finished != "":
			return nil, nil, alreadyLinked(m.origin)
		case written[start]:
			continue // an object from ld -r holds several modules, and nvlink takes them all
		case lto && m == p.runtimeModule:
			// Only as a library does it leave the optimiser a whole program.
		default:
			name := fmt.Sprintf("%s.%d.%s%s", p.arch, len(files), m.stem(), m.machine.extension)
			if path, err = p.runner.WriteFile(name, m.machine.data); err != nil {
				return nil, nil, err
			}
		}
		files, written[start] = append(files, path), true
		p.inputOf[path] = m
	}
	if lto {
		flags, err = p.ltoFlags(slices.Contains(modules, p.runtimeModule))
	}
	return files, flags, err
}

func (p *program) ltoFlags(hasRuntime bool) ([]string, error) {
	toolkit, err := p.needToolkit("LTO IR is compiled by CUDA's nvlink")
	if err != nil {
		return nil, err
	}
	libdevice, err := toolkit.Libdevice()
	if err != nil {
		return nil, toolError("cannot compile LTO IR", err)
	}
	flags := []string{"-dlto", "-nvvmpath=" + filepath.Dir(filepath.Dir(libdevice)), "--disable-infos"}
	if !hasRuntime {
		// Otherwise nvlink looks for cudadevrt, to drop it, and fails to find it.
		flags = append(flags, "--keep-system-libraries")
	}
	return flags, nil
}

// baseName returns the name of the member, or else of the file, without folders.
func (o origin) baseName() string {
	if o.member == "" {
		return filepath.Base(o.file)
	}
	return filepath.Base(o.member)
}

func (o origin) stem() string { return strings.TrimSuffix(o.baseName(), filepath.Ext(o.baseName())) }
