//! Adds each float to the sum that its key picks.
#![no_std]

use ptxlink_device::prelude::*;

const BINS: usize = 1 << 16;

#[kernel]
pub fn run(keys: &[u32], values: &[f32], sums: &[Atomic<f32>]) {
    let i = global_index();
    if i < keys.len() {
        sums[keys[i] as usize % BINS].fetch_add(values[i]);
    }
}
