target triple = "nvptx64-nvidia-cuda"

declare i64 @look_up(i64)

define ptx_kernel void @parts(ptr %p) {
  %i = load i64, ptr %p
  %value = call i64 @look_up(i64 %i)
  %out = getelementptr i64, ptr %p, i64 1
  store i64 %value, ptr %out
  ret void
}

define ptx_kernel void @parts_again(ptr %p) {
  %i = load i64, ptr %p
  %value = call i64 @look_up(i64 %i)
  %out = getelementptr i64, ptr %p, i64 1
  store i64 %value, ptr %out
  ret void
}
