//! Every float intrinsic, in f32 and f64. The tolerances cover libdevice's error and the host's.
#![no_std]
#![feature(core_intrinsics)]
#![allow(internal_features)]

use core::intrinsics::*;
use harness::*;

kernels!(singles, doubles);

macro_rules! kernel {
    ($name:ident($x:ident, $y:ident, $z:ident): exact $($exact:ident)*; near $($near:ident)*;
     $pow:ident $powi:ident $fma:ident $fmuladd:ident $copysign:ident; $($pick:ident)*; $($ordered:ident)*) => {
        fn $name(case: &Case, out: &mut Out) {
            let (x, y, z) = (case.$x, case.$y, case.$z);
            $(out.exact($exact(x));)*
            $(out.near($near(x), 4);)*
            out.near($pow(x, y), 6);
            out.near($powi(z, case.thread as i32 % 13 - 6), 8);
            out.exact($fma(x, y, z));
            out.near($fmuladd(z, z, 1.0), 1);
            out.exact($copysign(z, if y.is_nan() { 1.0 } else { y }));
            // Adding zero hides which of the two zeros these pick, which is unspecified.
            $(out.exact($pick(x, y) + 0.0);)*
            $(out.exact($ordered(x, y));)*
            out.near(unsafe { fmul_fast(z, z) }, 1);
        }
    };
}

kernel!(singles(p, q, r):
    exact sqrtf32 fabsf32 floorf32 ceilf32 truncf32 roundf32 round_ties_even_f32;
    near sinf32 cosf32 expf32 exp2f32 logf32 log2f32 log10f32;
    powf32 powif32 fmaf32 fmuladdf32 copysignf32; minnumf32 maxnumf32; minimumf32 maximumf32);

kernel!(doubles(x, y, z):
    exact sqrtf64 fabsf64 floorf64 ceilf64 truncf64 roundf64 round_ties_even_f64;
    near sinf64 cosf64 expf64 exp2f64 logf64 log2f64 log10f64;
    powf64 powif64 fmaf64 fmuladdf64 copysignf64; minnumf64 maxnumf64; minimumf64 maximumf64);
