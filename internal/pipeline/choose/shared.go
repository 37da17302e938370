package choose

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
)

func (c *chooser) noSharedArch(sources []*input.Source) *diag.Error {
	e := &diag.Error{Message: "the inputs share no architecture", Help: "compile them all for the GPUs that you want, with the same -gencode or --offload-arch flags"}
	seen := map[string]bool{}
	for _, source := range sources {
		if has := source.Describe(); !seen[has] {
			seen[has] = true
			e.Notes = append(e.Notes, fmt.Sprintf("%s has %s", source.Origin, has))
		}
	}
	e.Notes = diag.FirstFew(e.Notes)
	if !c.Emit.IsMachineCode() {
		e.Message, e.Help = "machine code cannot be linked into PTX or LLVM IR", input.HelpMachineCode
	}
	return e
}

// sharedArchs returns the architectures that every source has code for. Those for
// which nothing needs compiling again come first, and PTX is the last resort.
func (c *chooser) sharedArchs() ([]target.Arch, error) {
	needed := slices.DeleteFunc(slices.Clone(c.set.Sources), (*input.Source).IsOptional)
	for _, sources := range [][]*input.Source{c.set.Sources, needed} {
		for _, usePTX := range []bool{c.Emit == target.ToPTX, true} {
			if archs := c.archsOfAll(sources, usePTX); len(archs) > 0 {
				c.isShared = !usePTX
				return c.buildable(archs), nil
			}
		}
	}
	if len(needed) == 0 {
		return nil, nil
	}
	if toolkit, err := c.Toolkit(); err == nil && c.AllowMissingArch && c.Emit.IsMachineCode() {
		return []target.Arch{toolkit.LowestArch()}, nil // as nvcc would, with a warning for each that lacks it
	}
	return nil, c.noSharedArch(needed)
}

func (c *chooser) archsOfAll(sources []*input.Source, usePTX bool) (archs []target.Arch) {
	for _, source := range sources {
		for _, image := range source.Images {
			if (usePTX || image.Kind != fatbin.PTX) && !slices.Contains(archs, image.Arch) {
				archs = append(archs, image.Arch)
			}
		}
	}
	var targets []target.Arch // of the PTX files that were named
	for _, m := range c.set.Modules {
		if arch, ok := target.ScanArch(m.Arch()); ok && m.PTX != nil && !m.Lazy {
			targets = append(targets, arch)
		}
	}
	if usePTX && len(archs) > 0 {
		archs = append(archs, targets...)
	}
	slices.SortFunc(archs, target.Arch.Compare)
	return slices.DeleteFunc(slices.Compact(archs), func(arch target.Arch) bool {
		return slices.ContainsFunc(targets, func(t target.Arch) bool { return !t.AssemblesFor(arch) }) || slices.ContainsFunc(sources, func(source *input.Source) bool {
			image := source.Pick(arch, c.Emit)
			return image == nil || image.Kind == fatbin.PTX && !usePTX
		})
	})
}

// buildable leaves out all but the newest if the output holds only one. It leaves out what the
// toolkit has dropped only if no GPU is lost by that: where the sources have PTX, it runs on later ones.
func (c *chooser) buildable(archs []target.Arch) []target.Arch {
	if c.Emit.HoldsManyArchs() && c.isShared {
		return archs
	}
	toolkit, err := c.Toolkit()
	if err == nil && c.Emit.IsMachineCode() {
		if known := slices.DeleteFunc(slices.Clone(archs), func(a target.Arch) bool { return toolkit.CheckArch(a) != nil }); len(known) > 0 {
			archs = known
		}
	}
	if c.Emit.HoldsManyArchs() {
		return archs
	}
	return archs[len(archs)-1:]
}
