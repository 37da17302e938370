package resolve

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// options are what all the .options markers of one kernel or constant add up to.
type options struct {
	marker *marker.Marker // with the item's own
	layout []uint64
	given  []*marker.Options
}

// Layout returns the numbers that an .options marker gives as d's layout.
func (d *Definition) Layout() []uint64 {
	if d.options == nil {
		return nil
	}
	return d.options.layout
}

// gatherOptions finds the item that each .options marker names, in any module.
func (r *resolver) gatherOptions() error {
	var errs []error
	for _, m := range r.Modules {
		for _, given := range m.Options {
			if mistake := r.addOptions(m, given); mistake != nil {
				errs = append(errs, &diag.Error{
					Message: fmt.Sprintf("cannot link %s: %s", text.Demangle(given.Item), mistake.Message),
					Notes:   []string{"options given in  " + m.String()}, Help: mistake.Help,
				})
			}
		}
	}
	return diag.JoinDistinct(errs...)
}

func (r *resolver) addOptions(m *input.Module, given *marker.Options) *diag.Error {
	at, ok := r.table.winners[given.Item]
	if !ok {
		return &diag.Error{Message: "an .options marker names it, but no input exports it", Help: "give the marker the symbol of a kernel or a constant that is no_mangle"}
	}
	// If two crates define one name, only the winner's markers count.
	if crate := m.Crate(); at.Module.Crate() != crate && slices.ContainsFunc(r.table.rivals[given.Item], func(rival Place) bool { return rival.Module.Crate() == crate }) {
		return nil
	}
	s := at.Symbol()
	switch isKernel := s.Kind == input.Kernel; {
	case at.Module.Bitcode == nil:
		return &diag.Error{Message: "an .options marker names it, but it is compiled already, in " + at.Module.Short(), Help: "give it its options in its own source"}
	case !isKernel && (s.Kind != input.Variable || s.Space(&at.Module.Bitcode.Globals[at.Index]) != llvmir.ConstantMemory):
		return &diag.Error{Message: "an .options marker names it, but it is neither a kernel nor a constant", Help: `give it the section ".kernel" or ".constant"`}
	case !isKernel && (given.Kernel != "" || len(given.Layout) > 1):
		return &diag.Error{Message: "it is a constant, and its .options marker is for a kernel", Help: "give it only layout=, with one number"}
	}
	sum := r.options[at]
	if sum == nil {
		sum = &options{marker: s.Marker}
		r.options[at], r.optioned = sum, append(r.optioned, at)
	} else if slices.ContainsFunc(sum.given, given.Equal) {
		return nil // one crate, as an object and as an rlib
	}
	sum.given = append(sum.given, given)
	if given.Layout != nil && sum.layout != nil {
		return &diag.Error{Message: "two .options markers give its layout", Help: "keep one"}
	} else if given.Layout != nil {
		sum.layout = given.Layout
	}
	if given.Kernel != "" {
		with, mistake := sum.marker.With(given.Kernel)
		if mistake != nil {
			return mistake
		}
		sum.marker = with
	}
	return nil
}
