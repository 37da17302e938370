//! A five-point stencil on an n by n grid.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[kernel(block = (32, 8))]
pub fn run(grid: &[f32], output: Out<f32, Tiles>) {
    let n = output.columns();
    if let Some(((x, y), output)) = output.element()
        && x > 0
        && y > 0
        && x < n - 1
        && y < n - 1
    {
        let i = y * n + x;
        let around = grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n];
        *output = around * 0.125 + grid[i] * 0.5;
    }
}

#[test]
fn emulates() {
    use crate::*;
    let n = 37;
    let (grid, mut output) = (floats(n * n), vec![-1.0; n * n]);
    run::emulate(Grid::covering_2d(n, n), &grid, (&mut output, n)).unwrap();
    let at = |x: usize, y: usize| grid[y * n + x];
    let want = matrix(n, n, |x, y| match x.min(y) > 0 && x.max(y) < n - 1 {
        true => (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1)) / 8.0 + at(x, y) / 2.0,
        false => -1.0,
    });
    assert_near(&output, &want, 1e-6);
}
