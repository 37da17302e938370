; Tensor cores. Fragments are passed by address, which inlining removes.

; A lane that ignores its result still gives the others its fragments, so the call has an effect.
; each NAME SHAPE TYPES SUM REG = f16 m16n8k16 f32.f16.f16.f32 float f, bf16 m16n8k16 f32.bf16.bf16.f32 float f, tf32 m16n8k8 f32.tf32.tf32.f32 float f, i8 m16n8k32 s32.s8.s8.s32 i32 r
define void @__ptxlink_mma_$SHAPE_$NAME(ptr %a, ptr %b, ptr %c) convergent {
  %a.all = load [4 x i32], ptr %a, align 16
  %a0 = extractvalue [4 x i32] %a.all, 0
  %a1 = extractvalue [4 x i32] %a.all, 1
  %a2 = extractvalue [4 x i32] %a.all, 2
  %a3 = extractvalue [4 x i32] %a.all, 3
  %b.all = load [2 x i32], ptr %b, align 8
  %b0 = extractvalue [2 x i32] %b.all, 0
  %b1 = extractvalue [2 x i32] %b.all, 1
  %c.all = load [4 x $SUM], ptr %c, align 16
  %c0 = extractvalue [4 x $SUM] %c.all, 0
  %c1 = extractvalue [4 x $SUM] %c.all, 1
  %c2 = extractvalue [4 x $SUM] %c.all, 2
  %c3 = extractvalue [4 x $SUM] %c.all, 3
  %d = call { $SUM, $SUM, $SUM, $SUM } asm sideeffect "mma.sync.aligned.$SHAPE.row.col.$TYPES {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};",
    "=$REG,=$REG,=$REG,=$REG,r,r,r,r,r,r,$REG,$REG,$REG,$REG"
    (i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, $SUM %c0, $SUM %c1, $SUM %c2, $SUM %c3) convergent nounwind willreturn memory(inaccessiblemem: readwrite)
  store { $SUM, $SUM, $SUM, $SUM } %d, ptr %c, align 16
  ret void
}

define i32 @__ptxlink_to_tf32(float %x) {
  %r = call i32 asm "cvt.rna.tf32.f32 $0, $1;", "=r,f"(float %x) nounwind willreturn memory(none)
  ret i32 %r
}

; each NAME MODE = x2 x2, x2_transposed x2.trans
define void @__ptxlink_load_matrix_$NAME(ptr %row, ptr %fragments) convergent {
  %shared = addrspacecast ptr %row to ptr addrspace(3)
  %offset = ptrtoint ptr addrspace(3) %shared to i32
  %all = call { i32, i32 } asm sideeffect "ldmatrix.sync.aligned.m8n8.$MODE.shared.b16 {$0, $1}, [$2];", "=r,=r,r,~{memory}"(i32 %offset) convergent nounwind
  store { i32, i32 } %all, ptr %fragments, align 8
  ret void
}

; each NAME MODE = x4 x4, x4_transposed x4.trans
define void @__ptxlink_load_matrix_$NAME(ptr %row, ptr %fragments) convergent {
  %shared = addrspacecast ptr %row to ptr addrspace(3)
  %offset = ptrtoint ptr addrspace(3) %shared to i32
  %all = call { i32, i32, i32, i32 } asm sideeffect "ldmatrix.sync.aligned.m8n8.$MODE.shared.b16 {$0, $1, $2, $3}, [$4];", "=r,=r,=r,=r,r,~{memory}"(i32 %offset) convergent nounwind
  store { i32, i32, i32, i32 } %all, ptr %fragments, align 16
  ret void
}
