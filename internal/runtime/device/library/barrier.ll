; Barriers, fences and the trap. A predicate is an i32, as in CUDA C++.

; The pass called barrier lets threads meet at this from different copies of a call.
define void @__ptxlink_sync_threads() convergent {
  call void @llvm.nvvm.barrier0()
  ret void
}
declare void @llvm.nvvm.barrier0()

; A warp must reach these at one copy, so they are never inlined. barrier.red would allow
; several, but ptxas then leaves the result in the register of only one of them.
define i32 @__ptxlink_sync_threads_count(i32 %predicate) convergent noinline {
  %holds = icmp ne i32 %predicate, 0
  %r = call i32 asm sideeffect "bar.red.popc.u32 $0, 0, $1;", "=r,b,~{memory}"(i1 %holds) convergent nounwind
  ret i32 %r
}

; each NAME OP = all and, any or
define i32 @__ptxlink_sync_threads_$NAME(i32 %predicate) convergent noinline {
  %holds = icmp ne i32 %predicate, 0
  %vote = call i1 asm sideeffect "bar.red.$OP.pred $0, 0, $1;", "=b,b,~{memory}"(i1 %holds) convergent nounwind
  %r = zext i1 %vote to i32
  ret i32 %r
}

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
