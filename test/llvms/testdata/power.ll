target triple = "nvptx64-nvidia-cuda"

declare double @llvm.pow.f64(double, double)

define ptx_kernel void @power(ptr %p) {
  %x = load double, ptr %p
  %second = getelementptr i64, ptr %p, i64 1
  %y = load double, ptr %second
  %z = call double @llvm.pow.f64(double %x, double %y)
  %out = getelementptr i64, ptr %p, i64 2
  store double %z, ptr %out
  ret void
}
