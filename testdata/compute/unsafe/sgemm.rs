//! The product of two n by n matrices, in which each thread keeps a patch of 4 by 4 in registers.
#![no_std]

use ptxlink_device::prelude::*;

use core::array;

const BLOCK: usize = 64;
const DEPTH: usize = 16;
const PATCH: usize = 4;
const THREADS: usize = 256;

#[kernel(block = (16, 16))]
pub unsafe fn run(a: &[f32], b: &[f32], c: *mut f32, n: usize) {
    shared! {
        static A: [[f32; DEPTH]; BLOCK];
        static B: [[f32; BLOCK]; DEPTH];
    }
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    let t = y * (BLOCK / PATCH) + x;
    let (top, left) = (
        block_idx().y as usize * BLOCK,
        block_idx().x as usize * BLOCK,
    );
    let (y, x) = (y * PATCH, x * PATCH);
    let mut sums = [[0.0; PATCH]; PATCH];
    for start in (0..n).step_by(DEPTH) {
        for pass in 0..BLOCK * DEPTH / THREADS {
            let i = pass * THREADS + t;
            unsafe {
                A[i / DEPTH][i % DEPTH].write(a[(top + i / DEPTH) * n + start + i % DEPTH]);
                B[i / BLOCK][i % BLOCK].write(b[(start + i / BLOCK) * n + left + i % BLOCK]);
            }
        }
        sync_threads();
        for k in 0..DEPTH {
            let column: [f32; PATCH] = array::from_fn(|i| unsafe { A[y + i][k].read() });
            let row: [f32; PATCH] = array::from_fn(|j| unsafe { B[k][x + j].read() });
            for (sums, a) in sums.iter_mut().zip(column) {
                for (sum, b) in sums.iter_mut().zip(row) {
                    *sum += a * b;
                }
            }
        }
        sync_threads();
    }
    for (i, sums) in sums.iter().enumerate() {
        for (j, &sum) in sums.iter().enumerate() {
            unsafe { *c.add((top + y + i) * n + left + x + j) = sum };
        }
    }
}
