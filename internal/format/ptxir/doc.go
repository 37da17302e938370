// Package ptxir is the one representation of PTX: modules, their symbols, and the
// bodies of their functions. It parses, verifies, links and prints them. The public
// package ptx, whose comment describes the language, is a view of it.
//
// A [Symbol] holds its text and a [Summary] of it, which is all that linking needs, so
// a function that no pass touches is never held as instructions. [Symbol.Body] parses
// it into a list of [Statement]s whose operands point at the [Local]s that they name.
// A pass changes that list. [Module.Commit] then verifies and prints the bodies that
// have changed.
//
// Inline assembly is parsed like any other code, so that the names in it can be
// followed, but it is marked as opaque. So are instructions that the table in
// opcodes.go lacks.
package ptxir
