; Each kind of instruction, constant and metadata that Cut renumbers. "go generate" assembles it.
source_filename = "ptxlink"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%pair = type { i32, float }

@text = private constant [3 x i8] c"hi\00"
@count = global i64 0, section "counts"
@pointers = global { ptr, ptr, i64 } { ptr @leaf, ptr getelementptr (i8, ptr @text, i64 1), i64 ptrtoint (ptr @count to i64) }
@wide = global i128 170141183460469231731687303715884105727
@other_name = alias i32 (i32), ptr @leaf

declare i32 @variadic(ptr, ...)
declare void @llvm.assume(i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)

define i32 @leaf(i32 %x) noinline !dbg !12 {
  %y = add nsw i32 %x, 1, !dbg !14
    #dbg_value(i32 %y, !15, !DIExpression(), !14)
  ret i32 %y, !dbg !14
}

define float @values(<2 x float> %v, %pair %p, i1 %c) {
  %first = extractelement <2 x float> %v, i32 0
  %field = extractvalue %pair %p, 1
  %negated = fneg fast float %field
  %lanes = insertelement <2 x float> %v, float %negated, i32 1
  %mixed = shufflevector <2 x float> %lanes, <2 x float> %v, <2 x i32> <i32 1, i32 2>
  %again = insertvalue %pair %p, float %first, 1
  %frozen = freeze float %first
  %less = fcmp olt float %frozen, 1.0
  %chosen = select i1 %less, ptr @text, ptr @count
  %address = ptrtoint ptr %chosen to i64
  ret float %frozen
}

define ptx_kernel void @control(ptr %out, i32 %n) {
entry:
  %slot = alloca [4 x i32]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  call void @llvm.assume(i1 true) ["align"(ptr @count, i64 8)]
  br label %later

early:
  store i32 %late, ptr %out, !alias.scope !0
  %printed = call i32 (ptr, ...) @variadic(ptr @text, i32 %late, ptr @pointers)
  br label %loop

later:
  %late = load i32, ptr getelementptr (i8, ptr @count, i64 4), !range !3
  switch i32 %late, label %early [i32 1, label %done i32 7, label %never]

loop:
  %i = phi i32 [0, %early], [%next, %loop]
  %from = phi ptr [@count, %early], [@wide, %loop]
  %at = getelementptr inbounds [4 x i32], ptr %slot, i32 0, i32 %i
  %next = call i32 @other_name(i32 %i)
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !4

done:
  %old = atomicrmw add ptr @count, i64 1 acq_rel
  %swapped = cmpxchg ptr @count, i64 %old, i64 0 release acquire
  %seen = load atomic i64, ptr @count acquire, align 8
  store atomic i64 %seen, ptr @count seq_cst, align 8
  fence acquire
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  ret void

never:
  unreachable
}

!llvm.dbg.cu = !{!10}
!llvm.module.flags = !{!9}

!0 = !{!1}
!1 = distinct !{!1, !2, !"scope"}
!2 = distinct !{!2, !"domain"}
!3 = !{i32 0, i32 10}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.disable"}
!9 = !{i32 2, !"Debug Info Version", i32 3}
!10 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !11, emissionKind: FullDebug)
!11 = !DIFile(filename: "leaf.rs", directory: "")
!12 = distinct !DISubprogram(name: "leaf", file: !11, line: 1, type: !13, unit: !10, spFlags: DISPFlagDefinition)
!13 = !DISubroutineType(types: !{})
!14 = !DILocation(line: 2, scope: !12)
!15 = !DILocalVariable(name: "y", scope: !12, type: !16)
!16 = !DIBasicType(name: "i32", size: 32, encoding: DW_ATE_signed)
