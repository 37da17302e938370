package target

import "cmp"

// A Switch is a setting that may be left as the compiler made it. Its values are those of link.Switch.
type Switch string

// The settings.
const (
	Unset Switch = ""
	On    Switch = "true"
	Off   Switch = "false"
)

// Floats holds nvcc's controls of float arithmetic. The zero value changes nothing.
type Floats struct {
	// FMAD lets a multiplication and an addition fuse, and so round once.
	FMAD Switch
	// FTZ flushes single-precision denormals to zero.
	FTZ Switch
	// PrecDiv and PrecSqrt, when Off, approximate those in single precision.
	PrecDiv, PrecSqrt Switch
	// FastMath approximates sinf and its kin, and is the default of the others.
	FastMath Switch
}

// Over returns the controls of a kernel that has f, in a link that has base.
func (f Floats) Over(base Floats) Floats {
	if f.FastMath == On {
		return f
	}
	return Floats{
		FMAD: cmp.Or(f.FMAD, base.FMAD), FTZ: cmp.Or(f.FTZ, base.FTZ), FastMath: cmp.Or(f.FastMath, base.FastMath),
		PrecDiv: cmp.Or(f.PrecDiv, base.PrecDiv), PrecSqrt: cmp.Or(f.PrecSqrt, base.PrecSqrt),
	}
}

// Implied returns f with all that FastMath implies.
func (f Floats) Implied() Floats {
	if f.FastMath != On {
		f.FastMath = Unset
		return f
	}
	return Floats{FMAD: cmp.Or(f.FMAD, On), FTZ: cmp.Or(f.FTZ, On), PrecDiv: cmp.Or(f.PrecDiv, Off), PrecSqrt: cmp.Or(f.PrecSqrt, Off), FastMath: On}
}
