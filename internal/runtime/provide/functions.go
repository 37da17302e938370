package provide

import (
	"bytes"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Functions holds a whole PTX module for each external function of a source, so
// that a link parses only those that it calls.
type Functions []byte

// functionMarker, and a function's name, make the line before that function's module.
const functionMarker = "\n// function "

// splitFunctions splits up a compiler's output. That also drops the variables that
// the C++ library's headers leave behind, whose names hold a process ID.
func splitFunctions(text []byte, expected []string) (Functions, error) {
	whole, err := ptxir.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the compiler's PTX: %w", err)
	}
	for _, name := range expected {
		if s := whole.Lookup(name); s == nil || !s.Defined {
			return nil, fmt.Errorf("the compiler's PTX has no function %s, as if it were cut short", name)
		}
	}
	var functions Functions
	for _, s := range whole.Symbols {
		if s.Kind != ptxir.Function || !s.Defined || s.Linkage == ptxir.Private {
			continue
		}
		part, err := ptxir.Link([]ptxir.Input{{Name: "the compiler's PTX", Module: whole}}, ptxir.LinkOptions{Roots: []string{s.Name}})
		if err != nil {
			return nil, err
		}
		functions = append(append(functions, functionMarker+s.Name+"\n"...), part.Bytes()...)
	}
	return functions, nil
}

// LinkFunctions returns one module of the named functions, which must be among those compiled.
// Each brings its own copy of the private symbols that it uses.
func LinkFunctions(compiled []Functions, names []string) (*ptxir.Module, error) {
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
	inputs := make([]ptxir.Input, len(names))
	for i, name := range names {
		if texts[name] == nil {
			return nil, fmt.Errorf("the compiler's PTX has no function %s", name)
		}
		module, err := ptxir.Parse(texts[name])
		if err != nil {
			return nil, fmt.Errorf("the PTX of %s: %w", name, err)
		}
		inputs[i] = ptxir.Input{Name: name, Module: module}
	}
	return ptxir.Link(inputs, ptxir.LinkOptions{Roots: names})
}
