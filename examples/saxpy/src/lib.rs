#![cfg_attr(target_arch = "nvptx64", no_std)]
use ptxlink_device::prelude::*;

/// Adds `a * x` to `y`.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y += a * x[i];
    }
}

#[test]
fn adds() {
    let mut y = [1.0; 100];
    saxpy::emulate(Grid::new(2, 32), 0.5, &[4.0; 100], &mut y).unwrap();
    assert_eq!(y, [3.0; 100]);
}

#[test]
fn fails_if_x_is_short() {
    let error = saxpy::emulate(Grid::new(2, 32), 0.5, &[4.0; 99], &mut [1.0; 100]).unwrap_err();
    assert_eq!(error.bounds(), Some((99, 99)));
}
