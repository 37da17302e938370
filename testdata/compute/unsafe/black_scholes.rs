//! Prices call options, with a logarithm, a root and exponentials.
#![no_std]

use ptxlink_device::prelude::*;

const RATE: f32 = 0.02;
const VOLATILITY: f32 = 0.3;

fn normal_below(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series =
        k * (0.31938154 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212559 + k * 1.3302745))));
    let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[kernel]
pub unsafe fn run(contracts: &[[f32; 3]], prices: *mut f32) {
    let i = global_index();
    let Some([x, y, z]) = contracts.get(i) else {
        return;
    };
    let (spot, strike, years) = (x + 0.5, y + 0.5, z + 0.25);
    let spread = VOLATILITY * years.sqrt();
    let d = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
    let price = spot * normal_below(d) - strike * (-RATE * years).exp() * normal_below(d - spread);
    unsafe { *prices.add(i) = price };
}
