//! A package with an image of its own, whose function another package's kernel calls.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

constant! { pub static OFFSET: u32 = 1; }

pub fn shifted(x: u32) -> u32 {
    x + *OFFSET
}

#[kernel]
pub fn shift(values: Out<u32>) {
    values.grid_stride().for_each(|(_, x)| *x = shifted(*x));
}
