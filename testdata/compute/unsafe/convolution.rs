//! A 7 by 7 convolution, whose weights the host writes to constant memory.
#![no_std]

use ptxlink_device::prelude::*;

const SIDE: usize = 7;

constant! { static WEIGHTS: [[f32; SIDE]; SIDE] = [[0.0; SIDE]; SIDE]; }

#[kernel]
pub unsafe fn run(image: &[f32], output: *mut f32, width: usize, height: usize) {
    let x = global_index();
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x + SIDE > width || y + SIDE > height {
        return;
    }
    let mut sum = 0.0;
    for (dy, weights) in WEIGHTS.iter().enumerate() {
        let pixels = &image[(y + dy) * width + x..][..SIDE];
        for (weight, pixel) in weights.iter().zip(pixels) {
            sum += weight * pixel;
        }
    }
    unsafe { *output.add(y * width + x) = sum };
}
