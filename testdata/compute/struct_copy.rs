//! Copies structs that are aligned to 16 bytes.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[repr(C, align(16))]
#[derive(Clone, Copy, PartialEq, Plain)]
pub struct Particle {
    position: [f32; 3],
    id: u32,
}

#[kernel]
pub fn run(from: &[Particle], to: Out<Particle, PerThread>) {
    if let Some((i, to)) = to.element() {
        *to = from[i];
    }
}

#[test]
fn emulates() {
    use crate::*;
    let particle = |id| Particle {
        position: [id as f32; 3],
        id,
    };
    let (from, mut to) = (
        words(300).into_iter().map(particle).collect::<Vec<_>>(),
        [particle(0); 300],
    );
    run::emulate(Grid::covering(300), &from, &mut to).unwrap();
    assert!(from == to);
}
