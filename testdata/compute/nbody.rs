//! The acceleration of each of n bodies by all of them.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, core_intrinsics)]
#![allow(internal_features, unsafe_op_in_unsafe_fn)]

mod common;
use common::*;

#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Body {
    position: [f32; 3],
    mass: f32,
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(input: *const Body, output: *mut [f32; 3], n: usize) {
    let bodies = core::slice::from_raw_parts(input, n);
    let i = block().0 * 128 + thread().0;
    let Some(&own) = bodies.get(i) else { return };
    let mut pull = [0.0; 3];
    for &other in bodies {
        let offset: [f32; 3] = core::array::from_fn(|axis| other.position[axis] - own.position[axis]);
        let squared = offset.iter().fold(0.01, |sum, &d| fma(d, d, sum));
        let strength = other.mass / (squared * sqrt(squared));
        for (sum, d) in pull.iter_mut().zip(offset) {
            *sum = fma(d, strength, *sum);
        }
    }
    *output.add(i) = pull;
}
