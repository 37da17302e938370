package link

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// fits reports whether code for arch can be made from f.
func (f *form) fits(arch cuda.Arch) bool {
	if f.kind == fatbin.Cubin {
		return f.arch.CubinRunsOn(arch)
	}
	return f.arch.AssemblesFor(arch)
}

// String names the form as nvcc's -gencode does.
func (f *form) String() string {
	switch f.kind {
	case fatbin.PTX:
		return f.arch.Compute().String()
	case fatbin.LTO:
		return "lto_" + f.arch.Number()
	default:
		return f.arch.String()
	}
}

// kindsFor returns the kinds of form that an output can be made from, worst first.
func kindsFor(arch cuda.Arch, emit Format) []fatbin.Kind {
	switch {
	case emit.isIR():
		return []fatbin.Kind{fatbin.Bitcode}
	case emit == PTX || arch.Virtual:
		return []fatbin.Kind{fatbin.PTX, fatbin.Bitcode}
	}
	return []fatbin.Kind{fatbin.PTX, fatbin.Cubin, fatbin.Bitcode, fatbin.LTO}
}

// pick returns the best form for arch, or nil.
func (u *unit) pick(arch cuda.Arch, emit Format) (best *form) {
	kinds := kindsFor(arch, emit)
	rank := func(f *form) []int {
		exact := 0
		if f.arch == arch.Real() {
			exact = 1
		}
		return []int{slices.Index(kinds, f.kind), f.arch.SM, exact}
	}
	for _, f := range u.forms {
		if slices.Contains(kinds, f.kind) && f.fits(arch.Real()) && (best == nil || slices.Compare(rank(f), rank(best)) > 0) {
			best = f
		}
	}
	return best
}

// selectModules returns the modules that take part in the link for p's architecture.
func (p *program) selectModules() ([]*module, error) {
	modules := slices.Clip(p.linker.modules)
	var errs []error
	var lacking []*unit
	for _, u := range p.units {
		f := u.pick(p.arch, p.Emit)
		if f == nil {
			if !u.isOptional() {
				lacking = append(lacking, u)
			}
			continue
		}
		m, err := f.module(p.makesMachineCode())
		if err == nil {
			err = p.checkRelease(m)
		}
		modules, errs = append(modules, m), append(errs, err)
	}
	if err := errors.Join(append(firstErrors(errs), p.lackingArch(lacking))...); err != nil {
		return nil, err
	}
	p.opaque = slices.ContainsFunc(modules, func(m *module) bool { return m.machine != nil && m.machine.opaque })
	return p.withRuntime(modules)
}

func (p *program) makesMachineCode() bool { return p.Emit.isMachineCode() && !p.arch.Virtual }

// isOptional reports whether a link can do without u. Kernels are always kept.
func (u *unit) isOptional() bool {
	if !u.lazy || u.whole || len(u.forms) == 0 {
		return false
	}
	m, err := u.forms[0].module(false)
	return err == nil && !slices.ContainsFunc(m.symbols, func(s symbol) bool { return s.kind == kernel && s.binding >= local })
}

// sharedArchs returns the architectures that every unit has code for. Those for
// which nothing needs compiling again come first, and PTX is the last resort.
func (l *linker) sharedArchs() ([]cuda.Arch, error) {
	needed := slices.DeleteFunc(slices.Clone(l.units), (*unit).isOptional)
	for _, units := range [][]*unit{l.units, needed} {
		for _, usePTX := range []bool{l.Emit == PTX, true} {
			if archs := l.archsOfAll(units, usePTX); len(archs) > 0 {
				return l.buildable(archs), nil
			}
		}
	}
	if len(needed) == 0 {
		return nil, nil
	}
	return nil, l.noSharedArch(needed)
}

func (l *linker) archsOfAll(units []*unit, usePTX bool) (archs []cuda.Arch) {
	for _, u := range units {
		for _, f := range u.forms {
			if (usePTX || f.kind != fatbin.PTX) && !slices.Contains(archs, f.arch) {
				archs = append(archs, f.arch)
			}
		}
	}
	var targets []cuda.Arch // of the PTX files that were named
	for _, m := range l.modules {
		if arch, ok := cuda.ScanArch(m.arch()); ok && m.ptx != nil && !m.lazy {
			targets = append(targets, arch)
		}
	}
	if usePTX && len(archs) > 0 {
		archs = append(archs, targets...)
	}
	slices.SortFunc(archs, cuda.Arch.Compare)
	return slices.DeleteFunc(slices.Compact(archs), func(arch cuda.Arch) bool {
		return slices.ContainsFunc(targets, func(t cuda.Arch) bool { return !t.AssemblesFor(arch) }) || slices.ContainsFunc(units, func(u *unit) bool {
			f := u.pick(arch, l.Emit)
			return f == nil || f.kind == fatbin.PTX && !usePTX
		})
	})
}

// buildable leaves out what the toolkit has dropped, unless that is everything,
// and all but the newest if the output holds only one.
func (l *linker) buildable(archs []cuda.Arch) []cuda.Arch {
	toolkit, err := l.toolkit()
	if err == nil && l.Emit.isMachineCode() {
		if known := slices.DeleteFunc(slices.Clone(archs), func(a cuda.Arch) bool { return toolkit.CheckArch(a) != nil }); len(known) > 0 {
			archs = known
		}
	}
	if !l.Emit.holdsManyArchs() {
		return archs[len(archs)-1:]
	}
	return archs
}

// has lists u's forms for a message.
func (u *unit) has() string {
	names := make([]string, len(u.forms))
	for i, f := range u.forms {
		names[i] = f.String()
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(slices.Compact(names), ", "), "nothing that can be linked")
}
