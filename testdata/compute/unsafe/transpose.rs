//! Transposes an n by n matrix, through a padded tile of shared memory.
#![no_std]

use ptxlink_device::prelude::*;

const SIDE: usize = 32;
const ROWS: usize = 8;

#[kernel]
pub unsafe fn run(input: &[f32], output: *mut f32, n: usize) {
    shared! { static TILE: [[f32; SIDE + 1]; SIDE]; }
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    let (left, top) = (block_idx().x as usize * SIDE, block_idx().y as usize * SIDE);
    for j in (0..SIDE).step_by(ROWS) {
        unsafe { TILE[y + j][x].write(input[(top + y + j) * n + left + x]) };
    }
    sync_threads();
    for j in (0..SIDE).step_by(ROWS) {
        unsafe { *output.add((left + y + j) * n + top + x) = TILE[x][y + j].read() };
    }
}
