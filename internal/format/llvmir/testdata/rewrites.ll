; What Read and Cut rewrite. "go generate" assembles it.
target triple = "nvptx64-nvidia-cuda"

declare void @panic(ptr)
declare void @report(ptr)
declare void @format()
declare void @llvm.trap()

define <2 x double> @remainders(float %x, { i32, <2 x double> } %p) {
  %a = frem float %x, 2.0
  %v = extractvalue { i32, <2 x double> } %p, 1
  %b = frem <2 x double> %v, %v
  %n = extractvalue { i32, <2 x double> } %p, 0
  %c = srem i32 %n, 3
  ret <2 x double> %b
}

define ptr @shared() {
  fence syncscope("singlethread") seq_cst
  %p = call ptr asm sideeffect "{ .shared .b8 x[8]; cvta.shared.u64 ${0}, x; }", "=l"()
  %q = call ptr asm sideeffect "{ cvta.shared.u64 ${0}, x; mov.u64 ${0}, 0; }", "=l"()
  ret ptr %p
}

define void @message(i64 %value) {
  %argument = alloca [2 x ptr]
  %arguments = alloca ptr
  %second = getelementptr ptr, ptr %argument, i64 1
  store i64 %value, ptr %argument
  store ptr @format, ptr %second
  store ptr %argument, ptr %arguments
  call void @panic(ptr %arguments)
  unreachable
}

define void @reported_message(i64 %value) {
  %argument = alloca [2 x ptr]
  %arguments = alloca ptr
  %second = getelementptr ptr, ptr %argument, i64 1
  store i64 %value, ptr %argument
  store ptr @format, ptr %second
  store ptr %argument, ptr %arguments
  call void @report(ptr %arguments)
  call void @panic(ptr %arguments)
  unreachable
}

define void @trapping(ptr %info) {
  %spill = alloca ptr
  store ptr %info, ptr %spill
  call void @llvm.trap()
  unreachable
}

define i8 @indexing(i64 %i) {
  %array = alloca [4 x i8]
  %at = getelementptr i8, ptr %array, i64 %i
  %x = load i8, ptr %at
  ret i8 %x
}
