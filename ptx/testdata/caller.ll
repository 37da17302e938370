; Calls library.cu's functions the way LLVM does for Rust. Each thread writes eight words.
target triple = "nvptx64-nvidia-cuda"

%Mixed = type { i8, i16, float, double }

declare i32 @clamp_steps(i32)
declare %Mixed @blend(%Mixed, i8 signext)
declare i32 @pick([8 x i32], i32)
declare i32 @swap_shared(i32)
declare i32 @fibonacci(i32)

define internal i32 @helper(i32 %x) noinline {
  %y = sub i32 %x, 2
  ret i32 %y
}

define ptx_kernel void @calls(ptr %base) !dbg !3 {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !5
  %out = getelementptr [8 x i32], ptr %base, i32 %tid
  %x = call i32 @helper(i32 %tid), !dbg !5
  %steps = call i32 @clamp_steps(i32 %x), !dbg !6

  %tag = trunc i32 %tid to i8
  %small = trunc i32 %x to i16
  %m0 = insertvalue %Mixed { i8 0, i16 0, float 1.5, double 100.0 }, i8 %tag, 0
  %m1 = insertvalue %Mixed %m0, i16 %small, 1
  %m = call %Mixed @blend(%Mixed %m1, i8 signext -3), !dbg !5
  %f0 = extractvalue %Mixed %m, 0
  %f1 = extractvalue %Mixed %m, 1
  %f2 = extractvalue %Mixed %m, 2
  %f3 = extractvalue %Mixed %m, 3
  %w0 = zext i8 %f0 to i32
  %w1 = sext i16 %f1 to i32
  %w2 = fptosi float %f2 to i32
  %w3 = fptosi double %f3 to i32

  %cell = call i32 @pick([8 x i32] [i32 0, i32 10, i32 20, i32 30, i32 40, i32 50, i32 60, i32 70], i32 %tid), !dbg !6
  call i32 @swap_shared(i32 %x), !dbg !5
  %old = call i32 @swap_shared(i32 0), !dbg !6
  %n = and i32 %tid, 7
  %fib = call i32 @fibonacci(i32 %n), !dbg !5

  %v0 = insertelement <8 x i32> poison, i32 %steps, i32 0
  %v1 = insertelement <8 x i32> %v0, i32 %w0, i32 1
  %v2 = insertelement <8 x i32> %v1, i32 %w1, i32 2
  %v3 = insertelement <8 x i32> %v2, i32 %w2, i32 3
  %v4 = insertelement <8 x i32> %v3, i32 %w3, i32 4
  %v5 = insertelement <8 x i32> %v4, i32 %cell, i32 5
  %v6 = insertelement <8 x i32> %v5, i32 %old, i32 6
  %v7 = insertelement <8 x i32> %v6, i32 %fib, i32 7
  store <8 x i32> %v7, ptr %out, align 4
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: NoDebug)
!1 = !DIFile(filename: "caller.ll", directory: "testdata")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "calls", scope: !1, file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 3, scope: !3)
