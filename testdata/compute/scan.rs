//! The running sums of each block's words, by shuffles.
#![cfg_attr(target_arch = "nvptx64", no_std)]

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
pub fn run(input: &[u32], output: Out<u32, PerThread>) {
    shared! { static TOTALS: [u32; THREADS / 32]; }
    let (i, t) = (global_index(), thread_idx().x as usize);
    let (lane, warp) = (t % 32, t / 32);
    let mut sum = warp_scan(input.get(i).copied().unwrap_or(0), lane);
    if lane == 31 {
        TOTALS[warp].store(sum);
    }
    sync_threads();
    if warp == 0 {
        let place = TOTALS.get(lane);
        let total = warp_scan(place.map_or(0, Shared::load), lane);
        if let Some(place) = place {
            place.store(total);
        }
    }
    sync_threads();
    if warp > 0 {
        sum = sum.wrapping_add(TOTALS[warp - 1].load());
    }
    if let Some((_, output)) = output.element() {
        *output = sum;
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (input, mut output) = (words(600), vec![0; 600]);
    run::emulate(Grid::covering(600), &input, &mut output).unwrap();
    let sum_to = |i: usize| {
        input[i / THREADS * THREADS..=i]
            .iter()
            .fold(0u32, |sum, &x| sum.wrapping_add(x))
    };
    assert_eq!(output, matrix(600, 1, |i, _| sum_to(i)));
}
