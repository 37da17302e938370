target triple = "nvptx64-nvidia-cuda"

declare i128 @llvm.fptosi.sat.i128.f64(double)

define ptx_kernel void @wide_casts(ptr %p) {
  %x = load double, ptr %p
  %plain = fptoui double %x to i128
  %negated = fneg double %x
  %saturated = call i128 @llvm.fptosi.sat.i128.f64(double %negated)
  %twice = sub i128 %plain, %saturated
  %y = sitofp i128 %twice to double
  %out = getelementptr i64, ptr %p, i64 1
  store double %y, ptr %out
  ret void
}
