//! Layer normalisation, with a warp for each row.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

fn warp_sum(x: f32) -> f32 {
    [16, 8, 4, 2, 1]
        .into_iter()
        .fold(x, |x, mask| x + Warp::ALL.shuffle_xor(x, mask))
}

#[kernel(block = (32, 8))]
pub fn run(input: &[f32], gain: &[f32], bias: &[f32], output: Out<f32, Rows>) {
    let columns = output.columns();
    let Some((index, output)) = output.row() else {
        return;
    };
    let row = &input[index * columns..][..columns];
    let own = || (thread_idx().x as usize..columns).step_by(32);
    let mean = warp_sum(own().map(|i| row[i]).sum()) / columns as f32;
    let squares = warp_sum(own().map(|i| (row[i] - mean) * (row[i] - mean)).sum());
    let scale = 1.0 / (squares / columns as f32 + 1e-5).sqrt();
    for (i, y) in output {
        *y = (row[i] - mean) * scale * gain[i] + bias[i];
    }
}

#[test]
fn emulates() {
    use crate::*;
    let (columns, rows) = (100, 11);
    let (input, gain, bias) = (floats(columns * rows), floats(columns), vec![0.25; columns]);
    let mut output = vec![0.0; input.len()];
    run::emulate(
        Grid::new(2, (32, 8)),
        &input,
        &gain,
        &bias,
        (&mut output, columns),
    )
    .unwrap();
    let want = matrix(columns, rows, |x, y| {
        let row = &input[y * columns..][..columns];
        let mean = row.iter().sum::<f32>() / columns as f32;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / columns as f32;
        (row[x] - mean) / (variance + 1e-5).sqrt() * gain[x] + bias[x]
    });
    assert_near(&output, &want, 1e-4);
}
