//! The product of two n by n matrices, in tiles of shared memory, with a thread for each element.
#![no_std]

use ptxlink_device::prelude::*;

const TILE: usize = 16;

#[kernel]
pub unsafe fn run(a: &[f32], b: &[f32], c: *mut f32, n: usize) {
    shared! {
        static A: [[f32; TILE]; TILE];
        static B: [[f32; TILE]; TILE];
    }
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    let column = block_idx().x as usize * TILE + x;
    let row = block_idx().y as usize * TILE + y;
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        unsafe {
            A[y][x].write(a[row * n + start + x]);
            B[y][x].write(b[(start + y) * n + column]);
        }
        sync_threads();
        for k in 0..TILE {
            sum += unsafe { A[y][k].read() * B[k][x].read() };
        }
        sync_threads();
    }
    unsafe { *c.add(row * n + column) = sum };
}
