package ptx

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
)

// A debugUnit is the DWARF of one input of a link.
type debugUnit struct {
	origin string
	info   *dwarf.Info
	names  map[string]string // in the output, of those that it cites
	files  map[int]int       // likewise
}

// read fills in infos, unless only one of the sources has DWARF, or that of any cannot be read.
func (d *debugInputs) read(sources []*source) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(u *source) bool { return !u.Module.hasDWARF() })
	if len(sources) < 2 {
		return
	}
	infos := make([]*dwarf.Info, len(sources))
	var readers sync.WaitGroup
	for i, u := range sources {
		readers.Go(func() {
			var sections []dwarf.Section
			for _, s := range u.Module.sections {
				sections = append(sections, dwarf.Section{Name: s.name, Text: s.data})
			}
			infos[i], _ = dwarf.Read(sections) // ptxas will judge the first
		})
	}
	if readers.Wait(); slices.Contains(infos, nil) {
		return
	}
	d.infos = map[*source]*dwarf.Info{}
	for i, u := range sources {
		d.infos[u] = infos[i]
		for name := range infos[i].Names() {
			if d.cited[name] == nil && u.byName[name] == nil {
				d.cited[name] = u
			}
		}
	}
}

func (l *linker) debugUnits(d debugInputs) (units []debugUnit) {
	for _, u := range l.sources {
		info := d.infos[u]
		if info == nil {
			continue
		}
		unit := debugUnit{origin: u.Name, info: info, files: u.files, names: map[string]string{debugStr: cmp.Or(u.labels[debugStr], debugStr)}}
		for name := range info.Names() {
			switch {
			case u.byName[name] != nil || u.labels[name] != "":
				unit.names[name] = l.outputName(u, name)
			case d.cited[name] == u:
				unit.names[name] = cmp.Or(u.locals[name], name)
			default:
				unit.names[name] = u.locals[name] // which is none if its function is gone
			}
		}
		units = append(units, unit)
	}
	return units
}

// writeUnits gives m the DWARF of some units. If file is set, it gives the output's files new numbers.
func (m *Module) writeUnits(units []debugUnit, file func(int) int) {
	m.sections = slices.DeleteFunc(slices.Clone(m.sections), func(s section) bool { return s.name != debugStr })
	known := m.citable()
	known[debugStr] = true
	var w dwarf.Writer
	for _, u := range units {
		w.Add(u.info, dwarf.Rewrite{
			Name: func(name string) string {
				if name = u.names[name]; known[name] {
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
		})
	}
	for _, s := range w.Sections() {
		m.sections = append(m.sections, section{s.Name, s.Text})
	}
}
