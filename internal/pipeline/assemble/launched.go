package assemble

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// launchFlags has nvlink drop the kernels of machine code that no host code names. Those of PTX have gone already.
func (a *assembler) launchFlags() ([]string, error) {
	isUnlaunched := func(s input.Symbol) bool { return a.Unlaunched.Kernels[s.Name] }
	if len(a.Unlaunched.Kernels) == 0 || !slices.ContainsFunc(a.MachineModules(), func(m *input.Module) bool { return slices.ContainsFunc(m.Symbols, isUnlaunched) }) {
		return nil, nil
	}
	// There may be more than a command line holds.
	path, err := a.Runner.WriteFile(a.Arch.String()+".kernels", []byte("--kernels-used="+strings.Join(a.Unlaunched.Others, "\n--kernels-used=")+"\n"))
	return []string{"--options-file", path}, err
}
