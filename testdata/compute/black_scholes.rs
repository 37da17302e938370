//! Prices call options, with a logarithm, a root and exponentials.
#![cfg_attr(target_arch = "nvptx64", no_std)]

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
pub fn run(contracts: &[[f32; 3]], prices: Out<f32, PerThread>) {
    let Some((i, price)) = prices.element() else {
        return;
    };
    let Some([x, y, z]) = contracts.get(i) else {
        return;
    };
    let (spot, strike, years) = (x + 0.5, y + 0.5, z + 0.25);
    let spread = VOLATILITY * years.sqrt();
    let d = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
    *price = spot * normal_below(d) - strike * (-RATE * years).exp() * normal_below(d - spread);
}

#[test]
fn emulates() {
    use crate::*;
    // The prices come from the exact normal distribution, in double precision.
    let contracts = [[0.5, 0.5, 0.75], [1.0, 0.25, 0.25], [0.0, 0.5, 1.0]];
    let mut prices = [0.0; 3];
    run::emulate(Grid::covering(3), &contracts, &mut prices).unwrap();
    assert_near(&prices, &[0.128216, 0.757489, 0.002009], 1e-5);
}
