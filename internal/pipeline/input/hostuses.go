package input

import (
	"bytes"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// HostUses is where clang lists what a file's host code names and other files define. It is there to bring in an archive's
// members, which the host's own use does anyway. LLVM declares each kernel in it as a plain function, and nvlink refuses that.
const HostUses = "__clang_gpu_used_external"

// declareKernels corrects those declarations in a cubin.
func (m *Module) declareKernels() error {
	i := slices.IndexFunc(m.Symbols, func(s Symbol) bool { return s.Name == HostUses })
	if i < 0 {
		return nil
	}
	kernels := map[string]bool{}
	for _, index := range m.Symbols[i].Uses {
		if s := &m.Symbols[index]; s.Kind == Function && s.Binding < Local {
			s.Kind, kernels[s.Name] = Kernel, true
		}
	}
	m.Machine.Data = bytes.Clone(m.Machine.Data)
	f, err := object.ParseELF(m.Machine.Data)
	if err != nil {
		return err
	}
	const otherAt, isEntry = 5, 0x10
	for name, entry := range f.CubinSymbolEntries() {
		if kernels[string(name)] {
			entry[otherAt] |= isEntry
		}
	}
	return nil
}
