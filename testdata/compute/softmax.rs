//! Softmax, with a block for each row.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const THREADS: usize = 256;

fn block_reduce(mut x: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    shared! { static PARTIAL: [f32; THREADS / 32]; }
    for mask in [16, 8, 4, 2, 1] {
        x = combine(x, Warp::ALL.shuffle_xor(x, mask));
    }
    if lane_id() == 0 {
        PARTIAL[thread_idx().x as usize / 32].store(x);
    }
    sync_threads();
    let all = PARTIAL.iter().map(Shared::load).reduce(combine);
    sync_threads();
    all.unwrap()
}

#[kernel(block = THREADS)]
pub fn run(input: &[f32], output: Out<f32, Rows>) {
    let columns = output.columns();
    let Some((index, output)) = output.row() else {
        return;
    };
    let row = &input[index * columns..][..columns];
    let own = || (thread_idx().x as usize..columns).step_by(THREADS);
    let most = own().map(|i| row[i]).fold(f32::NEG_INFINITY, f32::max);
    let most = block_reduce(most, f32::max);
    let sum = own().map(|i| (row[i] - most).exp()).sum();
    let scale = 1.0 / block_reduce(sum, |a, b| a + b);
    for (i, y) in output {
        *y = (row[i] - most).exp() * scale;
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (columns, rows) = (600, 3);
    let (input, mut output) = (floats(columns * rows), vec![0.0; columns * rows]);
    run::emulate(Grid::new(3, 256), &input, (&mut output, columns)).unwrap();
    let total = |y: usize| {
        input[y * columns..][..columns]
            .iter()
            .map(|x| x.exp())
            .sum::<f32>()
    };
    assert_near(
        &output,
        &matrix(columns, rows, |x, y| {
            input[y * columns + x].exp() / total(y)
        }),
        1e-7,
    );
}
