//! Adds each float to the sum that its key picks.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const BINS: usize = 1 << 16;

#[kernel]
pub fn run(keys: &[u32], values: &[f32], sums: &[Atomic<f32>]) {
    let i = global_index();
    if i < keys.len() {
        sums[keys[i] as usize % BINS].fetch_add(values[i]);
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (keys, values) = (
        words(1000).iter().map(|key| key % 7).collect::<Vec<_>>(),
        floats(1000),
    );
    let (mut sums, mut want) = (vec![0.0; BINS], vec![0.0; BINS]);
    run::emulate(Grid::covering(1000), &keys, &values, &mut sums).unwrap();
    for (&key, value) in keys.iter().zip(values) {
        want[key as usize] += value;
    }
    assert_near(&sums, &want, 1e-3);
}
