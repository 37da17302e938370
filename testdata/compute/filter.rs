//! A 7 by 7 filter in constant memory, which clamps at the edges and indexes each pixel.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const RADIUS: i32 = 3;
const SIDE: usize = 7;

constant! { static WEIGHTS: [f32; SIDE * SIDE] = [0.0; SIDE * SIDE]; }

#[kernel]
pub fn run(image: &[f32], output: Out<f32, Tiles>) {
    let (width, height) = (output.columns() as i32, output.rows() as i32);
    let Some(((x, y), output)) = output.element() else {
        return;
    };
    let (x, y) = (x as i32, y as i32);
    let mut sum = 0.0;
    for dy in -RADIUS..=RADIUS {
        for dx in -RADIUS..=RADIUS {
            let row = (y + dy).clamp(0, height - 1);
            let column = (x + dx).clamp(0, width - 1);
            let weight = WEIGHTS[(dy + RADIUS) as usize * SIDE + (dx + RADIUS) as usize];
            sum += weight * image[(row * width + column) as usize];
        }
    }
    *output = sum;
}

#[test]
fn emulates() {
    use crate::*;
    let (width, height) = (40, 12);
    let (image, weights) = (floats(width * height), floats(SIDE * SIDE));
    WEIGHTS::emulate(core::array::from_fn(|i| weights[i]));
    let mut output = vec![0.0; image.len()];
    run::emulate(
        Grid::covering_2d(width, height),
        &image,
        (&mut output, width),
    )
    .unwrap();
    let near = |centre: usize, step: usize, len: usize| {
        (centre + step).saturating_sub(SIDE / 2).min(len - 1)
    };
    let want = matrix(width, height, |x, y| {
        (0..SIDE * SIDE)
            .map(|i| {
                weights[i] * image[near(y, i / SIDE, height) * width + near(x, i % SIDE, width)]
            })
            .sum()
    });
    assert_near(&output, &want, 1e-4);
}
