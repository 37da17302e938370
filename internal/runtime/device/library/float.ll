; The methods of f32 and f64, and the hardware's approximations.

; each NAME OP = floor floor, ceil ceil, round round, round_ties_even rint, trunc trunc, sqrt sqrt
; each TYPE FLOAT = f32 float, f64 double
define $FLOAT @__ptxlink_$NAME_$TYPE($FLOAT %x) {
  %r = call $FLOAT @llvm.$OP.$TYPE($FLOAT %x)
  ret $FLOAT %r
}
declare $FLOAT @llvm.$OP.$TYPE($FLOAT)

; each TYPE FLOAT = f32 float, f64 double
define $FLOAT @__ptxlink_mul_add_$TYPE($FLOAT %x, $FLOAT %y, $FLOAT %z) {
  %r = call $FLOAT @llvm.fma.$TYPE($FLOAT %x, $FLOAT %y, $FLOAT %z)
  ret $FLOAT %r
}
declare $FLOAT @llvm.fma.$TYPE($FLOAT, $FLOAT, $FLOAT)

; The crate could call C's functions itself, but would then get a user's kernel that is named tanh.
; each NAME CALLEE = cbrt cbrt, exp exp, exp2 exp2, exp_m1 expm1, ln log, ln_1p log1p, log2 log2, log10 log10, sin sin, cos cos, tan tan, asin asin, acos acos, atan atan, sinh sinh, cosh cosh, tanh tanh
; each TYPE FLOAT SUFFIX = f32 float f, f64 double
define $FLOAT @__ptxlink_$NAME_$TYPE($FLOAT %x) {
  %r = call $FLOAT @$CALLEE$SUFFIX($FLOAT %x)
  ret $FLOAT %r
}
declare $FLOAT @$CALLEE$SUFFIX($FLOAT)

; each NAME CALLEE = hypot hypot, powf pow, atan2 atan2
; each TYPE FLOAT SUFFIX = f32 float f, f64 double
define $FLOAT @__ptxlink_$NAME_$TYPE($FLOAT %x, $FLOAT %y) {
  %r = call $FLOAT @$CALLEE$SUFFIX($FLOAT %x, $FLOAT %y)
  ret $FLOAT %r
}
declare $FLOAT @$CALLEE$SUFFIX($FLOAT, $FLOAT)

; each NAME OP = sin sin.approx, cos cos.approx, exp2 ex2.approx, log2 lg2.approx, sqrt sqrt.approx, rsqrt rsqrt.approx, saturate saturate
define float @__ptxlink_fast_$NAME(float %x) {
  %r = call float @llvm.nvvm.$OP.f(float %x)
  ret float %r
}
declare float @llvm.nvvm.$OP.f(float)

define float @__ptxlink_fast_div(float %x, float %y) {
  %r = call float @llvm.nvvm.div.approx.f(float %x, float %y)
  ret float %r
}
declare float @llvm.nvvm.div.approx.f(float, float)

define float @__ptxlink_fast_tanh(float %x) {
  %r = call float asm "tanh.approx.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %r
}
