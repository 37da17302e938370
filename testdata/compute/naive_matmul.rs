//! The product of two n by n matrices as a first attempt has it, with indices that stride through slices.
#![no_std]

use ptxlink_device::prelude::*;

#[kernel]
pub unsafe fn run(a: &[f32], b: &[f32], c: *mut f32, n: usize) {
    let x = global_index();
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x >= n || y >= n {
        return;
    }
    let mut sum = 0.0;
    for k in 0..n {
        sum += a[y * n + k] * b[k * n + x];
    }
    unsafe { *c.add(y * n + x) = sum };
}
