package llvmir

import "slices"

// Compilers returns how the front ends that made the module name themselves, as in
// "rustc version 1.95.0 (59807616e 2026-04-14)". There are several after LTO.
func (m *Module) Compilers() []string { return m.listedStrings("llvm.ident", 0) }

// HasFlag reports whether the module has a module flag of some name.
func (m *Module) HasFlag(name string) bool {
	return slices.Contains(m.listedStrings("llvm.module.flags", 1), name)
}

// listedStrings returns the string at one place in each tuple of a named list.
func (m *Module) listedStrings(list string, place int) (texts []string) {
	md := m.nodes(false)
	for _, id := range md.named(list) {
		texts = append(texts, string(md.node(field(md.node(id).ops, place)-1).text))
	}
	return texts
}
