//! Counts the steps that each point takes to escape, in a loop whose length varies.
#![no_std]

use ptxlink_device::prelude::*;

#[kernel]
pub unsafe fn run(counts: *mut u32, side: u32, limit: u32) {
    let x = block_idx().x * block_dim().x + thread_idx().x;
    let y = block_idx().y * block_dim().y + thread_idx().y;
    if x >= side || y >= side {
        return;
    }
    let step = 3.0 / side as f32;
    let (cr, ci) = (x as f32 * step - 2.0, y as f32 * step - 1.5);
    let (mut re, mut im, mut count) = (0.0, 0.0, 0);
    while count < limit && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + cr, 2.0 * re * im + ci);
        count += 1;
    }
    unsafe { *counts.add((y * side + x) as usize) = count };
}
