//! SIMD vectors, whose intrinsics need the same passes lane by lane.
#![no_std]
#![feature(portable_simd, core_intrinsics)]
#![allow(internal_features)]

use core::intrinsics::simd::*;
use core::simd::prelude::*;
use harness::*;

kernels!(floats, integers);

macro_rules! lanes {
    ($out:ident, $ulps:literal: $($vector:expr),*) => {$(
        for lane in unsafe { $vector }.to_array() {
            $out.near(lane, $ulps);
        }
    )*};
}

fn floats(case: &Case, out: &mut Out) {
    let (s, d) = (f32x4::from([case.p, case.q, case.r, 1e25]), f64x2::from([case.x, case.z]));
    let (t, e) = (s.reverse(), f64x2::from([case.y, 3.7]));
    lanes!(out, 0: simd_rem(s, t), simd_rem(d, e), simd_div(s, t), simd_fma(d, e, d), simd_fsqrt(s));
    lanes!(out, 0: simd_floor(s), simd_ceil(d), simd_trunc(s), simd_round(s), simd_round(d), simd_round_ties_even(d));
    lanes!(out, 4: simd_fsin(s), simd_fcos(s), simd_fexp(s), simd_fexp2(s), simd_flog(s), simd_flog2(s), simd_flog10(s));
    lanes!(out, 4: simd_fsin(d), simd_fcos(d), simd_fexp(d), simd_fexp2(d), simd_flog(d), simd_flog2(d), simd_flog10(d));
    out.exact(s.reduce_sum());
    out.exact(s.reduce_max() + 0.0);
    out.int(s.cast::<i32>().reduce_xor() as u64);
    out.int(d.cast::<u64>().reduce_xor());
}

fn integers(case: &Case, out: &mut Out) {
    let (a, b) = (u8x16::from(case.a.to_le_bytes()), u8x16::from(case.b.to_le_bytes()));
    for vector in [a.saturating_add(b), a * b, a.simd_min(b), a.leading_zeros(), a.swizzle_dyn(b)] {
        out.wide(u128::from_le_bytes(vector.to_array()));
    }
    out.int(a.simd_lt(b).to_bitmask());
    let picks = usizex4::from([0, 5, case.thread as usize % 20, 15]);
    out.int(u8x4::gather_or_default(a.as_array(), picks).cast::<u64>().reduce_sum());
}
