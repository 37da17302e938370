package helper

import (
	"fmt"
	"strings"
)

// libm lists the double-precision functions of C's maths library that libdevice
// has as __nv_NAME, with the same signature. NAMEf is the single-precision one.
const libm = " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv erfcx erfinv" +
	" exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround" +
	" log log10 log1p log2 logb modf nan nearbyint nextafter normcdf normcdfinv pow rcbrt remainder remquo rint round" +
	" rsqrt scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn "

func inLibm(name string) bool {
	return !strings.Contains(name, " ") && strings.Contains(libm, " "+name+" ")
}

// splitPrecision returns the double-precision name of a function of C's maths
// library, and "f" if name is the single-precision one. On a GPU, long double is double.
func splitPrecision(name string) (base, suffix string, ok bool) {
	for _, suffix := range [...]string{"", "f", "l"} {
		stem, reentrant := strings.CutSuffix(name, "_r")
		base, ok := strings.CutSuffix(stem, suffix)
		if reentrant {
			base += "_r"
		}
		if base = synonym(base); ok && (inLibm(base) || mathsBody(base) != "") {
			return base, strings.TrimSuffix(suffix, "l"), true
		}
	}
	return "", "", false
}

func synonym(name string) string {
	switch name {
	case "lround", "lrint":
		return "l" + name // long has 64 bits
	case "drem":
		return "remainder"
	case "gamma":
		return "lgamma"
	case "pow10":
		return "exp10"
	case "roundeven":
		return "rint"
	}
	return name
}

// Maths returns the usual name of a function of C's maths library, such as
// "sin" for "sinl", and "" for any other name.
func Maths(name string) string {
	base, suffix, _ := splitPrecision(name)
	if stem, ok := strings.CutSuffix(base, "_r"); ok {
		return stem + suffix + "_r"
	}
	return base + suffix
}

// Libdevice returns libdevice's name for a function of C's maths library or of
// libdevice itself, and "" for any other name.
func Libdevice(name string) string {
	switch base, suffix, _ := splitPrecision(name); {
	case strings.HasPrefix(name, "__nv_"):
		return name
	case name == "sqrtf":
		return "__nv_fsqrt_rn" // it asks LLVM nothing
	case inLibm(base):
		return "__nv_" + base + suffix
	}
	return ""
}

// ForMaths returns our own version of a function of C's maths library, by its
// usual name. There is one for each that libdevice lacks or that takes an instruction or two.
func ForMaths(name string) (Replacement, bool) {
	base, suffix, _ := splitPrecision(name)
	body := mathsBody(base)
	if body == "" {
		return Replacement{}, false
	}
	float, overload, widen, narrow := "double", "f64", "bitcast", "bitcast"
	if suffix == "f" {
		float, overload, widen, narrow = "float", "f32", "fpext", "fptrunc"
	}
	var r Replacement
	callee, body, calls := strings.Cut(body, "|")
	if calls {
		r.Calls = []string{callee + suffix}
	} else {
		body = callee
	}
	r.helper = func(name string, calls []string) string {
		return strings.NewReplacer("@NAME", fmt.Sprintf("@%q", name), "@CALLEE", fmt.Sprintf("@%q", strings.Join(calls, "")),
			"FLOAT", float, "OVERLOAD", overload, "WIDEN", widen, "NARROW", narrow, "{", "alwaysinline nounwind {", "; ", "\n").Replace(body)
	}
	return r, true
}

// mathsBody returns the text of a helper. If it calls a function of the library,
// the name of that comes first, before a bar.
func mathsBody(base string) string {
	intrinsic := func(name, result, params, finish string) string {
		callee := `FLOAT @"llvm.` + name + `.OVERLOAD"(` + params + ")"
		return result + " @NAME(" + params + ") {; %r = call " + callee + "; " + finish + "; }; declare " + callee + "; "
	}
	const one, two, asItIs = "FLOAT %x", "FLOAT %x, FLOAT %y", "ret FLOAT %r"
	switch base {
	case "fabs", "floor", "ceil", "trunc", "round", "rint", "nearbyint", "sqrt":
		return intrinsic(base, "FLOAT", one, asItIs)
	case "fmin", "fmax":
		return intrinsic(base[1:]+"num", "FLOAT", two, asItIs)
	case "copysign":
		return intrinsic(base, "FLOAT", two, asItIs)
	case "fma":
		return intrinsic(base, "FLOAT", two+", FLOAT %z", asItIs)
	case "llround", "llrint":
		return intrinsic(base[2:], "i64", one, "%n = fptosi FLOAT %r to i64; ret i64 %n")
	case "scalbln":
		return "scalbn|FLOAT @NAME(FLOAT %x, i64 %n) {; %low = icmp slt i64 %n, -65536; %high = icmp sgt i64 %n, 65536; " +
			"%a = select i1 %low, i64 -65536, i64 %n; %b = select i1 %high, i64 65536, i64 %a; %e = trunc i64 %b to i32; " +
			"%r = call FLOAT @CALLEE(FLOAT %x, i32 %e); ret FLOAT %r; }; declare FLOAT @CALLEE(FLOAT, i32); "
	case "nexttoward":
		// Rounding y first could make it equal x.
		return "nextafter|FLOAT @NAME(FLOAT %x, double %y) {; %wide = WIDEN FLOAT %x to double; %up = fcmp olt double %wide, %y; %down = fcmp ogt double %wide, %y; " +
			"%same = NARROW double %y to FLOAT; %a = select i1 %up, FLOAT 0x7FF0000000000000, FLOAT %same; %to = select i1 %down, FLOAT 0xFFF0000000000000, FLOAT %a; " +
			"%r = call FLOAT @CALLEE(FLOAT %x, FLOAT %to); ret FLOAT %r; }; declare FLOAT @CALLEE(FLOAT, FLOAT); "
	case "lgamma_r":
		// Gamma is negative at -0, and where x is negative and its floor is odd.
		return "lgamma|FLOAT @NAME(FLOAT %x, ptr %sign) {; %half = fmul FLOAT %x, 0.5; %floor = call FLOAT @\"llvm.floor.OVERLOAD\"(FLOAT %half); " +
			"%fraction = fsub FLOAT %half, %floor; %odd = fcmp ogt FLOAT %fraction, 0.5; %zero = fcmp oeq FLOAT %x, 0.0; %either = or i1 %odd, %zero; " +
			"%one = call FLOAT @\"llvm.copysign.OVERLOAD\"(FLOAT 1.0, FLOAT %x); %own = fptosi FLOAT %one to i32; %s = select i1 %either, i32 %own, i32 1; store i32 %s, ptr %sign; " +
			"%r = call FLOAT @CALLEE(FLOAT %x); ret FLOAT %r; }; declare FLOAT @CALLEE(FLOAT); declare FLOAT @\"llvm.floor.OVERLOAD\"(FLOAT); declare FLOAT @\"llvm.copysign.OVERLOAD\"(FLOAT, FLOAT); "
	}
	return ""
}
