//! The acceleration of each body by all of them.
#![no_std]

use ptxlink_device::prelude::*;

#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Body {
    position: [f32; 3],
    mass: f32,
}

#[kernel]
pub unsafe fn run(bodies: &[Body], output: *mut [f32; 3]) {
    let i = global_index();
    let Some(own) = bodies.get(i) else { return };
    let mut pull = [0.0; 3];
    for other in bodies {
        let offset: [f32; 3] =
            core::array::from_fn(|axis| other.position[axis] - own.position[axis]);
        let inverse = fast::rsqrt(offset.iter().fold(0.01, |sum, d| sum + d * d));
        let strength = other.mass * inverse * inverse * inverse;
        for (sum, d) in pull.iter_mut().zip(offset) {
            *sum += d * strength;
        }
    }
    unsafe { *output.add(i) = pull };
}
