//! Each block sums 4,096 floats, through a tree in shared memory.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const THREADS: usize = 256;
const CHUNK: usize = 4096;

#[kernel]
pub fn run(input: &[f32], sums: Out<f32, PerBlock>) {
    shared! { static PARTIAL: [f32; THREADS]; }
    let (t, block) = (thread_idx().x as usize, block_idx().x as usize);
    let chunk = &input[block * CHUNK..input.len().min((block + 1) * CHUNK)];
    PARTIAL[t].store(chunk.iter().skip(t).step_by(THREADS).sum());
    sync_threads();
    let mut width = THREADS / 2;
    while width > 0 {
        if t < width {
            PARTIAL[t].store(PARTIAL[t].load() + PARTIAL[t + width].load());
        }
        sync_threads();
        width /= 2;
    }
    if let Some((_, sum)) = sums.element() {
        *sum = PARTIAL[0].load();
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (input, mut sums) = (floats(2 * CHUNK + 100), [0.0; 3]);
    run::emulate(Grid::new(3, 256), &input, &mut sums).unwrap();
    let want: Vec<f32> = input
        .chunks(CHUNK)
        .map(|chunk| chunk.iter().sum())
        .collect();
    assert_near(&sums, &want, 0.02);
}
