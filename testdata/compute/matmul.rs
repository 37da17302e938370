//! The product of two n by n matrices, in tiles of shared memory, with a thread for each element.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const TILE: usize = 16;

#[kernel]
pub fn run(a: &[f32], b: &[f32], c: Out<f32, Tiles>) {
    shared! {
        static A: [[f32; TILE]; TILE];
        static B: [[f32; TILE]; TILE];
    }
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    let ((column, row), n) = (c.origin(), c.columns());
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        A[y][x].store(a[row * n + start + x]);
        B[y][x].store(b[(start + y) * n + column]);
        sync_threads();
        for k in 0..TILE {
            sum += A[y][k].load() * B[k][x].load();
        }
        sync_threads();
    }
    c.for_each(|_, _, c| *c = sum);
}

#[test]
fn emulates() {
    use crate::*;
    let (a, b, want) = product(48);
    let mut c = vec![0.0; want.len()];
    run::emulate(Grid::new((3, 3), (16, 16)), &a, &b, (&mut c, 48)).unwrap();
    assert_near(&c, &want, 1e-4);
}
