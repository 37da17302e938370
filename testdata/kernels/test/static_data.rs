//! Initialisers with pointers in them: nested, offset and unaligned.
#![no_std]

use harness::*;

kernels!(run);

#[repr(C, packed)]
struct Packed(u8, &'static u32);

static PRIMES: [u32; 6] = [2, 3, 5, 7, 11, 13];
static TAILS: [&[u32]; 3] = [&PRIMES, PRIMES.split_at(2).1, &[]];
static PACKED: [Packed; 2] = [Packed(1, &PRIMES[4]), Packed(2, &PRIMES[1])];
static WIDE: [(u8, u128); 2] = [(1, u128::MAX / 3), (2, 1 << 100)];
static NAMES: [Option<&str>; 3] = [Some("ptx"), None, Some("")];

fn run(case: &Case, out: &mut Out) {
    let i = case.thread as usize;
    out.int(TAILS[i % 3].iter().sum::<u32>() as u64);
    out.int(PACKED[i % 2].0 as u64 + *{ PACKED[i % 2].1 } as u64);
    out.wide(WIDE[i % 2].1);
    out.bytes(NAMES[i % 3].unwrap_or("none").as_bytes());
}
