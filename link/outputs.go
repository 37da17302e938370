package link

import (
	"fmt"
	"os"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// An output is a path that the link writes to.
type output struct {
	flag, path string
	place      outfile.Place
}

func (s *session) outputs() (outputs []output) {
	for _, o := range []output{
		{flag: "-o", path: s.Output},
		{flag: "--map", path: s.Map},
		{flag: "--manifest", path: s.Manifest},
		{flag: "--header", path: s.Header},
		{flag: "--dependency-file", path: s.DependencyFile},
		{flag: "--reproduce", path: s.Reproduce},
		{flag: "--time-trace", path: s.TimeTrace},
		{flag: "--save-temps", path: s.SaveTemps},
	} {
		if o.path != "" {
			o.place = outfile.Locate(o.path)
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// checkOutputs refuses an output that would overwrite another, or a file that
// has been read.
func (s *session) checkOutputs() error {
	outputs := s.outputs()
	for i, o := range outputs {
		help := "give " + o.flag + " another name"
		if s.isInput(o.place) {
			return diag.Usage(o.path+" is both an input and an output", help)
		}
		for _, earlier := range outputs[:i] {
			if o.place.Overlaps(earlier.place) {
				return diag.Usage(fmt.Sprintf("%s and %s both write to %s", earlier.flag, o.flag, o.path), help)
			}
		}
		if err := o.place.Check(); err != nil {
			return &diag.Error{Message: fmt.Sprintf("cannot write %s: %v", o.path, err), Help: "start the link with that descriptor open, or name a file"}
		}
	}
	return nil
}

func (s *session) isInput(place outfile.Place) bool {
	return slices.ContainsFunc(s.files.List(), func(f *input.File) bool { return place.Holds(f.Info) }) ||
		slices.ContainsFunc(s.ArgumentFiles, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && place.Holds(info)
		})
}

// isSpokenFor reports whether an intermediate file at path would overwrite an
// input, or be overwritten by an output.
func (s *session) isSpokenFor(path string) bool {
	place := outfile.Locate(path)
	return s.isInput(place) || slices.ContainsFunc(s.outputs(), func(o output) bool { return o.place.Overlaps(place) })
}
