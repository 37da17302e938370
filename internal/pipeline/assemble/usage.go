package assemble

import (
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// linksRuntime reports whether cudadevrt is in the cubin.
func (a *assembler) linksRuntime(cubin []byte) bool {
	if a.Runtime == nil || a.IsLinked(a.Runtime) || !a.Unlisted {
		return a.IsLinked(a.Runtime)
	}
	// nvlink has decided.
	linked, err := fatbin.ParseCubin(cubin)
	return err != nil || slices.ContainsFunc(linked.Symbols, func(s fatbin.Symbol) bool {
		return s.Defined && a.Definer(s.Name) == a.Runtime
	})
}

// Usage is what ptxas and nvlink said of one architecture's code.
type Usage struct {
	Arch     target.Arch
	BySymbol map[string]cuda.Usage
}
