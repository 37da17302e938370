target triple = "nvptx64-nvidia-cuda"

declare float @llvm.sin.f32(float)

define ptx_kernel void @sine(ptr %p) {
  %x = load float, ptr %p
  %y = call float @llvm.sin.f32(float %x)
  %out = getelementptr i64, ptr %p, i64 1
  store float %y, ptr %out
  ret void
}
