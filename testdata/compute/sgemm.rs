//! The product of two n by n matrices, in which each thread keeps a patch of 4 by 4 in registers.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

use core::array;

const BLOCK: usize = 64;
const DEPTH: usize = 16;
const PATCH: usize = 4;
const THREADS: usize = 256;

#[kernel(block = (16, 16))]
pub fn run(a: &[f32], b: &[f32], c: Out<f32, Tiles<PATCH, PATCH>>) {
    shared! {
        static A: [[f32; DEPTH]; BLOCK];
        static B: [[f32; BLOCK]; DEPTH];
    }
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    let (t, n) = (y * (BLOCK / PATCH) + x, c.columns());
    let (top, left) = (
        block_idx().y as usize * BLOCK,
        block_idx().x as usize * BLOCK,
    );
    let (y, x) = (y * PATCH, x * PATCH);
    let mut sums = [[0.0; PATCH]; PATCH];
    for start in (0..n).step_by(DEPTH) {
        for pass in 0..BLOCK * DEPTH / THREADS {
            let i = pass * THREADS + t;
            A[i / DEPTH][i % DEPTH].store(a[(top + i / DEPTH) * n + start + i % DEPTH]);
            B[i / BLOCK][i % BLOCK].store(b[(start + i / BLOCK) * n + left + i % BLOCK]);
        }
        sync_threads();
        for k in 0..DEPTH {
            let column: [f32; PATCH] = array::from_fn(|i| A[y + i][k].load());
            let row: [f32; PATCH] = array::from_fn(|j| B[k][x + j].load());
            for (sums, a) in sums.iter_mut().zip(column) {
                for (sum, b) in sums.iter_mut().zip(row) {
                    *sum += a * b;
                }
            }
        }
        sync_threads();
    }
    c.for_each(|x, y, c| *c = sums[y][x]);
}

#[test]
fn emulates() {
    use crate::*;
    let (a, b, want) = product(64);
    let mut c = vec![0.0; want.len()];
    run::emulate(Grid::covering_2d(16, 16), &a, &b, (&mut c, 64)).unwrap();
    assert_near(&c, &want, 1e-4);
}
