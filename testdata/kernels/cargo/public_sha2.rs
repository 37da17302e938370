//! SHA-256 and SHA-512 of a message that arrives in two pieces.
//!
//! dependency: sha2 = { version = "0.10", default-features = false }
#![no_std]

use harness::*;
use sha2::{Digest, Sha256, Sha512};

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let mut state = case.seed;
    let message: [u8; 150] = core::array::from_fn(|_| next(&mut state) as u8);
    let (head, tail) = message[..case.thread as usize % 100 + 50].split_at(37);
    out.bytes(&Sha256::new().chain_update(head).chain_update(tail).finalize());
    out.bytes(&Sha512::new().chain_update(tail).chain_update(head).finalize());
}
