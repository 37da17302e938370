; Relaxed atomics. They are instructions and not assembly, so that LLVM can tell shared memory from
; global. Floats travel as their bits, and rustc counts on zeroext for a result of 16. Each result is
; frozen, since it may come from shared memory that nothing has written.

; each BITS ALIGN = 16 2, 32 4, 64 8
; each SCOPE = block, device
define zeroext i$BITS @__ptxlink_atomic_load_u$BITS_$SCOPE(ptr %address) {
  %old = load atomic i$BITS, ptr %address syncscope("$SCOPE") monotonic, align $ALIGN
  %r = freeze i$BITS %old
  ret i$BITS %r
}

; each BITS ALIGN = 16 2, 32 4, 64 8
; each SCOPE = block, device
define void @__ptxlink_atomic_store_u$BITS_$SCOPE(ptr %address, i$BITS %value) {
  store atomic i$BITS %value, ptr %address syncscope("$SCOPE") monotonic, align $ALIGN
  ret void
}

; each NAME OP = add_u add, and_u and, or_u or, xor_u xor, swap_u xchg, min_u umin, max_u umax, min_i min, max_i max
; each BITS = 32, 64
; each SCOPE = block, device
define i$BITS @__ptxlink_atomic_$NAME$BITS_$SCOPE(ptr %address, i$BITS %value) {
  %old = atomicrmw $OP ptr %address, i$BITS %value syncscope("$SCOPE") monotonic
  %r = freeze i$BITS %old
  ret i$BITS %r
}

; each BITS = 32, 64
; each SCOPE = block, device
define i$BITS @__ptxlink_atomic_cas_u$BITS_$SCOPE(ptr %address, i$BITS %current, i$BITS %new) {
  %outcome = cmpxchg ptr %address, i$BITS %current, i$BITS %new syncscope("$SCOPE") monotonic monotonic
  %old = extractvalue { i$BITS, i1 } %outcome, 0
  %r = freeze i$BITS %old
  ret i$BITS %r
}

; each NAME BITS FLOAT = f16 16 half, bf16 16 bfloat, f32 32 float, f64 64 double
; each SCOPE = block, device
define zeroext i$BITS @__ptxlink_atomic_add_$NAME_$SCOPE(ptr %address, i$BITS %bits) {
  %value = bitcast i$BITS %bits to $FLOAT
  %old = atomicrmw fadd ptr %address, $FLOAT %value syncscope("$SCOPE") monotonic
  %old.bits = bitcast $FLOAT %old to i$BITS
  %r = freeze i$BITS %old.bits
  ret i$BITS %r
}

; each NAME FLOAT = f16x2 half, bf16x2 bfloat
; each SCOPE = block, device
define i32 @__ptxlink_atomic_add_$NAME_$SCOPE(ptr %address, i32 %bits) {
  %value = bitcast i32 %bits to <2 x $FLOAT>
  %old = atomicrmw fadd ptr %address, <2 x $FLOAT> %value syncscope("$SCOPE") monotonic
  %old.bits = bitcast <2 x $FLOAT> %old to i32
  %r = freeze i32 %old.bits
  ret i32 %r
}

; LLVM makes a loop of that even where there is an instruction. No atom may touch a thread's own stack,
; which no other thread can see. The test for it goes where LLVM knows the address's space.
; each NAME FLOAT NATIVE = f16x2 half 60, bf16x2 bfloat 90
; each SCOPE LEVEL = block cta, device gpu
; from sm_$NATIVE
define i32 @__ptxlink_atomic_add_$NAME_$SCOPE(ptr %address, i32 %bits) {
  %is.local = call i1 @llvm.nvvm.isspacep.local(ptr %address)
  br i1 %is.local, label %own, label %common
own:
  %old = load <2 x $FLOAT>, ptr %address, align 4
  %value = bitcast i32 %bits to <2 x $FLOAT>
  %new = fadd <2 x $FLOAT> %old, %value
  store <2 x $FLOAT> %new, ptr %address, align 4
  %old.bits = bitcast <2 x $FLOAT> %old to i32
  ret i32 %old.bits
common:
  %r = call i32 asm sideeffect "atom.$LEVEL.add.noftz.$NAME $0, [$1], $2;", "=r,l,r,~{memory}"(ptr %address, i32 %bits) nounwind
  ret i32 %r
}
declare i1 @llvm.nvvm.isspacep.local(ptr)
