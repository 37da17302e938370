//! The kernels of loops.cu, in Rust.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

mod cg;
use cg::*;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}

/// Each round mixes every cell with one that a distant block wrote in the round before.
#[inline(always)]
unsafe fn mix_rounds(mut from: *mut u32, mut to: *mut u32, rounds: u32, barrier: impl Fn()) {
    let grid = this_grid();
    let (cell, cells) = (grid.thread_rank() as usize, grid.num_threads() as usize);
    for round in 0..rounds {
        unsafe { *to.add(cell) = (*from.add(cell)).wrapping_mul(31).wrapping_add(*from.add(cells - 1 - cell)) ^ round };
        barrier();
        (from, to) = (to, from);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mix(from: *mut u32, to: *mut u32, rounds: u32) {
    unsafe { mix_rounds(from, to, rounds, || this_grid().sync()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mix_racing(from: *mut u32, to: *mut u32, rounds: u32) {
    unsafe { mix_rounds(from, to, rounds, || this_thread_block().sync()) }
}

/// Each round replaces every value with the mean of the others in its tile.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn blend(from: *mut u32, to: *mut u32, rounds: u32) {
    let tile = this_thread_block().tiled_partition::<32>();
    let cell = this_grid().thread_rank() as usize;
    let mut value = unsafe { *from.add(cell) } as f32;
    for _ in 0..rounds {
        value = (tile.reduce_add(value) - value) * (1.0 / 31.0);
    }
    unsafe { *to.add(cell) = value.to_bits() };
}
