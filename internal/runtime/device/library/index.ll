; Special registers. LLVM knows their ranges, and narrows them by a kernel's bounds.

; each NAME REGISTER = thread_idx tid, block_idx ctaid, block_dim ntid, grid_dim nctaid
; each AXIS = x, y, z
define i32 @__ptxlink_$NAME_$AXIS() {
  %r = call i32 @llvm.nvvm.read.ptx.sreg.$REGISTER.$AXIS()
  ret i32 %r
}
declare i32 @llvm.nvvm.read.ptx.sreg.$REGISTER.$AXIS()

define i32 @__ptxlink_lane_id() {
  %r = call range(i32 0, 32) i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %r
}
declare i32 @llvm.nvvm.read.ptx.sreg.laneid()

define i64 @__ptxlink_global_index() {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block.wide = zext i32 %block to i64
  %size.wide = zext i32 %size to i64
  %thread.wide = zext i32 %thread to i64
  %first = mul nuw nsw i64 %block.wide, %size.wide
  %r = add nuw nsw i64 %first, %thread.wide
  ret i64 %r
}
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i64 @__ptxlink_global_size() {
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %blocks.wide = zext i32 %blocks to i64
  %size.wide = zext i32 %size to i64
  %r = mul nuw nsw i64 %blocks.wide, %size.wide
  ret i64 %r
}
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
