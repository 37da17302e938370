//! Layer normalisation, with a warp for each row.
#![no_std]

use ptxlink_device::prelude::*;

fn warp_sum(x: f32) -> f32 {
    [16, 8, 4, 2, 1]
        .into_iter()
        .fold(x, |x, mask| x + Warp::ALL.shuffle_xor(x, mask))
}

#[kernel]
pub unsafe fn run(input: &[f32], gain: &[f32], bias: &[f32], output: *mut f32, columns: usize) {
    let start = (block_idx().x * block_dim().y + thread_idx().y) as usize * columns;
    let row = &input[start..start + columns];
    let own = || (thread_idx().x as usize..columns).step_by(32);
    let mean = warp_sum(own().map(|i| row[i]).sum()) / columns as f32;
    let squares = warp_sum(own().map(|i| (row[i] - mean) * (row[i] - mean)).sum());
    let scale = 1.0 / (squares / columns as f32 + 1e-5).sqrt();
    for i in own() {
        unsafe { *output.add(start + i) = (row[i] - mean) * scale * gain[i] + bias[i] };
    }
}
