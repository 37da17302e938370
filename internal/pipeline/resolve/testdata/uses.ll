; Each way for bitcode to use a symbol.
target triple = "nvptx64-nvidia-cuda"

@table = internal constant [1 x ptr] [ptr @callback]
@for_the_host = global i32 0
@_ZTV7Mangled = global i32 0

declare extern_weak void @optional()
declare void @missing()
declare i32 @vprintf(ptr, ptr)

define ptx_kernel void @k(ptr %out) {
  store ptr @optional, ptr %out
  call void @dispatch(ptr @table)
  call i32 @vprintf(ptr %out, ptr null)
  ret void
}

define internal void @dispatch(ptr %table) noinline {
  %f = load ptr, ptr %table
  call void %f()
  ret void
}

define internal void @callback() { ret void }

define void @dead() {
  call void @missing()
  ret void
}
