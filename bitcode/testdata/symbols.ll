; One global of each kind and linkage. "go generate" assembles it.
source_filename = "symbols"
target triple = "nvptx64-nvidia-cuda"

@counter = global i32 0
@table = private constant [2 x i32] [i32 1, i32 2]
@tentative = common global i32 0
@optional = extern_weak global i32
@other_name = alias i32, ptr @counter

declare float @llvm.sin.f32(float)
declare void @elsewhere()

define ptx_kernel void @scale(ptr %data, float %by, i64 %count) {
  call void @elsewhere()
  ret void
}

define weak void @fallback() {
  ret void
}

define linkonce_odr void @generic() {
  ret void
}

define internal void @hidden() {
  ret void
}

define available_externally void @copy() {
  ret void
}
