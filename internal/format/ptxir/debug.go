package ptxir

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
)

const (
	debugInfo = ".debug_info"
	debugStr  = ".debug_str"
)

// names calls visit with each name in the section, and whether it is being
// defined as a label there.
func (s section) names(visit func(at span, isLabel bool)) {
	for t := (scanner{src: s.data}); ; {
		// Nearly all of a section is numbers, which need not be made into tokens.
		for i := t.at.end; i < len(s.data) && !startsWord(s.data, i); i++ {
			t.at.end = i + 1
		}
		if t.next(); t.kind == tokEOF {
			return
		} else if at := t.at; t.kind == tokName {
			t.next()
			visit(at, t.is(':'))
			t.at = at
		}
	}
}

// startsWord reports false if what starts at an offset is surely no name, string or comment.
func startsWord(text string, i int) bool {
	switch c := text[i]; classes[c] {
	case classLetter:
		return i == 0 || !isNameByte(text[i-1]) && text[i-1] != '.'
	case classOther:
		return c != ',' && c != '.'
	}
	return false
}

func (s section) renamed(rename func(string) string) section {
	var edits []edit
	s.names(func(at span, _ bool) {
		if name := rename(at.of(s.data)); name != at.of(s.data) {
			edits = append(edits, edit{at, name})
		}
	})
	return section{s.name, applyEdits(s.data, edits)}
}

// sectionLabels returns the labels that the sections define.
func (m *Module) sectionLabels() map[string]bool {
	labels := map[string]bool{}
	for _, s := range m.sections {
		if !strings.Contains(s.data, ":") {
			continue
		}
		s.names(func(at span, isLabel bool) {
			if isLabel {
				labels[at.of(s.data)] = true
			}
		})
	}
	return labels
}

func (m *Module) hasDWARF() bool {
	return m.units != nil || slices.ContainsFunc(m.sections, func(s section) bool { return s.name == debugInfo })
}

// debugInputs are the inputs whose DWARF the output keeps.
type debugInputs struct {
	first *source
	// infos is nil unless there are several, whose DWARF is then merged.
	infos map[*source]*dwarf.Info
	// cited holds the first input whose DWARF cites each name. DWARF cites labels
	// and variables inside functions as if their names were module-wide.
	cited map[string]*source
}

// mergeDebugInfo fills in the output's files, and the sections that need no merging.
func (l *linker) mergeDebugInfo(out *Module) debugInputs {
	owner := debugInputs{cited: map[string]*source{}}
	used := slices.DeleteFunc(slices.Clone(l.sources), func(u *source) bool { return !u.used })
	if i := slices.IndexFunc(used, func(u *source) bool { return u.Module.hasDWARF() }); i >= 0 {
		// It goes first, so that its file numbers and string offsets stay as they are.
		owner.first = used[i]
		used = slices.Insert(slices.Delete(used, i, i+1), 0, owner.first)
		out.Debug = owner.first.Module.Debug
		owner.read(used)
	}
	mergeFiles(out, used)
	var pool strings.Builder
	for _, u := range used {
		u.labels = map[string]string{}
		var sections []section
		all := u.Module.sections
		if u == owner.first && owner.infos == nil {
			all = u.Module.allSections()
		}
		for _, s := range all {
			if u == owner.first && owner.infos == nil || s.name == debugStr {
				sections = append(sections, s)
				l.nameLabels(u, s, owner.cited)
			}
		}
		for _, s := range sections {
			s = s.renamed(func(name string) string { return l.nameInSection(u, name) })
			if s.name != debugStr {
				out.sections = append(out.sections, s)
				continue
			}
			if pool.Len() > 0 && u.labels[debugStr] == "" { // for "function_name .debug_str+8"
				u.labels[debugStr] = l.names.Claim("$L__debug_str")
				pool.WriteString("\n" + u.labels[debugStr] + ":")
			}
			pool.WriteString(s.data)
		}
	}
	if pool.Len() > 0 {
		out.sections = append(out.sections, section{debugStr, pool.String()})
	}
	return owner
}

// nameLabels gives the labels of s their output names, and notes the other
// names that it cites.
func (l *linker) nameLabels(u *source, s section, cited map[string]*source) {
	s.names(func(at span, isLabel bool) {
		if name := at.of(s.data); isLabel {
			u.labels[name] = l.names.Claim(name)
		} else {
			cited[name] = u
		}
	})
}

// droppedName stands in a section for a symbol that is not in the output, until
// dropDanglingDebugRefs replaces it.
const droppedName = "$__dropped"

func (l *linker) nameInSection(u *source, name string) string {
	if out := l.outputName(u, name); out != "" {
		return out
	}
	if u.byName[name] != nil {
		return droppedName
	}
	return name // a label or variable inside a function
}

// mergeFiles makes one table of source files. The first source keeps its numbers.
func mergeFiles(out *Module, sources []*source) {
	numbers, last := map[string]int{}, 0
	for i, u := range sources {
		u.files = map[int]int{}
		for _, f := range u.Module.files {
			number, known := numbers[f.spec]
			if i == 0 || !known {
				if number = last + 1; i == 0 {
					number = f.number
				}
				numbers[f.spec], last = number, max(last, number)
				out.files = append(out.files, sourceFile{number, f.spec})
			}
			u.files[f.number] = number
		}
	}
}

func (u *source) renumberFiles(s *Symbol) []edit {
	var edits []edit
	for _, at := range s.files {
		old, _ := parseInteger(at.of(s.text))
		if number, ok := u.files[int(old)]; ok && number != int(old) {
			edits = append(edits, edit{at, strconv.Itoa(number)})
		}
	}
	return edits
}

// dropDanglingDebugRefs writes 0 for each address of dropped code or data in the
// DWARF, as host linkers do. Merging does the same.
func (m *Module) dropDanglingDebugRefs() {
	if !m.hasDWARF() || m.units != nil {
		return
	}
	known := m.citable()
	for i, s := range m.sections {
		m.sections[i] = s.zeroUnknown(known)
	}
}

// citable returns the names that the DWARF may cite.
func (m *Module) citable() map[string]bool {
	size := len(m.Symbols)
	for _, s := range m.Symbols {
		size += len(s.citable)
	}
	known := make(map[string]bool, size)
	maps.Copy(known, m.sectionLabels())
	for _, s := range m.Symbols {
		known[s.Name] = true
		for _, name := range s.citable {
			known[name] = true
		}
	}
	return known
}

// zeroUnknown replaces each value, such as "a", "a+4" or "a-b", that has a name
// that is not known.
func (s section) zeroUnknown(known map[string]bool) section {
	var edits []edit
	for t := scan(s.data); t.kind != tokEOF; {
		if t.kind != tokName {
			t.next()
			continue
		}
		start, dangling := t.at.start, false
		for more := true; more; more = t.accept("+") || t.accept("-") {
			dangling = dangling || t.kind == tokName && !known[t.tok]
			t.next()
		}
		if dangling {
			edits = append(edits, edit{span{start, t.prevEnd}, "0"})
		}
	}
	return section{s.name, applyEdits(s.data, edits)}
}
