//! Symbols that PTX does not allow, including some that a careless renaming would merge.
#![no_std]

use core::hint::black_box;
use harness::*;

kernels!(run);

macro_rules! named {
    ($($function:ident $name:literal $factor:literal),*) => {
        $(#[unsafe(export_name = $name)]
        #[inline(never)]
        pub extern "C" fn $function(x: u64) -> u64 {
            x * $factor
        })*
        static FUNCTIONS: &[extern "C" fn(u64) -> u64] = &[$($function),*];
    };
}

named!(dot "grid.step" 2, dash "grid-step" 3, plain "grid_step" 5, escaped "grid_$_step" 7,
       space "grid step" 11, digit "3d" 13, accent "naïve" 17, reserved "WARP_SZ" 19);

#[unsafe(export_name = "table<u32>")]
pub static TABLE: [u32; 2] = [23, 29];

#[inline(never)]
fn größe(x: u64) -> u64 {
    x + black_box(&TABLE)[x as usize % 2] as u64
}

fn run(case: &Case, out: &mut Out) {
    for function in black_box(FUNCTIONS) {
        out.int(function(case.thread as u64));
    }
    out.int(größe(case.thread as u64));
}
