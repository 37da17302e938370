; The report of a panic. It is assembly, which costs a link least and cannot itself panic.
;
; The module has one variable, which a launcher finds by its name:
;
;      0  u64         the address of a record in the host's memory, or 0
;      8  u32         set once a thread has panicked
;     16  u64[128]    the kernels that may be running; see the pass panic-kernel
;
; A failed launch takes the GPU's memory with it, so only the record is left. It has 4096 bytes, which start as zeros:
;
;      0  u32         set once the rest is written
;      4  u32         the line
;      8  u64 u64     the index and the length; the index is the less if the panic is of no index
;     24  u32         the hash of the kernel's name, or 0
;     28  u32[3] u32[3]  the thread and the block
;     52  u8[]        the file and the message, each with its NUL

; The first thread reports. The others wait for it to end the launch, since their traps would cut it short.
; It too goes on to the wait, should the driver return, so that a warp from before sm_70 runs its branch first.
; The order of the stores keeps its registers near the 24 that any call takes.
; It has no fence where it can do without, since ptxas would then have each of the kernel's atomics wait for its unused result.
; So it reads its last store back, but not in a loop: ptxas has such a loop yield, and the rest of the warp then goes
; on to the wait without it. The wait sleeps, so that it cannot starve the first thread of its own warp.
; each SM SLEEP RELEASE = 0 // membar.sys; st.volatile, 70 nanosleep.u32 st.release.sys
; from sm_$SM
define void @__ptxlink_report_panic(ptr %message, ptr %file, i32 %line, i64 %index, i64 %length, i32 %kernel) cold noreturn noinline {
  %is.first = call i1 asm sideeffect "{
    .reg .pred %more, %inFile;
    .reg .b32 %word, %left;
    .reg .b64 %at, %from, %entry;
    atom.global.exch.b32 %word, [$1+8], 1;
    setp.eq.u32 $0, %word, 0;
    ld.volatile.global.u64 %at, [$1];
    setp.ne.and.u64 %more, %at, 0, $0;
    @!%more bra reported;
    st.volatile.global.u32 [%at+4], $4;
    st.volatile.global.u64 [%at+8], $5;
    st.volatile.global.u64 [%at+16], $6;
    st.volatile.global.u32 [%at+24], $7;
    mov.u32 %word, %tid.x;   st.volatile.global.u32 [%at+28], %word;
    setp.eq.u32 %inFile, 0, 0;
    mov.u32 %left, 4044;
    mov.b64 %from, $3;
  copy:
    ld.u8 %word, [%from];
    st.volatile.global.u8 [%at+52], %word;
    add.u64 %from, %from, 1;
    add.u64 %at, %at, 1;
    sub.u32 %left, %left, 1;
    setp.eq.u32 %more, %left, 0;
    @%more bra copied;
    setp.ne.u32 %more, %word, 0;
    @%more bra copy;
    @!%inFile bra copied;
    not.pred %inFile, %inFile;
    mov.b64 %from, $2;
    bra copy;
  copied:
    ld.volatile.global.u64 %at, [$1];
    mov.u32 %word, %tid.y;   st.volatile.global.u32 [%at+32], %word;
    mov.u32 %word, %tid.z;   st.volatile.global.u32 [%at+36], %word;
    mov.u32 %word, %ctaid.x; st.volatile.global.u32 [%at+40], %word;
    ld.volatile.global.u32 %word, [%at+24];
    setp.ne.u32 %more, %word, 0;
    @%more bra named;
    mov.u64 %from, %gridid;
    and.b64 %entry, %from, 127;
    mad.lo.u64 %entry, %entry, 8, $1;
    ld.volatile.global.u64 %entry, [%entry+16];
    shl.b64 %from, %from, 32;
    xor.b64 %entry, %entry, %from;
    setp.le.u64 %more, %entry, 0xffffffff;
    cvt.u32.u64 %word, %entry;
    @%more st.volatile.global.u32 [%at+24], %word;
  named:
    mov.u32 %word, %ctaid.y; st.volatile.global.u32 [%at+44], %word;
    mov.u32 %word, %ctaid.z; st.volatile.global.u32 [%at+48], %word;
    $RELEASE.global.u32 [%at], 1;
    ld.volatile.global.u32 %word, [%at];
    setp.ne.u32 $0, %word, 0;
  reported:
  }", "=&b,l,l,l,r,l,l,r,~{memory}"(ptr addrspace(1) @__ptxlink_panic_state, ptr %message, ptr %file, i32 %line, i64 %index, i64 %length, i32 %kernel)
  br i1 %is.first, label %print, label %wait
print:
  call void @__assertfail(ptr %message, ptr %file, i32 %line, ptr addrspacecast (ptr addrspace(1) @__ptxlink_panic_language to ptr), i64 1)
  br label %wait
wait:
  call void asm sideeffect "{
    .reg .pred %late;
    .reg .b32 %start, %now;
    mov.u32 %start, %clock;
  wait:
    $SLEEP 1000;
    mov.u32 %now, %clock;
    sub.u32 %now, %now, %start;
    setp.gt.u32 %late, %now, 0x40000000;
    @%late trap;
    bra wait;
  }", ""()
  unreachable
}
@__ptxlink_panic_state = external addrspace(1) global [1040 x i8], align 8
@__ptxlink_panic_language = private addrspace(1) constant [5 x i8] c"Rust\00"
declare void @__assertfail(ptr, ptr, i32, ptr, i64)
