package ptxir

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
)

// A debugUnit is the DWARF of one input of a link.
type debugUnit struct {
	origin  string
	info    *dwarf.Info
	renamed map[string]string // those names that it cites which differ in the output
	files   map[int]int       // the output's numbers
}

func (m *Module) readDWARF() (*dwarf.Info, error) {
	if m.abridged != nil {
		return m.abridged, nil
	}
	var sections []dwarf.Section
	for _, s := range m.allSections() {
		sections = append(sections, dwarf.Section{Name: s.name, Text: s.data})
	}
	return dwarf.Read(sections)
}

// read fills in infos. If the DWARF of any source cannot be read, only the first's is kept. One alone needs no merging, unless it is abridged.
func (d *debugInputs) read(sources []*source) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(u *source) bool { return !u.Module.hasDWARF() })
	infos := make([]*dwarf.Info, len(sources))
	var readers sync.WaitGroup
	for i := 0; len(sources) > 1 && i < len(sources); i++ {
		readers.Go(func() { infos[i], _ = sources[i].Module.readDWARF() }) // ptxas will judge the first
	}
	if readers.Wait(); slices.Contains(infos, nil) {
		if sources, infos = sources[:1], []*dwarf.Info{sources[0].Module.abridged}; infos[0] == nil {
			return
		}
	}
	size := 0
	for _, info := range infos {
		size += info.Size()
	}
	d.infos, d.cited = map[*source]*dwarf.Info{}, make(map[string]*source, size/2)
	for i, u := range sources {
		d.infos[u] = infos[i]
		for name := range infos[i].Names() {
			if d.cited[name] == nil && u.byName[name] == nil {
				d.cited[name] = u
			}
		}
	}
}

func (l *linker) debugUnits(d debugInputs) []debugUnit {
	sources := slices.DeleteFunc(slices.Clone(l.sources), func(u *source) bool { return d.infos[u] == nil })
	units := make([]debugUnit, len(sources))
	var namers sync.WaitGroup
	for i, u := range sources {
		namers.Go(func() { units[i] = l.debugUnit(u, d) })
	}
	namers.Wait()
	return units
}

func (l *linker) debugUnit(u *source, d debugInputs) debugUnit {
	unit := debugUnit{origin: u.Name, info: d.infos[u], files: u.files, renamed: map[string]string{debugStr: cmp.Or(u.labels[debugStr], debugStr)}}
	for name := range unit.info.Names() {
		out := u.locals[name] // which is none if its function is gone
		if u.byName[name] != nil || u.labels[name] != "" {
			out = l.outputName(u, name)
		} else if out == "" && d.cited[name] == u {
			continue
		}
		unit.renamed[name] = out
	}
	return unit
}

// allSections returns m's sections. A link leaves its inputs' DWARF to be merged here, since a module that is partitioned never needs that.
func (m *Module) allSections() []section {
	if m.units == nil {
		return m.sections
	}
	return m.withDWARF(m.units, nil, nil)
}

// withDWARF returns m's strings, and the DWARF of some units. If file is set, it gives the output's files new numbers, and line may then do so for lines.
func (m *Module) withDWARF(units []debugUnit, file func(int) int, line func(uint32) uint32) []section {
	sections := slices.DeleteFunc(slices.Clone(m.sections), func(s section) bool { return s.name != debugStr })
	known := m.citable()
	known[debugStr] = true
	modules := make([]dwarf.Module, len(units))
	for i, u := range units {
		modules[i].Info, modules[i].Rewrite = u.info, dwarf.Rewrite{
			Line: line,
			Name: func(name string) string {
				if out, ok := u.renamed[name]; ok {
					name = out
				}
				if known[name] {
					return name
				}
				return ""
			},
			File: func(number int) int {
				if number = u.files[number]; file != nil {
					return file(number)
				}
				return number
			},
		}
	}
	for _, s := range dwarf.Merge(modules, file != nil) {
		sections = append(sections, section{s.Name, s.Text})
	}
	return sections
}
