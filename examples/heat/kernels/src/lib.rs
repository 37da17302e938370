//! Lets heat spread through a square plate until it settles, in one launch.
//!
//! Each sweep reads what other blocks wrote in the sweep before, so the whole
//! grid must wait between sweeps. The crate above launches it.
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use ptxlink_device::{cg::*, kernel};

/// What the threads share, and what the host reads back. It starts as zeros.
#[repr(C)]
pub struct Progress {
    sweeps: AtomicU32,
    /// The largest change in a sweep, as a float's bits. Three take turns: while
    /// one fills, slow threads may still read the last, and the next is cleared.
    change: [AtomicU32; 3],
}

/// Replaces each inner cell with the mean of its neighbours, until no cell moves
/// by more than `tolerance`. The result is in `from` after an even number of
/// sweeps, and in `to` after an odd one.
///
/// # Safety
///
/// `from` and `to` must each hold `side * side` floats, with the same edges. The
/// launch must be cooperative, in blocks of a multiple of 32 threads.
#[kernel]
pub unsafe fn settle(
    mut from: *mut f32,
    mut to: *mut f32,
    side: usize,
    tolerance: f32,
    progress: &Progress,
) {
    let grid = this_grid();
    let warp = this_thread_block().tiled_partition::<32>();
    let (rank, threads) = (grid.thread_rank() as usize, grid.num_threads() as usize);
    let inner = side - 2;

    for sweep in 0.. {
        let mut change = 0.0f32;
        for n in (rank..inner * inner).step_by(threads) {
            let cell = (n / inner + 1) * side + n % inner + 1;
            unsafe {
                let mean = (*from.add(cell - 1)
                    + *from.add(cell + 1)
                    + *from.add(cell - side)
                    + *from.add(cell + side))
                    * 0.25;
                change = change.max((mean - *from.add(cell)).abs());
                *to.add(cell) = mean;
            }
        }

        // Floats that are not negative have the same order as their bits.
        let change = warp.reduce_max(change);
        if warp.thread_rank() == 0 {
            progress.change[sweep % 3].fetch_max(change.to_bits(), Relaxed);
        }
        if rank == 0 {
            progress.change[(sweep + 1) % 3].store(0, Relaxed);
            progress.sweeps.store(sweep as u32 + 1, Relaxed);
        }

        grid.sync();

        if f32::from_bits(progress.change[sweep % 3].load(Relaxed)) <= tolerance {
            return;
        }
        (from, to) = (to, from);
    }
}
