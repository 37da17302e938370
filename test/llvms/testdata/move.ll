; Moves some bytes to shared memory and back, through generic addresses whose spaces LLVM can infer.
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [256 x i8] undef

declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.nvvm.barrier0()

define ptx_kernel void @move(ptr %p) {
  %size = load i64, ptr %p
  %from = getelementptr i64, ptr %p, i64 1
  %to = getelementptr i64, ptr %p, i64 2
  call void @llvm.memmove.p0.p0.i64(ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %from, i64 %size, i1 false)
  call void @llvm.nvvm.barrier0()
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %size, i1 false)
  ret void
}
