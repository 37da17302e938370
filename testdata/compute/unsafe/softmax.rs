//! Softmax, with a block for each row.
#![no_std]

use ptxlink_device::prelude::*;

const THREADS: usize = 256;

fn block_reduce(mut x: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    shared! { static PARTIAL: [f32; THREADS / 32]; }
    for mask in [16, 8, 4, 2, 1] {
        x = combine(x, Warp::ALL.shuffle_xor(x, mask));
    }
    if lane_id() == 0 {
        unsafe { PARTIAL[thread_idx().x as usize / 32].write(x) };
    }
    sync_threads();
    let all = PARTIAL.iter().map(|p| unsafe { p.read() }).reduce(combine);
    sync_threads();
    all.unwrap()
}

#[kernel]
pub unsafe fn run(input: &[f32], output: *mut f32, columns: usize) {
    let start = block_idx().x as usize * columns;
    let row = &input[start..start + columns];
    let own = || (thread_idx().x as usize..columns).step_by(THREADS);
    let most = own().map(|i| row[i]).fold(f32::NEG_INFINITY, f32::max);
    let most = block_reduce(most, f32::max);
    let sum = own().map(|i| (row[i] - most).exp()).sum();
    let scale = 1.0 / block_reduce(sum, |a, b| a + b);
    for i in own() {
        unsafe { *output.add(start + i) = (row[i] - most).exp() * scale };
    }
}
