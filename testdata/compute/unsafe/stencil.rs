//! A five-point stencil on an n by n grid.
#![no_std]

use ptxlink_device::prelude::*;

#[kernel(block = (32, 8))]
pub unsafe fn run(grid: &[f32], output: *mut f32, n: usize) {
    let x = global_index();
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x > 0 && y > 0 && x < n - 1 && y < n - 1 {
        let i = y * n + x;
        let around = grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n];
        unsafe { *output.add(i) = around * 0.125 + grid[i] * 0.5 };
    }
}
