//! Modular exponentiation in 128-bit integers.
#![no_std]

use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let modulus = (case.seed | 1) as u128;
    let (mut base, mut exponent, mut power) = (case.a % modulus, case.thread, 1);
    while exponent > 0 {
        if exponent & 1 == 1 {
            power = power * base % modulus;
        }
        base = base * base % modulus;
        exponent >>= 1;
    }
    out.wide(power);
    out.wide((case.a as i128).checked_div(case.b as i128).unwrap_or(-1) as u128);
}
