//! Sums a polynomial of degree 8 over 16 points, on pairs of halves.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const COEFFICIENTS: [f32; 8] = [0.125, -0.14, 0.17, -0.2, 0.25, -0.33, 0.5, 0.75];

fn pair(x: f32) -> F16x2 {
    F16x2::from_f32(x, x)
}

#[kernel]
pub fn run(input: &[F16x2], output: Out<F16x2, PerThread>) {
    let Some((i, output)) = output.element() else {
        return;
    };
    let (mut x, mut sum) = (input[i], pair(0.0));
    for _ in 0..16 {
        sum += COEFFICIENTS
            .iter()
            .fold(pair(-0.11), |value, &c| value * x + pair(c));
        x *= pair(0.9375);
    }
    *output = sum;
}

#[test]
fn emulates() {
    use crate::*;
    let numbers = floats(200);
    let input: Vec<_> = numbers
        .chunks(2)
        .map(|x| F16x2::from_f32(x[0], x[1]))
        .collect();
    let mut output = vec![pair(0.0); 100];
    run::emulate(Grid::covering(100), &input, &mut output).unwrap();
    let polynomial = |x: f32| COEFFICIENTS.iter().fold(-0.11, |value, c| value * x + c);
    let want: Vec<f32> = numbers
        .iter()
        .map(|x| (0..16).map(|i| polynomial(x * 0.9375f32.powi(i))).sum())
        .collect();
    let got: Vec<_> = output
        .iter()
        .flat_map(|sum| [sum.low().to_f32(), sum.high().to_f32()])
        .collect();
    assert_near(&got, &want, 0.1);
}
