//! A crate of kernels has no `std`, on the host either.

#![no_std]

use ptxlink_device::prelude::*;

#[kernel]
fn silu(values: Out<f32>) {
    for (i, x) in values.grid_stride() {
        // The trait is named, since the test harness brings in `std`, whose methods would win.
        *x /= 1.0 + Float::exp(-*x);
        println!("element {i} is {x}");
    }
}

#[test]
fn maths_and_printing_work() {
    let mut values = [1.0];
    silu::emulate(Grid::new(1, 1), &mut values).unwrap();
    assert!((values[0] - 0.731_058_6).abs() < 1e-6);
}
