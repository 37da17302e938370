//! Products, quotients and a modular power of big integers, and their decimal digits.
//!
//! dependency: num-bigint = { version = "0.4", default-features = false }
#![no_std]

use harness::*;
use num_bigint::{BigInt, BigUint};

kernels!(run);

#[global_allocator]
static HEAP: Heap = Heap;

fn run(case: &Case, out: &mut Out) {
    let (a, b) = (BigUint::from(case.a) + 1u32, BigUint::from(case.b) + 2u32);
    let product = &a * &b * case.seed + 7u32;
    out.bytes(&(&product / &b).to_bytes_le());
    out.bytes(&product.modpow(&BigUint::from(case.thread % 9), &a).to_bytes_le());
    out.bytes((BigInt::from(b) - BigInt::from(product)).to_str_radix(10).as_bytes());
}
