; Barriers, fences and the trap. A predicate is an i32, as in CUDA C++.

; The repair called barrier lets threads meet at this from different copies of a call.
define void @__ptxlink_sync_threads() convergent {
  call void @llvm.nvvm.barrier0()
  ret void
}
declare void @llvm.nvvm.barrier0()

; each NAME OP = count popc, all and, any or
define i32 @__ptxlink_sync_threads_$NAME(i32 %predicate) convergent {
  %r = call i32 @llvm.nvvm.barrier0.$OP(i32 %predicate)
  ret i32 %r
}
declare i32 @llvm.nvvm.barrier0.$OP(i32)

; each NAME LEVEL = block cta, device gl, system sys
define void @__ptxlink_fence_$NAME() {
  call void @llvm.nvvm.membar.$LEVEL()
  ret void
}
declare void @llvm.nvvm.membar.$LEVEL()

define void @__ptxlink_trap() noreturn {
  call void @llvm.trap()
  unreachable
}
declare void @llvm.trap()
