//! Indexing, slicing and division, each with its panic path.
#![no_std]

use harness::*;

kernels!(run);

static WEIGHTS: [u32; 12] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8];

fn run(case: &Case, out: &mut Out) {
    let (from, len) = (case.thread as usize / 200, case.seed as usize % 6);
    let window = &WEIGHTS[from..from + len];
    let sum: u32 = window.iter().sum();
    out.int((sum / WEIGHTS[case.thread as usize / 100]) as u64);
}
