target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @fences(ptr %p) {
  %x = load i64, ptr %p
  fence acquire
  fence syncscope("singlethread") seq_cst
  %y = add i64 %x, 1
  fence seq_cst
  %out = getelementptr i64, ptr %p, i64 1
  store i64 %y, ptr %out
  ret void
}
