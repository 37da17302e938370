//! The running sums of each block's words, by shuffles.
#![no_std]

use ptxlink_device::prelude::*;

const THREADS: usize = 256;

fn warp_scan(mut x: u32, lane: usize) -> u32 {
    for distance in [1, 2, 4, 8, 16] {
        let below = Warp::ALL.shuffle_up(x, distance);
        if lane >= distance as usize {
            x = x.wrapping_add(below);
        }
    }
    x
}

#[kernel]
pub unsafe fn run(input: &[u32], output: *mut u32) {
    shared! { static TOTALS: [u32; THREADS / 32]; }
    let (i, t) = (global_index(), thread_idx().x as usize);
    let (lane, warp) = (t % 32, t / 32);
    let mut sum = warp_scan(input.get(i).copied().unwrap_or(0), lane);
    if lane == 31 {
        unsafe { TOTALS[warp].write(sum) };
    }
    sync_threads();
    if warp == 0 {
        let place = TOTALS.get(lane);
        let total = warp_scan(place.map_or(0, |p| unsafe { p.read() }), lane);
        if let Some(place) = place {
            unsafe { place.write(total) };
        }
    }
    sync_threads();
    if warp > 0 {
        sum = sum.wrapping_add(unsafe { TOTALS[warp - 1].read() });
    }
    if i < input.len() {
        unsafe { *output.add(i) = sum };
    }
}
