#![no_std]
use ptxlink_device::prelude::*;

// Each kernel leaves 1 in the first word if all is well. It gets a count or a depth too.

#[kernel]
pub unsafe fn floats(words: *mut u32, n: u32) {
    let x = n as f64 / 7.0;
    println!("{x:.3}");
    unsafe { *words = format_floats() }
}

#[kernel]
pub unsafe fn sort(words: *mut u32, n: u32) {
    unsafe { *words = sort_words(words.add(1), n) }
}

#[kernel]
pub unsafe fn chain(words: *mut u32, n: u32) {
    unsafe { *words = recurse_through_dyn(n) }
}

#[kernel(recursion_depth = 200)]
pub unsafe fn long_chain(words: *mut u32, n: u32) {
    unsafe { *words = recurse_through_dyn(n) }
}

