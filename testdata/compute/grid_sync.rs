//! Smooths a ring of numbers back and forth between two buffers, with two grid syncs in a short loop.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[kernel]
pub fn run(input: &[f32], output: &[Atomic<f32>], rounds: u32) {
    let (grid, n) = (cg::this_grid(), input.len());
    let i = grid.thread_rank() as usize;
    let (front, back) = output.split_at(n);
    let next = if i + 1 == n { 0 } else { i + 1 };
    let mut x = input[i];
    for _ in 0..rounds {
        front[i].store(x);
        grid.sync();
        x = (x + front[next].load()) * 0.5;
        back[i].store(x);
        grid.sync();
        x = (x + back[next].load()) * 0.5;
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (input, mut output) = (floats(96), vec![0.0; 192]);
    run::emulate(Grid::new(3, 32).cooperative(), &input, &mut output, 2).unwrap();
    let smooth = |x: &[f32]| matrix(96, 1, |i, _| (x[i] + x[(i + 1) % 96]) * 0.5);
    let front = smooth(&smooth(&input));
    assert_near(&output, &[front.clone(), smooth(&front)].concat(), 1e-6);
}
