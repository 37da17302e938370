//! A Black-Scholes option price, with the libm crate.
#![no_std]

extern crate libm;

use harness::*;

kernels!(run);

fn normal(x: f64) -> f64 {
    0.5 * libm::erfc(-x / core::f64::consts::SQRT_2)
}

fn run(case: &Case, out: &mut Out) {
    let (spot, strike, rate, volatility) = (100.0 + case.z / 2.0, 100.0, 0.02, 0.3);
    let years = 0.25 + case.thread as f64 / 256.0;
    let spread = volatility * libm::sqrt(years);
    let d = (libm::log(spot / strike) + rate * years) / spread + spread / 2.0;
    out.exact(spot * normal(d) - strike * libm::exp(-rate * years) * normal(d - spread));
    out.exact(libm::pow(spot, years));
}
