#![cfg_attr(target_arch = "nvptx64", no_std)]
use ptxlink_device::prelude::*;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y += a * x[i];
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn smoothstep(x: f32) -> f32 {
    let x = x.clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}
