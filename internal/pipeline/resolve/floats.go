package resolve

import (
	"github.com/ptxlink/ptxlink/internal/target"
)

// An Arithmetic is one setting of the float controls. A kernel whose setting is
// not the link's gets copies of the functions that it reaches.
type Arithmetic struct {
	target.Floats
	// Quick holds the approximation of each function of a maths library that has one.
	Quick map[*Definition]*Definition
	// Clones holds the copy of each definition that has this setting.
	Clones map[*Definition]*Definition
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
	if used = d.Approximation(used); a.Clones[used] != nil {
		return a.Clones[used]
	}
	return used
}

// Approximation returns what d uses for a function of maths, before any is cloned. It leaves libdevice's own calls alone, as nvcc does.
func (d *Definition) Approximation(used *Definition) *Definition {
	if quick := d.Arithmetic.Quick[used]; quick != nil && d.Arithmetic.FastMath == target.On && !d.Module.IsLibdevice() {
		return quick
	}
	return used
}
