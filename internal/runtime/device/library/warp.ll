; Shuffles and votes.

define void @__ptxlink_sync_warp(i32 %mask) convergent {
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret void
}
declare void @llvm.nvvm.bar.warp.sync(i32)

define i32 @__ptxlink_active_mask() convergent {
  %r = call i32 @llvm.nvvm.activemask()
  ret i32 %r
}
declare i32 @llvm.nvvm.activemask()

; each NAME MODE = shuffle idx, shuffle_up up, shuffle_down down, shuffle_xor bfly
define i32 @__ptxlink_$NAME(i32 %mask, i32 %value, i32 %source, i32 %bounds) convergent {
  %r = call i32 @llvm.nvvm.shfl.sync.$MODE.i32(i32 %mask, i32 %value, i32 %source, i32 %bounds)
  ret i32 %r
}
declare i32 @llvm.nvvm.shfl.sync.$MODE.i32(i32, i32, i32, i32)

; each OP = all, any
define i32 @__ptxlink_vote_$OP(i32 %mask, i32 %predicate) convergent {
  %holds = icmp ne i32 %predicate, 0
  %vote = call i1 @llvm.nvvm.vote.$OP.sync(i32 %mask, i1 %holds)
  %r = zext i1 %vote to i32
  ret i32 %r
}
declare i1 @llvm.nvvm.vote.$OP.sync(i32, i1)

define i32 @__ptxlink_vote_ballot(i32 %mask, i32 %predicate) convergent {
  %holds = icmp ne i32 %predicate, 0
  %r = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %holds)
  ret i32 %r
}
declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1)

; each BITS = 32, 64
define i32 @__ptxlink_match_any_u$BITS(i32 %mask, i$BITS %value) convergent {
  %r = call i32 @llvm.nvvm.match.any.sync.i$BITS(i32 %mask, i$BITS %value)
  ret i32 %r
}
declare i32 @llvm.nvvm.match.any.sync.i$BITS(i32, i$BITS)
