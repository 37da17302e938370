; Shared memory: safe accesses, the arrays of generic functions, dynamic memory, and asynchronous copies.

; A load that races with a store, or that nothing wrote for, gives LLVM's undef. The freeze makes that some
; number. rustc counts on zeroext for a narrow result.
; each BITS ALIGN = 8 1, 16 2, 32 4, 64 8
define zeroext i$BITS @__ptxlink_shared_load_u$BITS(ptr %from) {
  %value = load i$BITS, ptr %from, align $ALIGN
  %r = freeze i$BITS %value
  ret i$BITS %r
}

; The value may be padding.
; each BITS ALIGN = 8 1, 16 2, 32 4, 64 8
define void @__ptxlink_shared_store_u$BITS(ptr %to, i$BITS %value) {
  store i$BITS %value, ptr %to, align $ALIGN
  ret void
}

define void @__ptxlink_shared_load_u32x4(ptr %from, ptr %to) {
  %value = load <4 x i32>, ptr %from, align 16
  %frozen = freeze <4 x i32> %value
  store <4 x i32> %frozen, ptr %to, align 16
  ret void
}

define void @__ptxlink_shared_store_u32x4(ptr %to, ptr %from) {
  %value = load <4 x i32>, ptr %from, align 16
  store <4 x i32> %value, ptr %to, align 16
  ret void
}

; The pass called shared-instance replaces each call of this, or refuses it.
define ptr @__ptxlink_shared_instance(i64 %size, i64 %align) {
  unreachable
}

; All external shared arrays start at the same address, so this one needs no definition.
define ptr @__ptxlink_dynamic_shared() {
  ret ptr addrspacecast (ptr addrspace(3) @__ptxlink_dynamic_shared_memory to ptr)
}
@__ptxlink_dynamic_shared_memory = external addrspace(3) global [0 x i8], align 16

define i32 @__ptxlink_dynamic_shared_size() {
  %r = call i32 asm "mov.u32 $0, %dynamic_smem_size;", "=r"() nounwind willreturn memory(none)
  ret i32 %r
}

; What needs sm_80 is assembly, for which the link names the GPU that is needed. On an intrinsic
; LLVM would abort. Only a copy of 16 bytes can bypass the L1 cache.
; each SIZE CACHE = 4 ca, 8 ca, 16 cg
define void @__ptxlink_copy_async_$SIZE(ptr %to, ptr %from, i32 %bytes) {
  %shared = addrspacecast ptr %to to ptr addrspace(3)
  %offset = ptrtoint ptr addrspace(3) %shared to i32
  %global = addrspacecast ptr %from to ptr addrspace(1)
  call void asm sideeffect "cp.async.$CACHE.shared.global [$0], [$1], $SIZE, $2;", "r,l,r,~{memory}"(i32 %offset, ptr addrspace(1) %global, i32 %bytes) nounwind
  ret void
}

; each NAME OP = commit commit_group, wait_all wait_all
define void @__ptxlink_copy_async_$NAME() {
  call void asm sideeffect "cp.async.$OP;", "~{memory}"() nounwind
  ret void
}

; each PENDING = 0, 1, 2, 3, 4, 5, 6, 7
define void @__ptxlink_copy_async_wait_$PENDING() {
  call void asm sideeffect "cp.async.wait_group $PENDING;", "~{memory}"() nounwind
  ret void
}

; A block's shared memory is itself aligned to no more than this.
define ptr @__ptxlink_dynamic_shared_1024() {
  ret ptr addrspacecast (ptr addrspace(3) @__ptxlink_dynamic_shared_memory_1024 to ptr)
}
@__ptxlink_dynamic_shared_memory_1024 = external addrspace(3) global [0 x i8], align 1024

define i32 @__ptxlink_shared_address(ptr %place) {
  %shared = addrspacecast ptr %place to ptr addrspace(3)
  %r = ptrtoint ptr addrspace(3) %shared to i32
  ret i32 %r
}
