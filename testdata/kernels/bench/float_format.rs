//! Formatting floats: shortest, and to a given precision.
#![no_std]

use core::fmt::Write;
use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let mut text = Text::EMPTY;
    let fitted = write!(text, "{} {:.3} {:?}", case.z, case.y, case.x).is_ok();
    out.int(fitted as u64);
    out.bytes(text.as_bytes());
}
