//! Transposes an n by n matrix, through a padded tile of shared memory.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const SIDE: usize = 32;
const ROWS: usize = 8;
const PATCH: usize = SIDE / ROWS;

#[kernel]
pub fn run(input: &[f32], output: Out<f32, Tiles<1, PATCH>>) {
    shared! { static TILE: [[f32; SIDE + 1]; SIDE]; }
    let (x, y, n) = (
        thread_idx().x as usize,
        thread_idx().y as usize,
        output.columns(),
    );
    let (top, left) = (block_idx().x as usize * SIDE, block_idx().y as usize * SIDE);
    for j in (0..SIDE).step_by(ROWS) {
        TILE[y + j][x].store(input[(top + y + j) * n + left + x]);
    }
    sync_threads();
    output.for_each(|_, j, output| *output = TILE[x][y * PATCH + j].load());
}

#[test]
fn emulates() {
    use crate::*;
    let (input, mut output) = (floats(64 * 64), vec![0.0; 64 * 64]);
    run::emulate(Grid::new((2, 2), (32, 8)), &input, (&mut output, 64)).unwrap();
    assert_eq!(output, matrix(64, 64, |x, y| input[x * 64 + y]));
}
