//! Copies structs that are aligned to 16 bytes.
#![no_std]

use ptxlink_device::prelude::*;

#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Particle {
    position: [f32; 3],
    id: u32,
}

#[kernel]
pub unsafe fn run(from: &[Particle], to: *mut Particle) {
    let i = global_index();
    if i < from.len() {
        unsafe { *to.add(i) = from[i] };
    }
}
