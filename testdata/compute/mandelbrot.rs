//! Counts the steps that each point takes to escape, in a loop whose length varies.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[kernel]
pub fn run(counts: Out<u32, Tiles>, limit: u32) {
    let step = 3.0 / counts.columns() as u32 as f32;
    let Some(((x, y), output)) = counts.element() else {
        return;
    };
    let (x, y) = (x as u32, y as u32);
    let (cr, ci) = (x as f32 * step - 2.0, y as f32 * step - 1.5);
    let (mut re, mut im, mut count) = (0.0, 0.0, 0);
    while count < limit && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + cr, 2.0 * re * im + ci);
        count += 1;
    }
    *output = count;
}

#[test]
fn emulates() {
    let mut counts = [0; 36];
    run::emulate(Grid::new((2, 2), (4, 4)), (&mut counts, 6), 50).unwrap();
    // These rows are at -1.5i and on the real axis, in steps of a half from -2.
    assert_eq!(counts[..6], [1, 1, 2, 2, 2, 2]);
    assert_eq!(counts[18..24], [50, 50, 50, 50, 50, 5]);
}
