package codegen

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// canShareTypes reports whether all debug information is from Rust 1.73 or later. Other compilers define
// methods within their types, which LLVM refuses once modules share those.
func canShareTypes(modules []*input.Module) bool {
	return !slices.ContainsFunc(modules, func(m *input.Module) bool {
		return m.Bitcode != nil && !m.IsLibdevice() && (!m.Bitcode.FromRust() || m.Bitcode.LLVMVersion() < 17)
	})
}

// addNameTable puts the real names in a unit's strings. Those in its DWARF's entries wait in a
// last section for the join, which writes each entry anew in any case.
func addNameTable(m *ptxir.Module, names *dwarf.NameTable) error {
	err := m.RewriteSection(".debug_str", func(text string) (string, error) { return dwarf.RewriteStrings(text, names.Expand) })
	if err == nil {
		err = m.AddSection(names.Section())
	}
	if err != nil {
		return &diag.Error{Message: "LLVM made debug information that cannot be read: " + err.Error(), Help: "upgrade ptxlink, or link without --debug"}
	}
	return nil
}
