package resolve

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/target"
)

// An Arithmetic is one setting of the float controls. A kernel whose setting is
// not the link's gets copies of the functions that it reaches.
type Arithmetic struct {
	target.Floats
	// quick holds the approximation of each function of a maths library that has one.
	quick  map[*Definition]*Definition
	copies map[*Definition]*Definition
}

// Floats returns the controls that apply to d.
func (d *Definition) Floats() target.Floats {
	if d.Arithmetic == nil {
		return target.Floats{}
	}
	return d.Arithmetic.Floats
}

// StandIn returns what d uses where its module names used, which may be nil.
func (d *Definition) StandIn(used *Definition) *Definition {
	a := d.Arithmetic
	if a == nil {
		return used
	}
	if used = d.approximation(used); a.copies[used] != nil {
		return a.copies[used]
	}
	return used
}

// approximation leaves libdevice's own calls alone, as nvcc does.
func (d *Definition) approximation(used *Definition) *Definition {
	if quick := d.Arithmetic.quick[used]; quick != nil && d.Arithmetic.FastMath == target.On && !d.Module.IsLibdevice() {
		return quick
	}
	return used
}

// takesFloats reports whether the controls act on d. Rust's own library counts
// on exact arithmetic, to print a float or to reduce an angle.
func (d *Definition) takesFloats() bool {
	return d.Module != nil && d.Module.IsIR() && !d.Module.IsStandardLibrary()
}

// isCopiable reports whether nothing could tell d from a copy: it is a function, or a table of them such as a vtable.
func (d *Definition) isCopiable() bool {
	if !d.takesFloats() || d.Root && d.Symbol().Binding == input.Weak {
		return false
	}
	isData := func(used *Definition) bool { return used.Kind == input.Variable }
	g := d.Global()
	return d.Kind == input.Function || g.Kind == llvmir.Variable && g.Constant && g.UnnamedAddr && len(d.Uses) > 0 && !slices.ContainsFunc(d.Uses, isData)
}

// applyFloats gives each definition its Arithmetic.
func (r *resolver) applyFloats(ctx context.Context) error {
	quick := map[*Definition]*Definition{}
	link := &Arithmetic{Floats: r.Floats.Implied(), quick: quick}
	settings := map[target.Floats]*Arithmetic{link.Floats: link}
	var kernels []*Definition
	for _, d := range r.Live {
		if m := d.Marker(); m != nil && d.Kind == input.Kernel && m.Floats.Over(r.Floats).Implied() != link.Floats {
			own := m.Floats.Over(r.Floats).Implied()
			if settings[own] == nil {
				settings[own] = &Arithmetic{Floats: own, quick: quick, copies: map[*Definition]*Definition{}}
			}
			d.Arithmetic, kernels = settings[own], append(kernels, d)
		}
	}
	if len(kernels) == 0 && link.Floats == (target.Floats{}) {
		return nil
	}
	if i := slices.IndexFunc(r.Linked, func(m *input.Module) bool { return !m.IsIR() && !m.Searched }); i >= 0 {
		r.log.Say("the float controls act on bitcode, and do nothing to " + r.Linked[i].String() + " or other PTX and machine code")
	}
	for floats := range settings {
		r.Flushes = r.Flushes || floats.FTZ == target.On
	}
	r.findApproximations(quick)
	if err := r.follow(ctx); err != nil {
		return err
	}
	originals := r.Live
	r.copyFor(kernels)
	for _, d := range originals {
		if d.Arithmetic == nil && d.takesFloats() {
			d.Arithmetic = link
			d.useStandIns()
		}
	}
	r.dropUnreached()
	return nil
}

func (r *resolver) findApproximations(quick map[*Definition]*Definition) {
	for _, d := range r.Live {
		if !d.Module.IsLibdevice() && !d.Module.IsBuiltins() {
			continue
		}
		name := "quick_" + strings.TrimPrefix(d.Name, "__nv_")
		const firstWithTanh = 75
		if helper, ok := device.Function(device.Prefix+name, r.Arch.SM); ok && (name != "quick_tanhf" || r.Arch.SM >= firstWithTanh) {
			quick[d] = r.reachHelper(name, helper, d.Parent)
		}
	}
}

// copyFor copies all that some kernels reach, once for each Arithmetic among them.
func (r *resolver) copyFor(work []*Definition) {
	for ; len(work) > 0; work = work[1:] {
		d := work[0]
		for _, used := range d.Uses {
			if used = d.approximation(used); d.Arithmetic.copies[used] == nil && used.isCopiable() {
				twin := new(*used)
				twin.Arithmetic, twin.Parent, twin.Bound = d.Arithmetic, d, maps.Clone(used.Bound)
				twin.Root, twin.UsedByName = false, false
				d.Arithmetic.copies[used], r.Live, work = twin, append(r.Live, twin), append(work, twin)
			}
		}
		d.useStandIns()
	}
}

func (d *Definition) useStandIns() {
	d.Uses, d.Calls = slices.Clone(d.Uses), slices.Clone(d.Calls)
	for _, list := range [...][]*Definition{d.Uses, d.Calls} {
		for i, used := range list {
			list[i] = d.StandIn(used)
			list[i].Taken = list[i].Taken || used.Taken
		}
	}
}
