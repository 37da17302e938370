package ptx

import (
	"slices"
	"strconv"
	"strings"
)

// A Part is a share of a module, to be assembled apart from the rest and linked by nvlink.
type Part struct {
	// Own are definitions that the other parts can use. Each may be in only one part.
	Own []*Symbol
	// Copies are definitions that the part has privately, whether or not others have them.
	Copies []*Symbol
	// LoadsAddresses has it load a function's address from a variable that the
	// function's owner defines, since ptxas -ewp lets no instruction name one.
	LoadsAddresses bool
	// Constants are variables in constant memory to declare first, in order, if it uses any of them.
	// ptxas -ewp takes those that are declared to lie end to end, and leaves nvlink no way to move them.
	Constants []*Symbol
}

// addressSuffix makes the name of such a variable.
const addressSuffix = "$address"

// Parts prints some parts of m. Each declares what it uses and does not define, and holds nothing
// else of the others, so it stays the same when they change.
//
// A part has the DWARF of the inputs that its definitions came from. If m has DWARF and is
// not the result of linking several inputs that had, Parts returns nil.
func (m *Module) Parts(parts []Part) [][]byte {
	if m.hasDWARF() && m.units == nil {
		return nil
	}
	d := divider{whole: m, loaded: map[*Symbol]bool{}}
	for _, part := range parts {
		for _, s := range slices.Concat(part.Own, part.Copies) {
			for _, at := range s.outer {
				if f := m.byName[at.of(s.text)]; part.LoadsAddresses && s.movesAddress(at, f) >= 0 {
					d.loaded[f] = true
				}
			}
		}
	}
	d.index()
	texts := make([][]byte, len(parts))
	for i, part := range parts {
		texts[i] = d.part(part).Bytes()
	}
	return texts
}

// movesAddress returns the offset of the mov whose operand at a span is the function f, or -1.
func (s *Symbol) movesAddress(at span, f *Symbol) int {
	if f == nil || f.Kind != Function || s.Kind == Variable {
		return -1
	}
	start := strings.LastIndexAny(s.text[:at.start], ";{}\n") + 1
	if mov := strings.Index(s.text[start:at.start], "mov."); mov >= 0 {
		return start + mov
	}
	return -1
}

type divider struct {
	whole  *Module
	loaded map[*Symbol]bool // the functions whose addresses are loaded
	files  map[int]string
	// strings holds what follows each label of .debug_str. It is nil if anything counts bytes from the section's start.
	strings map[string]string
}

func (d *divider) index() {
	m := d.whole
	d.files = map[int]string{}
	for _, f := range m.files {
		d.files[f.number] = f.spec
	}
	i := slices.IndexFunc(m.sections, func(s section) bool { return s.name == debugStr })
	if i < 0 || m.units != nil || slices.ContainsFunc(m.Symbols, (*Symbol).countsInStrings) {
		return
	}
	pool, label := m.sections[i], span{}
	d.strings = map[string]string{}
	pool.names(func(at span, isLabel bool) {
		if isLabel {
			d.strings[label.of(pool.data)], label = pool.data[label.end:at.start], at
		}
	})
	d.strings[label.of(pool.data)] = pool.data[label.end:]
}

func (s *Symbol) countsInStrings() bool {
	return slices.ContainsFunc(s.outer, func(at span) bool {
		return strings.Contains(at.of(s.text), "debug_str")
	})
}

// A partWriter numbers files and strings in the order in which one part uses them.
type partWriter struct {
	*divider
	*Module
	Part
	numbers map[int]int
	labels  map[string]string
	pool    strings.Builder
}

// part returns a module that is fit only for printing, since its symbols' spans are stale.
func (d *divider) part(part Part) *Module {
	m := d.whole
	w := &partWriter{divider: d, Part: part, numbers: map[int]int{}, labels: map[string]string{}, Module: &Module{
		Version: m.Version, Target: m.Target, AddressSize: m.AddressSize, targetOptions: m.targetOptions, pragmas: m.pragmas, byName: map[string]*Symbol{},
	}}
	origins := map[string]bool{}
	for _, s := range part.Copies {
		w.define(s).Linkage = Private
	}
	for _, s := range part.Own {
		if own := w.define(s); own.Linkage == Private && s.Kind != Kernel && !s.dynamic {
			own.Linkage = Visible
		}
		if origins[s.Origin] = true; d.loaded[s] {
			w.add(addressOf(s, Visible))
		}
	}
	usesConstant := func(s *Symbol) bool {
		return slices.ContainsFunc(s.Refs, func(name string) bool { return m.byName[name] != nil && m.byName[name].Space == ".const" })
	}
	defined := slices.Clone(w.Symbols)
	if slices.ContainsFunc(defined, usesConstant) {
		w.Symbols = nil
		for _, s := range part.Constants {
			w.add(s.declaration())
		}
		w.Symbols = append(w.Symbols, defined...)
	}
	for _, s := range defined {
		for _, name := range s.Refs {
			if f := m.byName[strings.TrimSuffix(name, addressSuffix)]; w.byName[name] == nil && m.byName[name] == nil {
				w.add(addressOf(f, Extern))
			} else if w.byName[name] == nil {
				w.add(m.byName[name].declaration())
			}
		}
	}
	if w.pool.Len() > 0 {
		w.sections = []section{{debugStr, w.pool.String()}}
	} else if d.strings == nil {
		w.sections = slices.DeleteFunc(slices.Clone(m.sections), func(s section) bool { return s.name != debugStr })
	}
	if m.Debug || m.units != nil {
		w.Debug = m.Debug
		w.writeUnits(slices.DeleteFunc(slices.Clone(m.units), func(u debugUnit) bool { return !origins[u.origin] }), w.file)
	}
	return w.Module
}

func (w *partWriter) add(s *Symbol) { w.Symbols, w.byName[s.Name] = append(w.Symbols, s), s }

func addressOf(f *Symbol, linkage Linkage) *Symbol {
	head := ".global .align 8 .u64 " + f.Name + addressSuffix
	s := &Symbol{Name: f.Name + addressSuffix, Kind: Variable, Linkage: linkage, text: head + ";"}
	if linkage != Extern {
		s.text, s.Refs = head+" = "+f.Name+";", []string{f.Name}
	}
	return s
}

func (w *partWriter) define(s *Symbol) *Symbol {
	own := *s.widelyAligned()
	var edits []edit
	for _, at := range s.files {
		number, _ := parseInteger(at.of(s.text))
		edits = append(edits, edit{at, strconv.Itoa(w.file(int(number)))})
	}
	for _, at := range s.outer {
		name := at.of(s.text)
		if text, ok := w.strings[name]; ok {
			edits = append(edits, edit{at, w.label(name, text)})
		} else if mov := s.movesAddress(at, w.whole.byName[name]); mov >= 0 && w.LoadsAddresses {
			edits = append(edits, edit{span{mov, mov + len("mov")}, "ld.global"}, edit{at, "[" + name + addressSuffix + "]"})
			own.Refs = append(slices.Clip(own.Refs), name+addressSuffix)
		}
	}
	if len(edits) > 0 {
		own.text = applyEdits(s.text, span{0, len(s.text)}, edits)
	}
	w.add(&own)
	return &own
}

// widelyAligned lets ptxas load an array in constant memory as widely as it does when it knows the address.
func (s *Symbol) widelyAligned() *Symbol {
	const widest = 16
	old := ".align " + strconv.Itoa(s.align) + " "
	at := strings.Index(s.text[:s.name.start], old)
	if s.Space != ".const" || s.align >= widest || s.DataSize < widest || at < 0 {
		return s
	}
	wide, err := s.edited([]edit{{span{at, at + len(old)}, ".align " + strconv.Itoa(widest) + " "}})
	if err != nil || len(s.outer) > 0 {
		return s
	}
	return wide
}

func (s *Symbol) declaration() *Symbol {
	if !s.Defined || s.dynamic {
		return s
	}
	s = s.widelyAligned()
	return &Symbol{Name: s.Name, Kind: s.Kind, Linkage: Extern, text: s.text[:s.head] + ";", head: s.head}
}

func (w *partWriter) file(old int) int {
	spec, known := w.divider.files[old]
	if known && w.numbers[old] == 0 {
		w.numbers[old] = len(w.numbers) + 1
		w.Module.files = append(w.Module.files, sourceFile{w.numbers[old], spec})
	}
	return w.numbers[old]
}

func (w *partWriter) label(old, text string) string {
	if w.labels[old] == "" {
		w.labels[old] = "$L__info_string" + strconv.Itoa(len(w.labels))
		w.pool.WriteString("\n" + w.labels[old] + text)
	}
	return w.labels[old]
}
