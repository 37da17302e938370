; What --use_fast_math puts in place of C's functions, by the formulas of the CUDA programming guide.
; The hexadecimal constants are log2(e), log2(10), ln(2) and log10(2), rounded to single precision.

; each NAME OP = sinf sin, cosf cos, log2f lg2
define float @__ptxlink_quick_$NAME(float %x) {
  %r = call float @llvm.nvvm.$OP.approx.f(float %x)
  ret float %r
}
declare float @llvm.nvvm.$OP.approx.f(float)

; each NAME FACTOR = expf 0x3FF7154760000000, exp10f 0x400A934F00000000
define float @__ptxlink_quick_$NAME(float %x) {
  %power = fmul float %x, $FACTOR
  %r = call float @llvm.nvvm.ex2.approx.f(float %power)
  ret float %r
}
declare float @llvm.nvvm.ex2.approx.f(float)

; each NAME FACTOR = logf 0x3FE62E4300000000, log10f 0x3FD3441360000000
define float @__ptxlink_quick_$NAME(float %x) {
  %log = call float @llvm.nvvm.lg2.approx.f(float %x)
  %r = fmul float %log, $FACTOR
  ret float %r
}
declare float @llvm.nvvm.lg2.approx.f(float)

define float @__ptxlink_quick_powf(float %x, float %y) {
  %log = call float @llvm.nvvm.lg2.approx.f(float %x)
  %power = fmul float %y, %log
  %r = call float @llvm.nvvm.ex2.approx.f(float %power)
  ret float %r
}
declare float @llvm.nvvm.lg2.approx.f(float)
declare float @llvm.nvvm.ex2.approx.f(float)

define float @__ptxlink_quick_tanf(float %x) {
  %sin = call float @llvm.nvvm.sin.approx.f(float %x)
  %cos = call float @llvm.nvvm.cos.approx.f(float %x)
  %r = call float @llvm.nvvm.div.approx.f(float %sin, float %cos)
  ret float %r
}
declare float @llvm.nvvm.sin.approx.f(float)
declare float @llvm.nvvm.cos.approx.f(float)
declare float @llvm.nvvm.div.approx.f(float, float)

define void @__ptxlink_quick_sincosf(float %x, ptr %to.sin, ptr %to.cos) {
  %sin = call float @llvm.nvvm.sin.approx.f(float %x)
  %cos = call float @llvm.nvvm.cos.approx.f(float %x)
  store float %sin, ptr %to.sin
  store float %cos, ptr %to.cos
  ret void
}
declare float @llvm.nvvm.sin.approx.f(float)
declare float @llvm.nvvm.cos.approx.f(float)

define float @__ptxlink_quick_tanhf(float %x) {
  %r = call float asm "tanh.approx.f32 $0, $1;", "=f,f"(float %x) nounwind willreturn memory(none)
  ret float %r
}
