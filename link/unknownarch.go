package link

import (
	"context"
	"errors"
	"slices"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/ptx"
)

// isUnproven reports an architecture that the user named and our table lacks.
// It is a GPU that is newer than ptxlink, or a slip of the finger.
func (p *program) isUnproven() bool {
	names := func(name string) bool {
		arch, _ := cuda.ScanArch(name)
		return arch.Real() == p.arch.Real()
	}
	return !p.arch.Known() && (slices.ContainsFunc(p.Archs, names) || len(p.Archs) == 0 && names(p.DefaultArch))
}

// judgeArch has ptxas judge an unproven architecture, unless something else will.
func (p *program) judgeArch(ctx context.Context) error {
	if !p.isUnproven() {
		return nil
	}
	// Machine code alone may need no tool, and if it does, that is nvlink.
	assembles := p.Report || p.makesMachineCode() && len(p.linker.modules) > 0
	inInputs := p.someInputTargets(p.arch.Real())
	if !assembles && (inInputs || p.willRunLLVM()) {
		return nil
	}
	toolkit, _ := p.toolkit() // without one, the name is refused
	if err := cuda.JudgeArch(ctx, toolkit, p.arch); err != nil {
		return archError(err)
	}
	if !inInputs {
		// Nothing says which version brought this GPU, but ptxas's own has it.
		p.versionForUnproven = ptx.Version(cuda.MaxPTX(toolkit.Version))
	}
	return nil
}

func (l *linker) someInputTargets(arch cuda.Arch) bool {
	return slices.ContainsFunc(l.modules, func(m *module) bool {
		target, _ := cuda.ScanArch(m.arch())
		return m.ptx != nil && target.Real() == arch
	}) || slices.ContainsFunc(l.units, func(u *unit) bool {
		return slices.ContainsFunc(u.forms, func(f *form) bool { return f.arch.Real() == arch })
	})
}

// willRunLLVM reports whether the link compiles bitcode, whatever resolution finds.
func (l *linker) willRunLLVM() bool {
	named := slices.ContainsFunc(l.modules, func(m *module) bool { return m.bitcode != nil && !m.lazy })
	only := len(l.modules) > 0 && len(l.units) == 0 && !slices.ContainsFunc(l.modules, func(m *module) bool { return m.bitcode == nil })
	return !l.DryRun && (named || only)
}

// blameArch makes a usage error of a tool's failure, if the tool refused an
// unproven architecture.
func (a *assembler) blameArch(err error) error {
	if a.isUnproven() && cuda.RefusesArch(a.log) && !errors.Is(err, context.Canceled) {
		return archError(a.toolkit.UnknownArch(a.arch))
	}
	return err
}
