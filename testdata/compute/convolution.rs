//! A 7 by 7 convolution, whose weights the host writes to constant memory.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

const SIDE: usize = 7;

constant! { static WEIGHTS: [[f32; SIDE]; SIDE] = [[0.0; SIDE]; SIDE]; }

#[kernel]
pub fn run(image: &[f32], output: Out<f32, Tiles>) {
    let (width, height) = (output.columns(), output.rows());
    let Some(((x, y), output)) = output.element() else {
        return;
    };
    if x + SIDE > width || y + SIDE > height {
        return;
    }
    let mut sum = 0.0;
    for (dy, weights) in WEIGHTS.iter().enumerate() {
        let pixels = &image[(y + dy) * width + x..][..SIDE];
        for (weight, pixel) in weights.iter().zip(pixels) {
            sum += weight * pixel;
        }
    }
    *output = sum;
}

#[test]
fn emulates() {
    use crate::*;
    let (width, height) = (40, 12);
    let (image, weights) = (floats(width * height), floats(SIDE * SIDE));
    WEIGHTS::emulate(core::array::from_fn(|y| {
        core::array::from_fn(|x| weights[y * SIDE + x])
    }));
    let mut output = vec![0.0; image.len()];
    run::emulate(
        Grid::covering_2d(width, height),
        &image,
        (&mut output, width),
    )
    .unwrap();
    let want = matrix(width, height, |x, y| {
        match x + SIDE <= width && y + SIDE <= height {
            true => (0..SIDE * SIDE)
                .map(|i| weights[i] * image[(y + i / SIDE) * width + x + i % SIDE])
                .sum(),
            false => 0.0,
        }
    });
    assert_near(&output, &want, 1e-4);
}
