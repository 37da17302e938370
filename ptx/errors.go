package ptx

import "github.com/ptxlink/ptxlink/internal/format/ptxir"

// A SyntaxError is a fault in the text of a module:
//
//	Line, Column int // from 1
//	Msg          string
type SyntaxError = ptxir.SyntaxError

// A Place is a symbol in a named input:
//
//	Symbol, Input string
type Place = ptxir.Place

// An UndefinedError is a symbol that is needed, but that no input defines:
//
//	Name    string
//	Callers []Place // the kept symbols that use it; none if it is a root
//	Root    string  // a kernel or root that reaches it
type UndefinedError = ptxir.UndefinedError

// A DuplicateError is a name with more than one strong definition:
//
//	Name   string
//	Inputs []string
type DuplicateError = ptxir.DuplicateError

// A MismatchError is a use of a symbol that disagrees with its definition:
//
//	Name                  string
//	Declared, Defined     string // as [Symbol.Signature] gives them
//	DeclaredIn, DefinedIn string // the inputs' names
type MismatchError = ptxir.MismatchError

// A TargetError is an input whose architecture, address size or texture mode rules out that of the output:
//
//	Input      string
//	Have, Want string // such as "sm_90" and "sm_80"
type TargetError = ptxir.TargetError
