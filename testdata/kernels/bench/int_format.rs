//! Formatting integers.
#![no_std]

use core::fmt::Write;
use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let mut text = Text::EMPTY;
    write!(text, "{} {:>+12} {:#018x}", case.thread, case.a as i32, case.seed).unwrap();
    out.bytes(text.as_bytes());
}
