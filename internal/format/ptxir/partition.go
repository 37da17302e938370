package ptxir

import (
	"slices"
	"strconv"
	"strings"
)

// A Unit is a share of a module, to be assembled apart from the rest and linked by nvlink.
type Unit struct {
	// Own are definitions that the other units can use. Each may be in only one unit.
	Own []*Symbol
	// Copies are definitions that the unit has privately, whether or not others have them.
	Copies []*Symbol
	// LoadsAddresses has it load a function's address from a variable that the
	// function's owner defines, since ptxas -ewp lets no instruction name one.
	LoadsAddresses bool
	// Constants are variables in constant memory to declare first, in order, if it uses any of them.
	// ptxas -ewp takes those that are declared to lie end to end, and leaves nvlink no way to move them.
	Constants []*Symbol
	// HidesLines asks for [HiddenLines].
	HidesLines bool
}

// addressSuffix makes the name of such a variable.
const addressSuffix = "$address"

// Partition returns a function that makes the module of a unit, and is safe for concurrent use. Each module declares what it uses and does not define, and holds nothing
// else of the others, so it stays the same when they change.
//
// A unit has the DWARF of the inputs that its definitions came from. If m has DWARF and is
// not the result of linking several inputs that had, it returns nil.
func (m *Module) Partition(units []Unit) func(i int) *Module {
	if m.hasDWARF() && m.units == nil {
		return nil
	}
	d := divider{whole: m, loaded: map[*Symbol]bool{}}
	for _, unit := range units {
		for _, s := range slices.Concat(unit.Own, unit.Copies) {
			for name, called := range s.Uses() {
				if unit.LoadsAddresses && m.takesAddress(s, name, called) {
					d.loaded[m.byName[name]] = true
				}
			}
		}
	}
	d.index()
	return func(i int) *Module { return d.unit(units[i]) }
}

// takesAddress reports whether a use of a name is an instruction's, of a function's address.
func (m *Module) takesAddress(user *Symbol, name string, called bool) bool {
	return !called && user.Kind != Variable && m.byName[name] != nil && m.byName[name].Kind == Function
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
	return slices.ContainsFunc(s.mentions, func(m mention) bool { return strings.Contains(m.name, "debug_str") })
}

// A unitWriter numbers files and strings in the order in which one unit uses them.
type unitWriter struct {
	*divider
	*Module
	Unit
	numbers map[int]int
	labels  map[string]string
	lines   []sourceLine // sorted; nil unless they are hidden
	pool    strings.Builder
	// addresses holds the function of each variable that the unit loads an address from.
	addresses map[string]*Symbol
}

func (d *divider) unit(unit Unit) *Module {
	m := d.whole
	w := &unitWriter{divider: d, Unit: unit, numbers: map[int]int{}, labels: map[string]string{}, addresses: map[string]*Symbol{}, Module: &Module{
		Version: m.Version, Target: m.Target, AddressSize: m.AddressSize, targetOptions: m.targetOptions, pragmas: m.pragmas, byName: map[string]*Symbol{},
	}}
	var hideDescribed func(uint32) uint32
	if unit.HidesLines && len(m.files) > 0 {
		w.Hidden, hideDescribed = new(HiddenLines), w.hideDescribed
		w.rankLines()
	}
	origins := map[string]bool{}
	for _, s := range unit.Copies {
		w.define(s).Linkage = Private
	}
	for _, s := range unit.Own {
		if own := w.define(s); own.Linkage == Private && s.Kind != Kernel && !s.dynamic {
			own.Linkage = Visible
		}
		if origins[s.Origin] = true; d.loaded[s] {
			w.Add(addressOf(s, Visible))
		}
	}
	usesConstant := func(s *Symbol) bool {
		return slices.ContainsFunc(s.Refs, func(name string) bool { return m.byName[name] != nil && m.byName[name].Space == ConstSpace })
	}
	defined := slices.Clone(w.Symbols)
	if slices.ContainsFunc(defined, usesConstant) {
		w.Symbols = nil
		for _, s := range unit.Constants {
			w.Add(s.declaration())
		}
		w.Symbols = append(w.Symbols, defined...)
	}
	for _, s := range defined {
		for _, name := range s.Refs {
			if f := w.addresses[name]; w.byName[name] == nil && f != nil {
				w.Add(addressOf(f, Extern))
			} else if w.byName[name] == nil {
				w.Add(m.byName[name].declaration())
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
		w.sections = w.withDWARF(slices.DeleteFunc(slices.Clone(m.units), func(u debugUnit) bool { return !origins[u.origin] }), w.file, hideDescribed)
	}
	return w.Module
}

// addressOf returns the variable that holds a function's address.
func addressOf(f *Symbol, linkage Linkage) *Symbol {
	text := ".global .align 8 .u64 " + f.Name + addressSuffix
	if linkage != Extern {
		text += " = " + f.Name
	}
	s := NewVariableSymbol(linkage, text+";")
	if linkage != Extern {
		s.Refs = []string{f.Name}
	}
	return s
}

func (w *unitWriter) define(s *Symbol) *Symbol {
	own := s.widelyAligned()
	var edits []edit
	for _, at := range own.files {
		number, _ := parseInteger(at.of(own.text))
		edits = w.hideLine(append(edits, edit{at, strconv.Itoa(w.file(int(number)))}), own, at)
	}
	loads := false
	own.respell(own.redirections(edits, func(name string, called bool) string {
		if text, ok := w.strings[name]; ok {
			return w.label(name, text)
		}
		loads = loads || w.LoadsAddresses && w.whole.takesAddress(s, name, called)
		return name
	}))
	if loads {
		w.loadAddresses(own)
	}
	w.Add(own)
	return own
}

// loadAddresses turns each mov of a function's address into a load. Assembly needs that as much as other code.
func (w *unitWriter) loadAddresses(s *Symbol) {
	b := s.Body()
	for _, in := range b.Statements {
		if in.Kind != Instruction || in.Op.Name != "mov" || len(in.Operands) != 2 {
			continue
		}
		if name := in.Operands[1].Symbol(); w.whole.takesAddress(s, name, false) {
			in.Op, in.Operands[1] = Op("ld.global"+string(in.Op.Type())), At(SymbolNamed(name+addressSuffix), 0)
			s.Refs = append(slices.Clip(s.Refs), name+addressSuffix)
			w.addresses[name+addressSuffix] = w.whole.byName[name]
			b.Touch()
		}
	}
	s.settle(&bodyPrinter{})
}

// widelyAligned returns a copy of s. If that is an array in constant memory, ptxas can load it as widely as it does when it knows the address.
func (s *Symbol) widelyAligned() *Symbol {
	const widest = 16
	own := s.Copy(s.Name)
	if s.Space != ConstSpace || s.Align >= widest || s.DataSize < widest || len(s.mentions) > 0 {
		return own
	}
	for t := scan(s.text[:s.name.start]); t.kind != tokEOF; {
		if t.accept(".align") {
			own.respell([]edit{{t.at, strconv.Itoa(widest)}})
			own.Align = widest
		}
		t.next()
	}
	return own
}

// declaration returns a symbol that only declares s.
func (s *Symbol) declaration() *Symbol {
	own := s.widelyAligned()
	if s.Defined && !s.dynamic {
		own.Linkage, own.Defined, own.aliasOf, own.Refs, own.Summary, own.text = Extern, false, "", nil, Summary{}, own.text[:own.head]+";"
	}
	return own
}

func (w *unitWriter) file(old int) int {
	spec, known := w.divider.files[old]
	if known && w.numbers[old] == 0 {
		w.numbers[old] = len(w.numbers) + 1
		if w.Hidden != nil && strings.HasSuffix(spec, `"`) {
			spec += ", " + strconv.Itoa(HiddenTime) + ", 0"
		}
		w.Module.files = append(w.Module.files, sourceFile{w.numbers[old], spec})
	}
	return w.numbers[old]
}

func (w *unitWriter) label(old, text string) string {
	if w.labels[old] == "" {
		w.labels[old] = "$L__info_string" + strconv.Itoa(len(w.labels))
		w.pool.WriteString("\n" + w.labels[old] + text)
	}
	return w.labels[old]
}
