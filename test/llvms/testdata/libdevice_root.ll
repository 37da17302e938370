target triple = "nvptx64-nvidia-cuda"

declare float @__nv_sqrtf(float)

define ptx_kernel void @libdevice_root(ptr %p) {
  %x = load float, ptr %p
  %y = call float @__nv_sqrtf(float %x)
  %out = getelementptr i64, ptr %p, i64 1
  store float %y, ptr %out
  ret void
}
