//! Printing numbers with the ryu and itoa crates.
#![no_std]

extern crate itoa;
extern crate ryu;

use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    out.bytes(ryu::Buffer::new().format(case.x).as_bytes());
    out.bytes(ryu::Buffer::new().format(case.r).as_bytes());
    out.bytes(itoa::Buffer::new().format(case.a as i64).as_bytes());
}
