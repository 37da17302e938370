//! The product of two n by n matrices, in tiles of shared memory.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, core_intrinsics)]
#![allow(internal_features, unsafe_op_in_unsafe_fn)]

mod common;
use common::*;

const TILE: usize = 16;

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(a: *const f32, output: *mut f32, n: usize) {
    let b = a.add(n * n);
    let (a_tile, b_tile) = (shared_floats!(TILE * TILE), shared_floats!(TILE * TILE));
    let (x, y) = thread();
    let (column, row) = (block().0 * TILE + x, block().1 * TILE + y);
    let mut sum = 0.0;
    for tile in 0..n / TILE {
        *a_tile.add(y * TILE + x) = *a.add(row * n + tile * TILE + x);
        *b_tile.add(y * TILE + x) = *b.add((tile * TILE + y) * n + column);
        sync();
        for k in 0..TILE {
            sum = fma(*a_tile.add(y * TILE + k), *b_tile.add(k * TILE + x), sum);
        }
        sync();
    }
    *output.add(row * n + column) = sum;
}
