package provide

import (
	"bytes"
	"fmt"

	"github.com/ptxlink/ptxlink/ptx"
)

// Functions holds a whole PTX module for each external function of a source, so
// that a link parses only those that it calls.
type Functions []byte

// functionMarker, and a function's name, make the line before that function's module.
const functionMarker = "\n// function "

// splitFunctions splits up a compiler's output. That also drops the variables that
// the C++ library's headers leave behind, whose names hold a process ID.
func splitFunctions(text []byte) (Functions, error) {
	whole, err := ptx.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the compiler's PTX: %w", err)
	}
	var functions Functions
	for _, s := range whole.Symbols {
		if s.Kind != ptx.Function || !s.Defined || s.Linkage == ptx.Private {
			continue
		}
		part, err := ptx.Link([]ptx.Input{{Name: "the compiler's PTX", Module: whole}}, ptx.LinkOptions{Roots: []string{s.Name}})
		if err != nil {
			return nil, err
		}
		functions = append(append(functions, functionMarker+s.Name+"\n"...), part.Bytes()...)
	}
	return functions, nil
}

// LinkFunctions returns one module of the named functions, which must be among those compiled.
// Each brings its own copy of the private symbols that it uses.
func LinkFunctions(compiled []Functions, names []string) (*ptx.Module, error) {
	texts := make(map[string][]byte, len(names))
	for _, name := range names {
		texts[name] = nil
	}
	for _, functions := range compiled {
		for part := range bytes.SplitSeq(functions, []byte(functionMarker)) {
			name, text, _ := bytes.Cut(part, []byte("\n"))
			if _, wanted := texts[string(name)]; wanted {
				texts[string(name)] = text
			}
		}
	}
	inputs := make([]ptx.Input, len(names))
	for i, name := range names {
		if texts[name] == nil {
			return nil, fmt.Errorf("the compiler's PTX has no function %s", name)
		}
		module, err := ptx.Parse(texts[name])
		if err != nil {
			return nil, fmt.Errorf("the PTX of %s: %w", name, err)
		}
		inputs[i] = ptx.Input{Name: name, Module: module}
	}
	return ptx.Link(inputs, ptx.LinkOptions{Roots: names})
}
