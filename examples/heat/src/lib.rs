//! Lets heat spread through a square plate until it settles, in one launch.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::{cg::*, prelude::*};

/// Replaces each inner cell with the mean of its neighbours, until no cell moves by more than
/// `tolerance`. The plates must start with the same edges, and `changes` as zeros. The result is
/// in `from` after an even number of sweeps, and in `to` after an odd one.
///
/// Each sweep reads what other blocks wrote in the sweep before. So the cells are atomics, and the
/// whole grid waits between sweeps. `launch` sees that, and has all blocks run at once.
#[kernel(block = 128)]
pub fn settle(
    from: &[Atomic<f32>],
    to: &[Atomic<f32>],
    side: usize,
    tolerance: f32,
    changes: &[Atomic<u32>; 3],
    sweeps: &Atomic<u32>,
) {
    let warp = this_thread_block().tiled_partition::<32>();
    let (mut from, mut to, inner) = (from, to, side - 2);

    for sweep in 0.. {
        let mut change = 0.0f32;
        for n in grid_stride(inner * inner) {
            let cell = (n / inner + 1) * side + n % inner + 1;
            let mean = mean_around(cell, side, |i| from[i].load());
            change = change.max((mean - from[cell].load()).abs());
            to[cell].store(mean);
        }

        // Three take turns to hold the largest change: while one fills, slow threads may still
        // read the last, and the next is cleared. Floats from zero up have the order of their bits.
        let change = warp.reduce_max(change);
        if warp.thread_rank() == 0 {
            changes[sweep % 3].fetch_max(change.to_bits());
        }
        if global_index() == 0 {
            changes[(sweep + 1) % 3].store(0);
            sweeps.store(sweep as u32 + 1);
        }

        this_grid().sync();

        if f32::from_bits(changes[sweep % 3].load()) <= tolerance {
            return;
        }
        (from, to) = (to, from);
    }
}

fn mean_around(cell: usize, side: usize, at: impl Fn(usize) -> f32) -> f32 {
    (at(cell - 1) + at(cell + 1) + at(cell - side) + at(cell + side)) * 0.25
}

/// A cold plate with one hot edge.
#[cfg(not(target_arch = "nvptx64"))]
pub fn plate(side: usize) -> Vec<f32> {
    let mut plate = vec![0.0; side * side];
    plate[..side].fill(100.0);
    plate
}

/// Does as [`settle()`] does in a plain loop, and returns the sweeps and the plate.
#[cfg(not(target_arch = "nvptx64"))]
pub fn settle_on_cpu(side: usize, tolerance: f32) -> (u32, Vec<f32>) {
    let (mut from, mut to, mut sweeps) = (plate(side), plate(side), 0);
    loop {
        let mut change = 0.0f32;
        for cell in (1..side - 1).flat_map(|row| row * side + 1..(row + 1) * side - 1) {
            to[cell] = mean_around(cell, side, |i| from[i]);
            change = change.max((to[cell] - from[cell]).abs());
        }
        sweeps += 1;
        if change <= tolerance {
            return (sweeps, to);
        }
        (from, to) = (to, from);
    }
}

#[test]
fn agrees_with_a_plain_loop() {
    let ([mut a, mut b], mut sweeps) = ([plate(16), plate(16)], 0);
    settle::emulate(
        Grid::new(2, 128),
        &mut a,
        &mut b,
        16,
        0.1,
        &mut [0; 3],
        &mut sweeps,
    )
    .unwrap();
    let settled = if sweeps % 2 == 0 { a } else { b };
    assert_eq!((sweeps, settled), settle_on_cpu(16, 0.1));
}
