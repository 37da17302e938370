package link

import "github.com/ptxlink/ptxlink/internal/target"

// Floats holds the controls of float arithmetic. The zero value leaves it as it
// was compiled, which for Rust is exact.
type Floats struct {
	// FMAD lets a multiplication and an addition fuse, and so round once.
	FMAD Switch
	// FTZ flushes single-precision denormals to zero.
	FTZ Switch
	// PrecDiv and PrecSqrt, when Off, approximate single-precision division and square roots.
	PrecDiv, PrecSqrt Switch
	// FastMath approximates sinf, expf and their kin, and sets each of the others that is unset for speed.
	FastMath bool
}

// A Switch is On, Off, or empty to leave code as it was compiled.
type Switch string

// The settings, as nvcc spells them.
const (
	On  Switch = "true"
	Off Switch = "false"
)

func (f Floats) valid() bool {
	for _, s := range [...]Switch{f.FMAD, f.FTZ, f.PrecDiv, f.PrecSqrt} {
		if s != "" && s != On && s != Off {
			return false
		}
	}
	return true
}

func (f Floats) request() target.Floats {
	floats := target.Floats{FMAD: target.Switch(f.FMAD), FTZ: target.Switch(f.FTZ), PrecDiv: target.Switch(f.PrecDiv), PrecSqrt: target.Switch(f.PrecSqrt)}
	if f.FastMath {
		floats.FastMath = target.On
	}
	return floats
}
