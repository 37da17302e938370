//! A kernel in stable Rust. The crate above builds it in its `build.rs`, and launches it.
#![no_std]

use ptxlink_device::prelude::*;

/// Adds `a * x` to `y`.
///
/// # Safety
///
/// `y` must point to as many floats as `x` has.
#[kernel]
pub unsafe fn saxpy(a: f32, x: &[f32], y: *mut f32) {
    for i in grid_stride(x.len()) {
        unsafe { *y.add(i) += a * x[i] };
    }
}
