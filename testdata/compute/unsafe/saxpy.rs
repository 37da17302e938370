//! Adds `a * x` to `y`, in a grid-stride loop.
#![no_std]

use ptxlink_device::prelude::*;

#[kernel]
pub unsafe fn run(a: f32, x: &[f32], y: *mut f32) {
    for i in grid_stride(x.len()) {
        unsafe { *y.add(i) += a * x[i] };
    }
}
