package input

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// readMarker returns the marker of a definition that has a section, or nil. If
// report is set, it notes what is wrong with it.
func (m *Module) readMarker(global int, report bool) *marker.Marker {
	found, mistake := marker.Of(m.Bitcode, global)
	section := m.Bitcode.Section(global)
	if marker.IsOptions(section) && report {
		var options *marker.Options
		if options, mistake = marker.OptionsOf(m.Bitcode, global); mistake == nil {
			m.Options = append(m.Options, options)
			return nil
		}
	}
	name := text.Demangle(m.Bitcode.Globals[global].Name)
	where := []string{"defined in  " + m.String()}
	switch {
	case !report:
	case mistake != nil:
		m.Mistakes = append(m.Mistakes, &diag.Error{Message: fmt.Sprintf("cannot link %s: %s", name, mistake.Message), Notes: where, Help: mistake.Help})
	case found == nil && m.Bitcode.FromRust() && !marker.IsOrdinary(section):
		m.Doubts = append(m.Doubts, &diag.Error{
			Message: fmt.Sprintf("the section %q of %s does nothing on a GPU", section, name), Notes: where,
			Help: `the sections that mean something are ".kernel", ".shared" and ".constant"`,
		})
	}
	return found
}

// Space returns the address space of the variable that s defines.
func (s *Symbol) Space(variable *llvmir.Global) llvmir.Space {
	if s.Marker != nil {
		return s.Marker.Space
	}
	return variable.Space()
}
