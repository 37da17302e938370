//! Sorting and searching a slice.
#![no_std]

use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let mut state = case.seed;
    let mut values = [0u32; 96];
    let values = &mut values[..case.thread as usize % 97];
    values.fill_with(|| next(&mut state) as u32 % 500);
    values.sort_unstable();
    out.int(values.iter().fold(1, |digest, &value| mix(digest, value as u64)));
    out.int(values.partition_point(|&value| value < 250) as u64);
}
