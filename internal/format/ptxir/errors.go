package ptxir

import (
	"fmt"
	"strings"
)

// A Place is a symbol in a named input.
type Place struct{ Symbol, Input string }

// An UndefinedError is a symbol that is needed, but that no input defines.
type UndefinedError struct {
	Name    string
	Callers []Place // the kept symbols that use it; none if it is a root
	Root    string  // a kernel or root that reaches it
}

func (e *UndefinedError) Error() string {
	if len(e.Callers) == 0 {
		return "undefined symbol: " + e.Name
	}
	first := e.Callers[0]
	return fmt.Sprintf("undefined symbol: %s, used by %s (%s)", e.Name, first.Symbol, first.Input)
}

// A DuplicateError is a name with more than one strong definition.
type DuplicateError struct {
	Name   string
	Inputs []string
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("duplicate symbol: %s, defined in %s", e.Name, strings.Join(e.Inputs, " and "))
}

// A MismatchError is a use of a symbol that disagrees with its definition.
type MismatchError struct {
	Name                  string
	Declared, Defined     string // as [Symbol.Signature] gives them
	DeclaredIn, DefinedIn string // the inputs' names
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("%s declares %s, but %s defines %s", e.DeclaredIn, e.Declared, e.DefinedIn, e.Defined)
}

// A TargetError is an input whose architecture, address size or texture mode
// rules out that of the output.
type TargetError struct {
	Input      string
	Have, Want string // such as "sm_90" and "sm_80"
}

func (e *TargetError) Error() string {
	return fmt.Sprintf("%s is built for %s, but this link is for %s", e.Input, e.Have, e.Want)
}
