//! A 7 by 7 filter in constant memory, which clamps at the edges and indexes each pixel.
#![no_std]

use ptxlink_device::prelude::*;

const RADIUS: i32 = 3;
const SIDE: usize = 7;

constant! { static WEIGHTS: [f32; SIDE * SIDE] = [0.0; SIDE * SIDE]; }

#[kernel]
pub unsafe fn run(image: &[f32], output: *mut f32, width: i32, height: i32) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as i32;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as i32;
    if x >= width || y >= height {
        return;
    }
    let mut sum = 0.0;
    for dy in -RADIUS..=RADIUS {
        for dx in -RADIUS..=RADIUS {
            let row = (y + dy).clamp(0, height - 1);
            let column = (x + dx).clamp(0, width - 1);
            let weight = WEIGHTS[(dy + RADIUS) as usize * SIDE + (dx + RADIUS) as usize];
            sum += weight * image[(row * width + column) as usize];
        }
    }
    unsafe { *output.add((y * width + x) as usize) = sum };
}
