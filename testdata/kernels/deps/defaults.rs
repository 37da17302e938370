//! Hooks that a program may replace.
#![no_std]
#![feature(linkage)]

#[unsafe(no_mangle)]
#[linkage = "weak"]
pub extern "C" fn scale_hook(x: u64) -> u64 {
    x
}

#[unsafe(no_mangle)]
#[linkage = "weak"]
pub extern "C" fn offset_hook(x: u64) -> u64 {
    x + 1000
}

#[inline(never)]
pub fn apply(x: u64) -> u64 {
    offset_hook(scale_hook(x))
}
