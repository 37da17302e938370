//! Calls that the optimiser likes to turn into other maths functions, which must then link too.
#![no_std]
#![feature(core_intrinsics)]
#![allow(internal_features)]

use core::intrinsics::*;
use harness::*;

kernels!(run);

unsafe extern "C" {
    safe fn pow(x: f64, y: f64) -> f64;
    safe fn exp2(x: f64) -> f64;
}

fn run(case: &Case, out: &mut Out) {
    let (z, r, n) = (case.z, case.r / 8.0, case.thread as i32 % 41 - 20);
    out.near(powf64(10.0, z), 6); // exp10
    out.near(powf32(2.0, r), 6); // exp2
    out.near(powf64(z, 0.5), 2); // sqrt
    out.near(exp2f64(n as f64), 1); // ldexp
    out.near(exp2f32(n as f32), 2);
    out.near(pow(2.0, n as f64), 2);
    out.near(exp2(n as f64), 1);
    out.near(sinf64(z), 4); // with the next line, sincos
    out.near(cosf64(z), 4);
    out.near(powif64(z, 3), 2); // multiplications
}
