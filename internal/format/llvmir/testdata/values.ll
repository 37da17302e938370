; Initialisers of every kind. Each name ends in the bytes of its value, in hex.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%pair = type { i8, i32 }

@bit.01 = global i1 true
@odd.feff0700 = global i19 -2
@least.0000000000000080 = global i64 -9223372036854775808
@wide.feffffffffffffff0100000000000000 = global i65 -2
@half.003c = global half 1.0
@quad.00000000000000000000000000000040 = global fp128 0xL00000000000000004000000000000000
@extended.00000000000000a00040000000000000 = global x86_fp80 0xK4000A000000000000000
@text.616200 = global [3 x i8] c"ab\00"
@padded.010000000200000000000000ffffffff = global [2 x %pair] [%pair { i8 1, i32 2 }, %pair { i8 undef, i32 -1 }]
@packed.0102000000 = global <{ i8, i32 }> <{ i8 1, i32 2 }>
@nibbles.2143 = global <4 x i4> <i4 1, i4 2, i4 3, i4 4>
@straddling.ff810000 = global <3 x i7> <i7 -1, i7 3, i7 2>
@three.0100020003000000 = global <3 x i16> <i16 1, i16 2, i16 3>
@number.1800000000000000 = global ptr getelementptr (%pair, ptr null, i64 3)
@distance.0c00000000000000 = global i64 sub (i64 ptrtoint (ptr getelementptr ([2 x %pair], ptr @target, i64 0, i64 1, i32 1) to i64), i64 ptrtoint (ptr @target to i64))

@target = external global [2 x %pair]
