//! f16 arithmetic, conversions and intrinsics.
#![no_std]
#![feature(f16, core_intrinsics)]
#![allow(internal_features)]

use core::intrinsics::*;
use harness::*;

kernels!(run);

/// One f16 unit in the last place, counted in f32's.
const ULP: u32 = 1 << 13;

fn run(case: &Case, out: &mut Out) {
    let (x, y) = (case.p as f16, case.q as f16);
    for value in [x + y, x * y, x / y, x % y, case.x as f16, case.a as f16, case.a as i128 as f16, case.a as i32 as f16] {
        out.exact(value as f32);
    }
    for value in [sqrtf16(x), fabsf16(x), floorf16(x), ceilf16(x), truncf16(x), roundf16(x), round_ties_even_f16(x)] {
        out.exact(value as f32);
    }
    for value in [minnumf16(x, y) + 0.0, maxnumf16(x, y) + 0.0, minimumf16(x, y), maximumf16(x, y)] {
        out.exact(value as f32);
    }
    // Arguments that keep results away from f16's subnormals, where a unit is wider.
    let w = (0.25 + case.thread as f32 / 1500.0) as f16;
    for value in [sinf16(w), cosf16(w), expf16(w), exp2f16(w), logf16(w), log2f16(w), log10f16(w), powf16(w, w), fmaf16(w, w, w)] {
        out.near(value as f32, ULP);
    }
    out.near(powif16(w, case.thread as i32 % 4) as f32, 2 * ULP);
    out.wide(x as u128);
    out.wide(x as i128 as u128);
    out.int(x as i32 as u64);
}
