; Floats of 16 bits, and pairs of them. They travel as their bits, since stable Rust has no such types.
; rustc counts on zeroext for a result of 16 bits.

; each OP = add, sub, mul, div
; each TYPE BITS OVERLOAD FLOAT = f16 i16 f16 half, bf16 i16 bf16 bfloat, f16x2 i32 v2f16 <2 x half>, bf16x2 i32 v2bf16 <2 x bfloat>
define zeroext $BITS @__ptxlink_$OP_$TYPE($BITS %x.bits, $BITS %y.bits) {
  %x = bitcast $BITS %x.bits to $FLOAT
  %y = bitcast $BITS %y.bits to $FLOAT
  %result = f$OP $FLOAT %x, %y
  %r = bitcast $FLOAT %result to $BITS
  ret $BITS %r
}

; each TYPE BITS OVERLOAD FLOAT = f16 i16 f16 half, bf16 i16 bf16 bfloat, f16x2 i32 v2f16 <2 x half>, bf16x2 i32 v2bf16 <2 x bfloat>
define zeroext $BITS @__ptxlink_neg_$TYPE($BITS %x.bits) {
  %x = bitcast $BITS %x.bits to $FLOAT
  %result = fneg $FLOAT %x
  %r = bitcast $FLOAT %result to $BITS
  ret $BITS %r
}

; each TYPE BITS OVERLOAD FLOAT = f16 i16 f16 half, bf16 i16 bf16 bfloat, f16x2 i32 v2f16 <2 x half>, bf16x2 i32 v2bf16 <2 x bfloat>
define zeroext $BITS @__ptxlink_abs_$TYPE($BITS %x.bits) {
  %x = bitcast $BITS %x.bits to $FLOAT
  %result = call $FLOAT @llvm.fabs.$OVERLOAD($FLOAT %x)
  %r = bitcast $FLOAT %result to $BITS
  ret $BITS %r
}
declare $FLOAT @llvm.fabs.$OVERLOAD($FLOAT)

; each OP = min, max
; each TYPE BITS OVERLOAD FLOAT = f16 i16 f16 half, bf16 i16 bf16 bfloat, f16x2 i32 v2f16 <2 x half>, bf16x2 i32 v2bf16 <2 x bfloat>
define zeroext $BITS @__ptxlink_$OP_$TYPE($BITS %x.bits, $BITS %y.bits) {
  %x = bitcast $BITS %x.bits to $FLOAT
  %y = bitcast $BITS %y.bits to $FLOAT
  %result = call $FLOAT @llvm.$OPnum.$OVERLOAD($FLOAT %x, $FLOAT %y)
  %r = bitcast $FLOAT %result to $BITS
  ret $BITS %r
}
declare $FLOAT @llvm.$OPnum.$OVERLOAD($FLOAT, $FLOAT)

; each TYPE BITS OVERLOAD FLOAT = f16 i16 f16 half, bf16 i16 bf16 bfloat, f16x2 i32 v2f16 <2 x half>, bf16x2 i32 v2bf16 <2 x bfloat>
define zeroext $BITS @__ptxlink_mul_add_$TYPE($BITS %x.bits, $BITS %y.bits, $BITS %z.bits) {
  %x = bitcast $BITS %x.bits to $FLOAT
  %y = bitcast $BITS %y.bits to $FLOAT
  %z = bitcast $BITS %z.bits to $FLOAT
  %result = call $FLOAT @llvm.fma.$OVERLOAD($FLOAT %x, $FLOAT %y, $FLOAT %z)
  %r = bitcast $FLOAT %result to $BITS
  ret $BITS %r
}
declare $FLOAT @llvm.fma.$OVERLOAD($FLOAT, $FLOAT, $FLOAT)

; With no instruction for it, LLVM rounds to f32 and then again. That is harmless for a sum, a product or
; a quotient, since f32 has twice the bits and two more, but not here. So the first rounding is to the
; neighbour that is odd, which is never a tie for the second. An exact zero has the sign of %up.
; each TYPE FLOAT NATIVE = f16 half 53, bf16 bfloat 80
; before sm_$NATIVE
define zeroext i16 @__ptxlink_mul_add_$TYPE(i16 %x.bits, i16 %y.bits, i16 %z.bits) {
  %x.narrow = bitcast i16 %x.bits to $FLOAT
  %y.narrow = bitcast i16 %y.bits to $FLOAT
  %z.narrow = bitcast i16 %z.bits to $FLOAT
  %x = fpext $FLOAT %x.narrow to float
  %y = fpext $FLOAT %y.narrow to float
  %z = fpext $FLOAT %z.narrow to float
  %down = call float @llvm.nvvm.fma.rm.f(float %x, float %y, float %z)
  %up = call float @llvm.nvvm.fma.rp.f(float %x, float %y, float %z)
  %down.bits = bitcast float %down to i32
  %down.is.odd = trunc i32 %down.bits to i1
  %odd = select i1 %down.is.odd, float %down, float %up
  %result = fptrunc float %odd to $FLOAT
  %r = bitcast $FLOAT %result to i16
  ret i16 %r
}
declare float @llvm.nvvm.fma.rm.f(float, float, float)
declare float @llvm.nvvm.fma.rp.f(float, float, float)

; each TYPE FLOAT NATIVE = f16x2 half 53, bf16x2 bfloat 80
; before sm_$NATIVE
define zeroext i32 @__ptxlink_mul_add_$TYPE(i32 %x.bits, i32 %y.bits, i32 %z.bits) {
  %x.narrow = bitcast i32 %x.bits to <2 x $FLOAT>
  %y.narrow = bitcast i32 %y.bits to <2 x $FLOAT>
  %z.narrow = bitcast i32 %z.bits to <2 x $FLOAT>
  %x = fpext <2 x $FLOAT> %x.narrow to <2 x float>
  %y = fpext <2 x $FLOAT> %y.narrow to <2 x float>
  %z = fpext <2 x $FLOAT> %z.narrow to <2 x float>
  %x0 = extractelement <2 x float> %x, i32 0
  %y0 = extractelement <2 x float> %y, i32 0
  %z0 = extractelement <2 x float> %z, i32 0
  %x1 = extractelement <2 x float> %x, i32 1
  %y1 = extractelement <2 x float> %y, i32 1
  %z1 = extractelement <2 x float> %z, i32 1
  %down0 = call float @llvm.nvvm.fma.rm.f(float %x0, float %y0, float %z0)
  %down1 = call float @llvm.nvvm.fma.rm.f(float %x1, float %y1, float %z1)
  %up0 = call float @llvm.nvvm.fma.rp.f(float %x0, float %y0, float %z0)
  %up1 = call float @llvm.nvvm.fma.rp.f(float %x1, float %y1, float %z1)
  %down.low = insertelement <2 x float> poison, float %down0, i32 0
  %down = insertelement <2 x float> %down.low, float %down1, i32 1
  %up.low = insertelement <2 x float> poison, float %up0, i32 0
  %up = insertelement <2 x float> %up.low, float %up1, i32 1
  %down.bits = bitcast <2 x float> %down to <2 x i32>
  %down.is.odd = trunc <2 x i32> %down.bits to <2 x i1>
  %odd = select <2 x i1> %down.is.odd, <2 x float> %down, <2 x float> %up
  %result = fptrunc <2 x float> %odd to <2 x $FLOAT>
  %r = bitcast <2 x $FLOAT> %result to i32
  ret i32 %r
}
declare float @llvm.nvvm.fma.rm.f(float, float, float)
declare float @llvm.nvvm.fma.rp.f(float, float, float)

; each TYPE FLOAT = f16 half, bf16 bfloat
define float @__ptxlink_widen_$TYPE(i16 %bits) {
  %x = bitcast i16 %bits to $FLOAT
  %r = fpext $FLOAT %x to float
  ret float %r
}

; each TYPE FLOAT = f16 half, bf16 bfloat
define zeroext i16 @__ptxlink_narrow_$TYPE(float %x) {
  %narrow = fptrunc float %x to $FLOAT
  %r = bitcast $FLOAT %narrow to i16
  ret i16 %r
}

; each TYPE FLOAT = f16x2 half, bf16x2 bfloat
define i32 @__ptxlink_narrow_$TYPE(float %low, float %high) {
  %first = insertelement <2 x float> poison, float %low, i32 0
  %both = insertelement <2 x float> %first, float %high, i32 1
  %narrow = fptrunc <2 x float> %both to <2 x $FLOAT>
  %r = bitcast <2 x $FLOAT> %narrow to i32
  ret i32 %r
}
