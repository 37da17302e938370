//! Sums a polynomial of degree 8 over 16 points, on pairs of halves.
#![no_std]

use ptxlink_device::prelude::*;

const COEFFICIENTS: [f32; 8] = [0.125, -0.14, 0.17, -0.2, 0.25, -0.33, 0.5, 0.75];

fn pair(x: f32) -> F16x2 {
    F16x2::from_f32(x, x)
}

#[kernel]
pub unsafe fn run(input: &[F16x2], output: *mut F16x2) {
    let i = global_index();
    let Some(mut x) = input.get(i).copied() else {
        return;
    };
    let mut sum = pair(0.0);
    for _ in 0..16 {
        sum += COEFFICIENTS
            .iter()
            .fold(pair(-0.11), |value, &c| value * x + pair(c));
        x *= pair(0.9375);
    }
    unsafe { *output.add(i) = sum };
}
