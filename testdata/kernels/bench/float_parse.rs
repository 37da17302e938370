//! Parsing floats, by the fast path and the slow one.
#![no_std]

use harness::*;

kernels!(run);

static NUMBERS: [&str; 6] = [
    "3.141592653589793238462643383279",
    "-1.7976931348623157e308",
    "2.2250738585072011e-308",
    "9007199254740993.00000000000000000001",
    "4.9e-324",
    "infinity",
];

fn run(case: &Case, out: &mut Out) {
    let number = NUMBERS[case.thread as usize % NUMBERS.len()];
    let prefix = &number[..case.seed as usize % (number.len() + 1)];
    out.exact(number.parse::<f64>().unwrap());
    out.exact(prefix.parse::<f64>().unwrap_or(-1.0));
}
