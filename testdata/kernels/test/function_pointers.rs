//! Tables of functions, the address of a maths function, and recursion.
#![no_std]

use harness::*;

kernels!(run);

unsafe extern "C" {
    safe fn cos(x: f64) -> f64;
    safe fn tanh(x: f64) -> f64;
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn choose(n: u64, k: u64) -> u64 {
    if k == 0 || k >= n { 1 } else { choose(n - 1, k - 1) + choose(n - 1, k) }
}

static OPERATIONS: [fn(u64, u64) -> u64; 4] = [gcd, u64::wrapping_mul, mix, |a, b| choose(a % 10, b % 10)];
static MATHS: [extern "C" fn(f64) -> f64; 2] = [cos, tanh];

fn run(case: &Case, out: &mut Out) {
    out.int(OPERATIONS[case.thread as usize % 4](case.a as u64, case.b as u64));
    out.near(MATHS[case.thread as usize % 2](case.z), 4);
}
