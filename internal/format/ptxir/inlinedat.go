package ptxir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// A location in inlined code names its function, by a label in .debug_str, and the position of the call:
//
//	.loc 1 20 5, function_name $L__info_string0, inlined_at 2 7 3
//
// That position stands for the latest location that had it, which may itself be in inlined code.

// InlinedAt returns a location as it is once its function, which has a label, is inlined at another location.
// One that is in inlined code already leads to such a location, and is returned as it is.
func (in *Statement) InlinedAt(label string, call *Statement) *Statement {
	if len(in.Operands) != 2 || len(call.Operands) < 2 {
		return in
	}
	position, _, _ := strings.Cut(call.Operands[1].Text, ",")
	return &Statement{Kind: Location, Assembly: in.Assembly, Operands: slices.Concat(in.Operands, []Operand{
		{Kind: Raw, Text: ", function_name "}, SymbolNamed(label), {Kind: Raw, Text: ", inlined_at "}, call.Operands[0], {Kind: Raw, Text: position},
	})}
}

// CitesLocals reports whether m has DWARF, which names the labels and variables within functions.
func (m *Module) CitesLocals() bool { return m.Debug || m.hasDWARF() || m.units != nil }

// CanNameInlined reports whether m's locations may say what was inlined. DWARF that describes functions would contradict them.
func (m *Module) CanNameInlined() bool {
	return len(m.files) > 0 && !m.CitesLocals() && m.Version.Compare(target.DecodePTX(72)) >= 0
}

// NameLabels gives each of some functions a label in .debug_str, for [Statement.InlinedAt]. A label follows from the name alone.
func (m *Module) NameLabels(functions []string) map[string]string {
	labels, known := make(map[string]string, len(functions)), m.sectionLabels()
	var pool strings.Builder
	for _, name := range slices.Sorted(slices.Values(functions)) {
		label := "$L__name$" + strings.ReplaceAll(name, "%", "$")
		if labels[name] = label; known[label] {
			continue
		}
		pool.WriteString("\n" + label + ":\n.b8 ")
		for _, c := range []byte(name) {
			fmt.Fprint(&pool, c, ",")
		}
		pool.WriteString("0\n")
	}
	if i := slices.IndexFunc(m.sections, func(s section) bool { return s.name == debugStr }); i >= 0 {
		m.sections[i].data += pool.String()
	} else if pool.Len() > 0 {
		m.sections = append(m.sections, section{debugStr, pool.String()})
	}
	return labels
}

// HasLocations reports whether a function has any .loc.
func (s *Summary) HasLocations() bool { return len(s.files) > 0 }
