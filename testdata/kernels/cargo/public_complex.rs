//! An escape-time iteration and a polynomial in complex numbers, and one parsed from text.
//!
//! dependency: num-complex = { version = "0.4", default-features = false }
#![no_std]

use harness::*;
use num_complex::Complex;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let c = Complex::new((case.thread % 32) as f64 / 12.0 - 2.0, (case.thread / 32) as f64 / 16.0 - 1.0);
    let orbit = core::iter::successors(Some(c), |z| Some(z * z + c));
    out.int(orbit.take(50).take_while(|z| z.norm_sqr() < 4.0).count() as u64);

    let weight: Complex<f64> = ["1.5-2i", "3e-1+j", "7"][case.thread as usize % 3].parse().unwrap();
    let value = (1..6).map(|power| (c + 3.0).powi(power) / (weight + power as f64)).sum::<Complex<f64>>();
    out.exact(value.re);
    out.exact(value.im);
}
