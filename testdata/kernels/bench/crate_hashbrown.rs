//! A hash map, with the hashbrown and siphasher crates.
#![no_std]

extern crate hashbrown;
extern crate siphasher;

use core::hash::BuildHasherDefault;
use harness::*;

kernels!(run);

#[global_allocator]
static HEAP: Heap = Heap;

type Hasher = BuildHasherDefault<siphasher::sip::SipHasher13>;

fn run(case: &Case, out: &mut Out) {
    let mut state = case.seed;
    let mut sums = hashbrown::HashMap::with_hasher(Hasher::default());
    for step in 0..case.thread as u64 % 70 {
        *sums.entry(next(&mut state) % 50).or_insert(0) += step;
    }
    out.int(sums.remove(&7).unwrap_or(0));
    out.int(sums.iter().fold(0, |digest, (&key, &sum)| digest ^ mix(key, sum)));
}
