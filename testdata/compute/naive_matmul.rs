//! The product of two n by n matrices as a first attempt has it, with indices that stride through slices.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[kernel]
pub fn run(a: &[f32], b: &[f32], c: Out<f32, Tiles>) {
    let n = c.columns();
    let Some(((x, y), c)) = c.element() else {
        return;
    };
    let mut sum = 0.0;
    for k in 0..n {
        sum += a[y * n + k] * b[k * n + x];
    }
    *c = sum;
}

#[test]
fn emulates() {
    use crate::*;
    let (a, b, want) = product(37);
    let mut c = vec![0.0; want.len()];
    run::emulate(Grid::covering_2d(37, 37), &a, &b, (&mut c, 37)).unwrap();
    assert_near(&c, &want, 1e-4);
}
