//! A recursive parser and printer: the rustc-demangle crate.
#![no_std]

extern crate rustc_demangle;

use core::fmt::Write;
use harness::*;

kernels!(run);

static SYMBOLS: [&str; 4] = [
    "_ZN7physics4step17h0123456789abcdefE",
    "_ZN4grid13Cell$LT$T$GT$3getE",
    "_RNvNtC7physics6solver4step",
    "_RINvC4grid4fillRdTmbEE",
];

fn run(case: &Case, out: &mut Out) {
    let mut text = Text::EMPTY;
    write!(text, "{:#}", rustc_demangle::demangle(SYMBOLS[case.thread as usize % SYMBOLS.len()])).unwrap();
    out.bytes(text.as_bytes());
}
