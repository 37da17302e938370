//! Each block sums 4,096 floats, through a tree in shared memory.
#![no_std]

use ptxlink_device::prelude::*;

const THREADS: usize = 256;
const CHUNK: usize = 4096;

#[kernel]
pub unsafe fn run(input: &[f32], sums: *mut f32) {
    shared! { static PARTIAL: [f32; THREADS]; }
    let (t, block) = (thread_idx().x as usize, block_idx().x as usize);
    let chunk = &input[block * CHUNK..input.len().min((block + 1) * CHUNK)];
    unsafe { PARTIAL[t].write(chunk.iter().skip(t).step_by(THREADS).sum()) };
    sync_threads();
    let mut width = THREADS / 2;
    while width > 0 {
        if t < width {
            unsafe { PARTIAL[t].write(PARTIAL[t].read() + PARTIAL[t + width].read()) };
        }
        sync_threads();
        width /= 2;
    }
    if t == 0 {
        unsafe { *sums.add(block) = PARTIAL[0].read() };
    }
}
