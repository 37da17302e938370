target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @frem(ptr %p) {
  %x = load double, ptr %p
  %second = getelementptr i64, ptr %p, i64 1
  %y = load double, ptr %second
  %z = frem double %x, %y
  %out = getelementptr i64, ptr %p, i64 2
  store double %z, ptr %out
  ret void
}
