package repair

import "strings"

// libm lists the double-precision functions of C's maths library that libdevice
// has as __nv_NAME, with the same signature. NAMEf is the single-precision one.
const libm = " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv erfcx erfinv" +
	" exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround" +
	" log log10 log1p log2 logb modf nan nearbyint nextafter normcdf normcdfinv pow rcbrt remainder remquo rint round" +
	" rsqrt scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn "

// Libdevice returns libdevice's name for a function of C's maths library or of
// libdevice itself, and "" for any other name.
func Libdevice(name string) string {
	switch {
	case strings.HasPrefix(name, "__nv_"):
		return name
	case name == "sqrtf":
		return "__nv_fsqrt_rn" // correctly rounded on any LLVM: see Options
	case strings.Contains(name, " "):
		return ""
	case strings.Contains(libm, " "+name+" "), strings.Contains(libm, " "+strings.TrimSuffix(name, "f")+" "):
		return "__nv_" + name
	}
	return ""
}
