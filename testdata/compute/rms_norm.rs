//! RMS normalisation of halves, with a block for each row, in steps that only the launch knows.
#![no_std]

use ptxlink_device::prelude::*;

fn block_sum(mut x: f32) -> f32 {
    shared! { static PARTIAL: [f32; 32]; }
    for mask in [16, 8, 4, 2, 1] {
        x += Warp::ALL.shuffle_xor(x, mask);
    }
    if lane_id() == 0 {
        unsafe { PARTIAL[thread_idx().x as usize / 32].write(x) };
    }
    sync_threads();
    (0..block_dim().x as usize / 32)
        .map(|warp| unsafe { PARTIAL[warp].read() })
        .sum()
}

#[kernel]
pub unsafe fn run(input: &[F16], gain: &[F16], output: *mut F16, columns: usize) {
    let start = block_idx().x as usize * columns;
    let (first, step) = (thread_idx().x as usize, block_dim().x as usize);
    let mut squares = 0.0;
    for i in (first..columns).step_by(step) {
        let x = input[start + i].to_f32();
        squares += x * x;
    }
    let scale = 1.0 / (block_sum(squares) / columns as f32 + 1e-5).sqrt();
    for i in (first..columns).step_by(step) {
        let x = input[start + i].to_f32() * scale * gain[i].to_f32();
        unsafe { *output.add(start + i) = F16::from_f32(x) };
    }
}
