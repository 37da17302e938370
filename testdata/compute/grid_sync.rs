//! Smooths a ring of numbers back and forth between two buffers, with two grid syncs in a short loop.
#![no_std]

use ptxlink_device::prelude::*;

#[kernel]
pub unsafe fn run(input: &[f32], output: *mut f32, rounds: u32) {
    let (grid, n) = (cg::this_grid(), input.len());
    let i = grid.thread_rank() as usize;
    let (front, back) = (output, unsafe { output.add(n) });
    let next = if i + 1 == n { 0 } else { i + 1 };
    let mut x = input[i];
    for _ in 0..rounds {
        unsafe { *front.add(i) = x };
        grid.sync();
        x = (x + unsafe { *front.add(next) }) * 0.5;
        unsafe { *back.add(i) = x };
        grid.sync();
        x = (x + unsafe { *back.add(next) }) * 0.5;
    }
}
