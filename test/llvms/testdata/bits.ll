; The low half of !(1 << n) in 128 bits, plus a count of leading zeros that is 32 for zero, plus a double as one bit.
target triple = "nvptx64-nvidia-cuda"

declare i64 @llvm.ctlz.i64(i64, i1)

define ptx_kernel void @bits(ptr %p) {
  %p1 = getelementptr i64, ptr %p, i64 1
  %p2 = getelementptr i64, ptr %p, i64 2
  %out = getelementptr i64, ptr %p, i64 3
  %n = load i64, ptr %p
  %amount = zext i64 %n to i128
  %bit = shl i128 1, %amount
  %mask = xor i128 %bit, -1
  %low = trunc i128 %mask to i64

  %x = load i64, ptr %p1
  %zeros = call i64 @llvm.ctlz.i64(i64 %x, i1 false)
  %narrow = trunc i64 %zeros to i32
  %none = icmp eq i64 %x, 0
  %count = select i1 %none, i32 32, i32 %narrow
  store volatile i32 %count, ptr %p1
  %counted = load volatile i64, ptr %p1

  %double = load double, ptr %p2
  %set = fptoui double %double to i1
  %one = zext i1 %set to i64

  %two = add i64 %low, %counted
  %sum = add i64 %two, %one
  store i64 %sum, ptr %out
  ret void
}
