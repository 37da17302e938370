//! The product of two n by n matrices of halves, stored as fragments, on tensor cores.
#![no_std]

use ptxlink_device::prelude::*;

/// How many tiles of 16 by 8 each warp computes.
const TILES: usize = 4;

#[kernel]
pub unsafe fn run(a: &[U32x4], b: &[U32x2], c: *mut F32x4, n: usize) {
    let (lane, steps) = (thread_idx().x as usize, n / 16);
    let row = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    let first = block_idx().x as usize * TILES;
    let mut sums = [F32x4::splat(0.0); TILES];
    for k in 0..steps {
        let left = a[(row * steps + k) * 32 + lane];
        for (j, sum) in sums.iter_mut().enumerate() {
            let right = b[((first + j) * steps + k) * 32 + lane];
            *sum = unsafe { mma::m16n8k16_f16(left, right, *sum) };
        }
    }
    for (j, sum) in sums.into_iter().enumerate() {
        unsafe { *c.add((row * (n / 8) + first + j) * 32 + lane) = sum };
    }
}
