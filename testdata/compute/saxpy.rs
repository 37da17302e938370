//! Adds `a * x` to `y`, in a grid-stride loop.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[kernel]
pub fn run(a: f32, x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y += a * x[i];
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (x, mut y) = (floats(1000), vec![1.0; 1000]);
    run::emulate(Grid::new(3, 64), 1.5, &x, &mut y).unwrap();
    assert_near(&y, &matrix(1000, 1, |i, _| 1.0 + 1.5 * x[i]), 0.0);
}
