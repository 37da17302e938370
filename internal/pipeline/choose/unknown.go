package choose

import (
	"context"
	"slices"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// judge has ptxas judge an unproven architecture, unless something else will.
func (c *chooser) judge(ctx context.Context, arch target.Arch) (Target, error) {
	names := func(name string) bool {
		named, _ := target.ScanArch(name)
		return named.Real() == arch.Real()
	}
	t := Target{Arch: arch, Named: len(c.Archs) > 0, Asked: len(c.Archs) == 0 && (c.isDefaultAsked() || c.isShared)}
	if t.Unproven = !arch.Known() && (slices.ContainsFunc(c.Archs, names) || !t.Named && names(c.DefaultArch)); !t.Unproven {
		return t, nil
	}
	// Machine code alone may need no tool, and if it does, that is nvlink.
	assembles := c.Report || c.Emit.IsMachineCodeFor(arch) && len(c.set.Modules) > 0
	inInputs := c.someInputTargets(arch.Real())
	if !assembles && (inInputs || c.willRunLLVM()) {
		return t, nil
	}
	toolkit, _ := c.Toolkit() // without one, the name is refused
	if err := cuda.JudgeArch(ctx, toolkit, arch); err != nil {
		return t, err
	}
	if !inInputs {
		t.PTX = target.MaxPTX(toolkit.Version) // nothing says which version brought this GPU, but ptxas's own has it
	}
	return t, nil
}

func (c *chooser) someInputTargets(arch target.Arch) bool {
	return slices.ContainsFunc(c.set.Modules, func(m *input.Module) bool {
		own, _ := target.ScanArch(m.Arch())
		return m.PTX != nil && own.Real() == arch
	}) || slices.ContainsFunc(c.set.Sources, func(source *input.Source) bool {
		return slices.ContainsFunc(source.Images, func(image *input.Image) bool { return image.Arch.Real() == arch })
	})
}

// willRunLLVM reports whether the link compiles bitcode, whatever resolution finds.
func (c *chooser) willRunLLVM() bool {
	named := slices.ContainsFunc(c.set.Modules, func(m *input.Module) bool { return m.Bitcode != nil && !m.Lazy })
	only := len(c.set.Modules) > 0 && len(c.set.Sources) == 0 && !slices.ContainsFunc(c.set.Modules, func(m *input.Module) bool { return m.Bitcode == nil })
	return !c.DryRun && (named || only)
}
