//! Each block of 256 threads sums 4,096 floats.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, core_intrinsics)]
#![allow(internal_features, unsafe_op_in_unsafe_fn)]

mod common;
use common::*;

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(input: *const f32, output: *mut f32, n: usize) {
    let (partial, t) = (shared_floats!(256), thread().0);
    let first = block().0 * 4096 + t;
    *partial.add(t) = (0..16).map(|step| first + step * 256).fold(0.0, |sum, i| sum + if i < n { *input.add(i) } else { 0.0 });
    for width in [128, 64, 32, 16, 8, 4, 2, 1] {
        sync();
        // Every thread loads, so that no branch comes between the barriers for rustc to copy them into.
        let sum = *partial.add(t) + *partial.add(t ^ width);
        sync();
        *partial.add(t) = sum;
    }
    if t == 0 {
        *output.add(block().0) = *partial;
    }
}
