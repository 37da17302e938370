package lower

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/target"
)

// takesFloats reports whether the controls act on d. Rust's own library counts
// on exact arithmetic, to print a float or to reduce an angle.
func takesFloats(d *resolve.Definition) bool {
	return d.Module != nil && d.Module.IsIR() && !d.Module.IsStandardLibrary()
}

// isCopiable reports whether nothing could tell d from a copy: it is a function, or a table of them such as a vtable.
func isCopiable(d *resolve.Definition) bool {
	if !takesFloats(d) || d.Root && d.Symbol().Binding == input.Weak {
		return false
	}
	isData := func(used *resolve.Definition) bool { return used.Kind == input.Variable }
	global := d.Global()
	return d.Kind == input.Function || global.Kind == llvmir.Variable && global.Constant && global.UnnamedAddr && len(d.Uses) > 0 && !slices.ContainsFunc(d.Uses, isData)
}

// applyFloats gives each definition its Arithmetic.
func applyFloats(g pass.Graph) error {
	quick := map[*resolve.Definition]*resolve.Definition{}
	link := &resolve.Arithmetic{Floats: g.Floats.Implied(), Quick: quick}
	settings := map[target.Floats]*resolve.Arithmetic{link.Floats: link}
	var kernels []*resolve.Definition
	for _, d := range g.Live {
		if m := d.Marker(); m != nil && d.Kind == input.Kernel && m.Floats.Over(g.Floats).Implied() != link.Floats {
			own := m.Floats.Over(g.Floats).Implied()
			if settings[own] == nil {
				settings[own] = &resolve.Arithmetic{Floats: own, Quick: quick, Clones: map[*resolve.Definition]*resolve.Definition{}}
			}
			d.Arithmetic, kernels = settings[own], append(kernels, d)
		}
	}
	if len(kernels) == 0 && link.Floats == (target.Floats{}) {
		return nil
	}
	if i := slices.IndexFunc(g.Linked, func(m *input.Module) bool { return !m.IsIR() && !m.Searched }); i >= 0 {
		g.Log.Say("the float controls act on bitcode, and do nothing to " + g.Linked[i].String() + " or other PTX and machine code")
	}
	for floats := range settings {
		g.Flushes = g.Flushes || floats.FTZ == target.On
	}
	findApproximations(g, quick)
	if err := g.Follow(); err != nil {
		return err
	}
	originals := g.Live
	copyFor(g, kernels)
	for _, d := range originals {
		if d.Arithmetic == nil && takesFloats(d) {
			d.Arithmetic = link
			useStandIns(d)
		}
	}
	g.DropUnreached()
	return nil
}

func findApproximations(g pass.Graph, quick map[*resolve.Definition]*resolve.Definition) {
	for _, d := range g.Live {
		if !d.Module.IsLibdevice() && !d.Module.IsBuiltins() {
			continue
		}
		name := "quick_" + strings.TrimPrefix(d.Name, "__nv_")
		const firstWithTanh = 75
		if helper, ok := device.Function(device.Prefix+name, g.Arch.SM); ok && (name != "quick_tanhf" || g.Arch.SM >= firstWithTanh) {
			quick[d] = g.AddHelper(name, helper, d.Parent)
		}
	}
}

// copyFor copies all that some kernels reach, once for each Arithmetic among them.
func copyFor(g pass.Graph, work []*resolve.Definition) {
	for ; len(work) > 0; work = work[1:] {
		d := work[0]
		for _, used := range d.Uses {
			if used = d.Approximation(used); d.Arithmetic.Clones[used] == nil && isCopiable(used) {
				clone := g.Clone(used, d)
				clone.Arithmetic, d.Arithmetic.Clones[used], work = d.Arithmetic, clone, append(work, clone)
			}
		}
		useStandIns(d)
	}
}

func useStandIns(d *resolve.Definition) {
	d.Uses, d.Calls = slices.Clone(d.Uses), slices.Clone(d.Calls)
	for _, list := range [...][]*resolve.Definition{d.Uses, d.Calls} {
		for i, used := range list {
			list[i] = d.StandIn(used)
			list[i].Taken = list[i].Taken || used.Taken
		}
	}
}
