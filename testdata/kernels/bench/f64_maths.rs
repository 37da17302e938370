//! Transcendental functions, by the C names that every linker can resolve.
#![no_std]

use harness::*;

kernels!(run);

unsafe extern "C" {
    safe fn sin(x: f64) -> f64;
    safe fn exp(x: f64) -> f64;
    safe fn log(x: f64) -> f64;
    safe fn atan2(y: f64, x: f64) -> f64;
}

fn run(case: &Case, out: &mut Out) {
    out.near(sin(case.x), 4);
    out.near(exp(case.z) * log(case.y), 8);
    out.near(atan2(case.y, case.x), 4);
}
