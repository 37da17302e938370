package helper

import (
	"fmt"
	"strings"
)

// A Variable is one that a helper uses, and a link defines once however often the helper is copied.
type Variable struct {
	// Name is "" for an array in shared memory, which is named after its user.
	Name string
	// Definition is its text, after the equals sign.
	Definition string
}

// Replacement returns the module that defines it.
func (v Variable) Replacement() Replacement {
	return Replacement{isVariable: true, helper: func(name string, _ []string) string { return fmt.Sprintf("@%q = %s\n", name, v.Definition) }}
}

// With returns a helper whose text declares a variable, which the link is to define.
func (r Replacement) With(v Variable) Replacement {
	function, last := r.helper, len(r.Calls)
	r.Calls, r.Variable = append(r.Calls[:last:last], v.Name), &v
	r.helper = func(name string, calls []string) string {
		return strings.ReplaceAll(function(name, calls), "@"+v.Name, fmt.Sprintf("@%q", calls[last]))
	}
	return r
}
