//! A five-point stencil on an n by n grid, through a slice with its bounds checks.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, core_intrinsics)]
#![allow(internal_features, unsafe_op_in_unsafe_fn)]

mod common;
use common::*;

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(input: *const f32, output: *mut f32, n: usize) {
    let grid = core::slice::from_raw_parts(input, n * n);
    let (x, y) = (block().0 * 32 + thread().0, block().1 * 8 + thread().1);
    if x > 0 && y > 0 && x < n - 1 && y < n - 1 {
        let i = y * n + x;
        let around = grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n];
        *output.add(i) = fma(around, 0.125, grid[i] * 0.5);
    }
}
