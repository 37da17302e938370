//! Arithmetic that needs nothing from the standard library.
#![no_std]

use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    out.exact(case.r * case.p + case.q);
}
