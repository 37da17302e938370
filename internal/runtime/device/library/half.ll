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
