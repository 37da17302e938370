//! RMS normalisation of halves, with a block for each row, in steps that only the launch knows.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

fn block_sum(mut x: f32) -> f32 {
    shared! { static PARTIAL: [f32; 32]; }
    for mask in [16, 8, 4, 2, 1] {
        x += Warp::ALL.shuffle_xor(x, mask);
    }
    if lane_id() == 0 {
        PARTIAL[thread_idx().x as usize / 32].store(x);
    }
    sync_threads();
    (0..block_dim().x as usize / 32)
        .map(|warp| PARTIAL[warp].load())
        .sum()
}

#[kernel]
pub fn run(input: &[F16], gain: &[F16], output: Out<F16, Rows>) {
    let columns = output.columns();
    let Some((row, output)) = output.row() else {
        return;
    };
    let start = row * columns;
    let (first, step) = (thread_idx().x as usize, block_dim().x as usize);
    let mut squares = 0.0;
    for i in (first..columns).step_by(step) {
        let x = input[start + i].to_f32();
        squares += x * x;
    }
    let scale = 1.0 / (block_sum(squares) / columns as f32 + 1e-5).sqrt();
    for (i, y) in output {
        *y = F16::from_f32(input[start + i].to_f32() * scale * gain[i].to_f32());
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (columns, rows) = (300, 3);
    let halves = |len| Vec::from_iter(floats(len).into_iter().map(F16::from_f32));
    let (input, gain) = (halves(columns * rows), halves(columns));
    let mut output = input.clone();
    run::emulate(Grid::new(3, 64), &input, &gain, (&mut output, columns)).unwrap();
    let want = matrix(columns, rows, |x, y| {
        let row = &input[y * columns..][..columns];
        let mean = row.iter().map(|x| x.to_f32().powi(2)).sum::<f32>() / columns as f32;
        row[x].to_f32() / (mean + 1e-5).sqrt() * gain[x].to_f32()
    });
    assert_near(
        &Vec::from_iter(output.iter().map(|y| y.to_f32())),
        &want,
        2e-3,
    );
}
