package link

import (
	"fmt"
	"os"
	"slices"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// An output is a path that the link writes to.
type output struct {
	flag, path string
	place      outfile.Place
}

func (l *linker) outputs() (outputs []output) {
	for _, o := range []output{
		{flag: "-o", path: l.Output},
		{flag: "--map", path: l.Map},
		{flag: "--dependency-file", path: l.DependencyFile},
		{flag: "--reproduce", path: l.Reproduce},
		{flag: "--time-trace", path: l.TimeTrace},
		{flag: "--save-temps", path: l.SaveTemps},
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
func (l *linker) checkOutputs() error {
	outputs := l.outputs()
	for i, o := range outputs {
		help := "give " + o.flag + " another name"
		if l.isInput(o.place) {
			return usage(o.path+" is both an input and an output", help)
		}
		for _, earlier := range outputs[:i] {
			if o.place.Overlaps(earlier.place) {
				return usage(fmt.Sprintf("%s and %s both write to %s", earlier.flag, o.flag, o.path), help)
			}
		}
		if err := o.place.Check(); err != nil {
			return &Error{Message: fmt.Sprintf("cannot write %s: %v", o.path, err), Help: "start the link with that descriptor open, or name a file"}
		}
	}
	return nil
}

func (l *linker) isInput(place outfile.Place) bool {
	return slices.ContainsFunc(l.files.list(), func(f *inputFile) bool { return place.Holds(f.info) }) ||
		slices.ContainsFunc(l.ArgumentFiles, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && place.Holds(info)
		})
}

// isSpokenFor reports whether an intermediate file at path would overwrite an
// input, or be overwritten by an output.
func (l *linker) isSpokenFor(path string) bool {
	place := outfile.Locate(path)
	return l.isInput(place) || slices.ContainsFunc(l.outputs(), func(o output) bool { return o.place.Overlaps(place) })
}
