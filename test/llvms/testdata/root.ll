target triple = "nvptx64-nvidia-cuda"

declare float @sqrtf(float)

define ptx_kernel void @root(ptr %p) {
  %x = load float, ptr %p
  %y = call float @sqrtf(float %x)
  %out = getelementptr i64, ptr %p, i64 1
  store float %y, ptr %out
  ret void
}
