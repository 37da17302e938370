//! The product of two n by n matrices of halves, stored as fragments, on tensor cores.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

/// How many tiles of 16 by 8 each warp computes.
const TILES: usize = 4;

#[kernel]
pub unsafe fn run(a: &[U32x4], b: &[U32x2], c: *mut F32x4, n: usize) {
    let (lane, steps) = (thread_idx().x as usize, n / 16);
    let row = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    let first = block_idx().x as usize * TILES;
    let mut sums = [F32x4::splat(0.0); TILES];
    for k in 0..steps {
        let left = a[(row * steps + k) * 32 + lane];
        for (j, sum) in sums.iter_mut().enumerate() {
            let right = b[((first + j) * steps + k) * 32 + lane];
            *sum = unsafe { mma::m16n8k16_f16(left, right, *sum) };
        }
    }
    for (j, sum) in sums.into_iter().enumerate() {
        unsafe { *c.add((row * (n / 8) + first + j) * 32 + lane) = sum };
    }
}

#[test]
fn emulates() {
    use crate::*;
    const N: usize = 64;
    let (a, b, want) = product(N);
    let pair = |low: f32, high: f32| F16x2::from_f32(low, high).to_bits();
    let (mut left, mut right) = (Vec::new(), Vec::new());
    // A lane has the rows, or the columns, of its group of four, and a pair along the other side.
    let fragments = |count: usize| {
        (0..count * N / 16 * 32).map(|i| {
            (
                i / 32 / (N / 16),
                i / 32 % (N / 16) * 16 + i % 4 * 2,
                i % 32 / 4,
            )
        })
    };
    for (tile, k, group) in fragments(N / 16) {
        let word = |y: usize, x: usize| {
            pair(
                a[(tile * 16 + group + y) * N + k + x],
                a[(tile * 16 + group + y) * N + k + x + 1],
            )
        };
        left.push(U32x4::new(word(0, 0), word(8, 0), word(0, 8), word(8, 8)));
    }
    for (tile, k, group) in fragments(N / 8) {
        let word = |y: usize| {
            pair(
                b[(k + y) * N + tile * 8 + group],
                b[(k + y + 1) * N + tile * 8 + group],
            )
        };
        right.push(U32x2::new(word(0), word(8)));
    }
    let mut c = vec![F32x4::splat(0.0); N * N / 4];
    unsafe { run::emulate(Grid::new((2, 1), (32, 4)), &left, &right, &mut c, N) }.unwrap();
    let got = matrix(N, N, |x, y| {
        c[(y / 16 * (N / 8) + x / 8) * 32 + y % 8 * 4 + x % 8 / 2].to_array()
            [y % 16 / 8 * 2 + x % 2]
    });
    assert_near(&got, &want, 0.02);
}
